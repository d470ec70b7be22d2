/* Opening a table checks every row, and notes where some of them start. Reading goes to the nearest
 * of those, so a rank holds one row, and an index that is at most 1/128 of the array. */
#include "table.h"

#include "base/base.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { VALUES_BETWEEN_PLACES = 256, TEXT_ABOVE_ANY_TABLE = 4 };

typedef struct {
  table_parser parser;
  text_place *places;
  int64_t rows, rows_between_places;
  int64_t parsed_row;
} indexed_table;

static bool note_place(indexed_table *table, text_place place, ferry_error *error) {
  int64_t count = table->rows / table->rows_between_places;
  if ((count & (count - 1)) == 0) { /* the room doubles at each power of two */
    text_place *places = reallocarray(table->places, 2 * (size_t)count + 1, sizeof place);
    if (!places)
      return ferry_fail(error, FERRY_CANNOT_RUN, "there was no memory for the rows of %s.",
                        table->parser.lines.path);
    table->places = places;
  }
  table->places[count] = place;
  return true;
}

/* What only the rows together can show. */
typedef struct {
  int64_t first_line, empty_line;
  double first_label;
  bool counts_columns;          /* the first row reads 0, 1, 2, as the header of pandas does */
  bool has_whole, has_fraction; /* after the first row; pandas writes a column in just one way */
  bool has_values_first;        /* the first column does not just count the rows */
  bool has_pairs;               /* a row cannot be one number with a decimal comma */
} row_history;

static bool is_like_a_decimal(const char *text) {
  text += strspn(text, " +-");
  size_t before = strspn(text, "0123456789");
  const char *fraction = text + before + 1;
  size_t after = before && text[before] == ',' ? strspn(fraction, "0123456789") : 0;
  return after && strchr(" eE", fraction[after]);
}

static bool check_row(indexed_table *table, row_history *seen, ferry_error *error) {
  table_parser *parser = &table->parser;
  const text_lines *lines = &parser->lines;
  if (seen->empty_line)
    return ferry_refuse_line(lines, seen->empty_line, error,
                             "the row is empty, and more follows. Fill the gap, or delete it.");
  if (!ferry_parse_row(parser, error))
    return false;
  if (table->rows == 0)
    *seen = (row_history){.first_line = lines->next.line,
                          .first_label = parser->label,
                          .counts_columns = ferry_survey_line(parser).counts_columns};
  else
    *(strpbrk(lines->text, ".eE") ? &seen->has_fraction : &seen->has_whole) = true;
  seen->has_pairs |= !is_like_a_decimal(lines->text);
  seen->has_values_first |= (seen->first_label != 0 && seen->first_label != 1) ||
                            parser->label != seen->first_label + (double)table->rows;
  return !parser->has_labels || !seen->has_values_first ||
         ferry_refuse_line(lines, lines->next.line, error,
                           "the first column has no name, and does not count the rows, so it may "
                           "be labels or values. Delete it, or name it.");
}

static bool index_rows(indexed_table *table, ferry_error *doubt, ferry_error *error) {
  table_parser *parser = &table->parser;
  text_lines *lines = &parser->lines;
  row_history seen = {0};
  table->rows_between_places = groups_of(VALUES_BETWEEN_PLACES, parser->columns);
  for (text_place place = lines->next; ferry_lines_next(lines, error); place = lines->next) {
    if (ferry_line_is_empty(parser)) {
      seen.empty_line = seen.empty_line ? seen.empty_line : lines->next.line;
      continue;
    }
    if (!check_row(table, &seen, error) ||
        (table->rows % table->rows_between_places == 0 && !note_place(table, place, error)))
      return false;
    table->rows++;
  }
  bool is_like_pandas =
      parser->columns > 1 || (seen.first_line == 1 && !(seen.has_whole && seen.has_fraction));
  if (seen.counts_columns && !parser->has_header && table->rows > 1 && is_like_pandas)
    ferry_refuse_line(lines, seen.first_line, error,
                      "it counts the columns from 0, so it may be a header, as pandas writes it, "
                      "or a row. Delete it, or put a header of names above it.");
  if (parser->has_header && !parser->has_labels && parser->columns > 1 && table->rows > 2 &&
      !seen.has_values_first)
    ferry_refuse_line(lines, seen.first_line, doubt,
                      "the first column counts the rows, so it may be labels or values. Delete it, "
                      "or if it is values, delete the header.");
  int64_t axes = parser->has_header ? (int64_t)strlen(parser->axes) : 0;
  if (axes > 1 && parser->columns > axes)
    ferry_refuse_line(lines, seen.first_line, doubt,
                      "by its header, it lists points with their values. Save a field with a row "
                      "for each y and a column for each x, or if it is one, delete the header.");
  if (parser->columns == 2 && !parser->has_header && !seen.has_pairs)
    ferry_refuse_line(lines, seen.first_line, doubt,
                      "each row may be two numbers, or one with a decimal comma. Save the table "
                      "with decimal points, or put a header of two names above it.");
  return !error->status;
}

