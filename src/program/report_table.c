/* Neighbouring rows with the same keys form a table. A row too wide for a terminal that stands
 * alone is printed one cell to a line. */
#include "report_formats.h"

#include <string.h>

enum { MOST_COLUMNS = 64, TERMINAL_WIDTH = 100, NUMBER_ROOM = 32 };

static const char *text_at(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

void ferry_summarise_devices(json_t *document, char *text, size_t room) {
  json_t *counts = json_object(), *device, *count;
  const char *name;
  size_t index, used = 0;
  json_array_foreach(json_object_get(document, "devices"), index, device) {
    name = text_at(device, "name");
    double share = 1 / json_number_value(json_object_get(device, "sharers"));
    json_object_set_new(counts, name,
                        json_real(json_number_value(json_object_get(counts, name)) + share));
  }
  *text = '\0';
  json_object_foreach(counts, name, count) {
    if (used < room)
      used += (size_t)snprintf(text + used, room - used, "%s%.0f x %s", used ? ", " : "",
                               json_number_value(count), name);
  }
  json_decref(counts);
}

static const char *cell_text(const json_t *cell, char *number) {
  if (json_is_string(cell))
    return json_string_value(cell);
  if (json_is_boolean(cell))
    return json_is_true(cell) ? "yes" : "no";
  double real = json_real_value(cell);
  if (json_is_integer(cell))
    snprintf(number, NUMBER_ROOM, "%" JSON_INTEGER_FORMAT, json_integer_value(cell));
  else if (json_is_real(cell))
    snprintf(number, NUMBER_ROOM, real >= 1e3 && real < 1e9 ? "%.0f" : "%.4g", real);
  else
    return "-";
  return number;
}

static bool have_same_keys(json_t *first, json_t *second) {
  const char *key;
  json_t *cell;
  json_object_foreach(first, key, cell) {
    if (!json_object_get(second, key))
      return false;
  }
  return json_object_size(first) == json_object_size(second);
}

static void print_list(FILE *out, json_t *row) {
  const char *key;
  json_t *cell;
  char number[NUMBER_ROOM];
  int width = 0;
  json_object_foreach(row, key, cell) {
    width = (int)strlen(key) > width ? (int)strlen(key) : width;
  }
  json_object_foreach(row, key, cell) {
    fprintf(out, "%-*s  %s\n", width, key, cell_text(cell, number));
  }
}

/* Prints `row`, or the heading if that is NULL, in the column order of `first`. */
static void print_line(FILE *out, json_t *first, const json_t *row, const int *widths) {
  const char *key;
  json_t *model;
  char number[NUMBER_ROOM];
  size_t column = 0;
  json_object_foreach(first, key, model) {
    const char *text = row ? cell_text(json_object_get(row, key), number) : key;
    bool last = column + 1 == json_object_size(first);
    int width = !json_is_string(model) ? widths[column] : last ? 0 : -widths[column];
    fprintf(out, "%*s%s", width, text, last ? "\n" : "  ");
    column++;
  }
}

static void print_group(FILE *out, const json_t *rows, size_t begin, size_t end) {
  json_t *first = json_array_get(rows, begin), *cell;
  const char *key;
  char number[NUMBER_ROOM];
  int widths[MOST_COLUMNS] = {0}, total = 0, column = 0;
  bool fits = json_object_size(first) <= MOST_COLUMNS;
  json_object_foreach(fits ? first : NULL, key, cell) {
    widths[column] = (int)strlen(key);
    for (size_t k = begin; k < end; k++) {
      int width = (int)strlen(cell_text(json_object_get(json_array_get(rows, k), key), number));
      widths[column] = width > widths[column] ? width : widths[column];
    }
    total += widths[column++] + 2;
  }

  bool as_table = fits && (end - begin > 1 || total <= TERMINAL_WIDTH);
  fputc('\n', out);
  if (as_table)
    print_line(out, first, NULL, widths);
  for (size_t k = begin; k < end; k++)
    if (as_table)
      print_line(out, first, json_array_get(rows, k), widths);
    else
      print_list(out, json_array_get(rows, k));
}

void ferry_print_table(FILE *out, json_t *document) {
  char devices[1024];
  json_int_t ranks = json_integer_value(json_object_get(document, "ranks"));
  ferry_summarise_devices(document, devices, sizeof devices);
  const char *queue = json_string_value(json_object_get(document, "queue"));
  fprintf(out, "%s: %" JSON_INTEGER_FORMAT " rank%s on %s (%s back end)%s%s\n",
          text_at(document, "program"), ranks, ranks == 1 ? "" : "s",
          *devices ? devices : "no device", text_at(document, "backend"), queue ? ", queue: " : "",
          queue ? queue : "");

  json_t *rows = json_object_get(document, "results"), *remark;
  for (size_t begin = 0, end = 0; begin < json_array_size(rows); begin = end) {
    while (end < json_array_size(rows) &&
           have_same_keys(json_array_get(rows, begin), json_array_get(rows, end)))
      end++;
    print_group(out, rows, begin, end);
  }
  size_t index;
  json_array_foreach(json_object_get(document, "remarks"), index, remark) {
    fprintf(out, "%s%s\n", index ? "" : "\n", json_string_value(remark));
  }
}
