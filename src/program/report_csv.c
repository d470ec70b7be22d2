/* RFC 4180, with a column for every key of any row, and the job described on every line. */
#include "report_formats.h"

#include <string.h>

static void print_text(FILE *out, const char *text) {
  bool quoted = strpbrk(text, ",\"\r\n") != NULL;
  if (quoted)
    fputc('"', out);
  if (*text && strchr("=+-@\t\r", *text))
    fputc('\'', out); /* or a spreadsheet would run it as a formula */
  for (; *text; text++) {
    if (*text == '"')
      fputc('"', out);
    fputc(*text, out);
  }
  if (quoted)
    fputc('"', out);
}

static void print_cell(FILE *out, const json_t *cell) {
  if (json_is_string(cell))
    print_text(out, json_string_value(cell));
  else if (cell && !json_is_null(cell))
    json_dumpf(cell, out, JSON_ENCODE_ANY);
}

bool ferry_print_csv(FILE *out, json_t *document) {
  json_t *rows = json_object_get(document, "results"), *columns = json_object(), *row, *cell;
  const char *key;
  size_t index;
  bool whole = columns != NULL;
  json_array_foreach(rows, index, row) {
    whole &= json_object_update_missing(columns, row) == 0;
  }
  json_object_del(columns, "queue"); /* a row may name its own */

  char devices[1024];
  ferry_summarise_devices(document, devices, sizeof devices);
  json_object_foreach(columns, key, cell) {
    print_text(out, key);
    fputc(',', out);
  }
  fputs("backend,ranks,devices,queue\n", out);
  json_array_foreach(rows, index, row) {
    json_object_foreach(columns, key, cell) {
      print_cell(out, json_object_get(row, key));
      fputc(',', out);
    }
    print_cell(out, json_object_get(document, "backend"));
    fputc(',', out);
    print_cell(out, json_object_get(document, "ranks"));
    fputc(',', out);
    print_text(out, devices);
    fputc(',', out);
    print_cell(out, json_object_get(json_object_get(row, "queue") ? row : document, "queue"));
    fputc('\n', out);
  }
  json_decref(columns);
  return whole;
}