static bool open_table(ferry_array_file *file, ferry_error *error) {
  indexed_table *table = file->contents = ferry_allocate(1, sizeof *table, error);
  if (!table)
    return false;
  table_parser *parser = &table->parser;
  int64_t text_above = 0;
  if (!(parser->plain = newlocale(LC_ALL_MASK, "C", (locale_t)0)))
    return ferry_fail(error, FERRY_CANNOT_RUN, "there was no memory to read %s.", file->path);
  if (!ferry_lines_open(&parser->lines, file, error) ||
      !ferry_read_heading(parser, &text_above, error) || !index_rows(table, &file->doubt, error))
    return false;
  if (table->rows == 0 || text_above > table->rows + TEXT_ABOVE_ANY_TABLE)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s has %" PRId64 " lines of text and only %" PRId64 " rows of numbers. If "
                      "it is a table, start those lines with #.",
                      file->path, text_above, table->rows);
  if (parser->has_header)
    memcpy(file->column_axes, parser->axes, sizeof file->column_axes);
  table->parsed_row = INT64_MAX;
  file->layout = (ferry_layout){ferry_element_of(FERRY_F64),
                                {parser->columns > 1 ? 2 : 1, {table->rows, parser->columns}}};
  parser->values = ferry_allocate(parser->columns, sizeof *parser->values, error);
  return parser->values && ferry_array_measure(file, error);
}

static bool go_to_row(indexed_table *table, int64_t row, ferry_error *error) {
  text_lines *lines = &table->parser.lines;
  int64_t at = table->parsed_row, nearest = row - row % table->rows_between_places;
  if (at == row)
    return true;
  if (at > row || at < nearest - 1) {
    ferry_lines_seek(lines, table->places[row / table->rows_between_places]);
    at = nearest - 1;
  }
  table->parsed_row = INT64_MAX;
  for (; at < row; at++)
    if (!ferry_lines_next(lines, error))
      return ferry_fail(error, FERRY_BAD_INPUT, "%s has become shorter.", lines->path);
  if (!ferry_parse_row(&table->parser, error))
    return false;
  table->parsed_row = row;
  return true;
}

static bool read_table(const ferry_array_file *file, const ferry_range *box, void *to,
                       ferry_error *error) {
  indexed_table *table = file->contents;
  ferry_range rows = box[0], columns = {0, 1};
  if (table->parser.columns > 1) {
    rows = ferry_range_from_end(file, box, 1);
    columns = ferry_range_from_end(file, box, 0);
  }
  for (int64_t k = 0; k < rows.size; k++) {
    if (!go_to_row(table, rows.begin + k, error))
      return false;
    memcpy((double *)to + k * columns.size, table->parser.values + columns.begin,
           (size_t)columns.size * sizeof(double));
  }
  return true;
}

static void close_table(ferry_array_file *file) {
  indexed_table *table = file->contents;
  if (!table)
    return;
  ferry_lines_close(&table->parser.lines);
  if (table->parser.plain)
    freelocale(table->parser.plain);
  free(table->parser.values);
  free(table->places);
  free(table);
}

const ferry_reader ferry_table_reader = {open_table, close_table, .read_box = read_table};
