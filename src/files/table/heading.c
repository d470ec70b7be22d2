/* Where a table's rows begin. The first line of numbers gives the separator. The lines above it are
 * a title or a header, unless one might be a damaged row, which must not be dropped in silence. */
#include "table.h"

#include <ctype.h>
#include <string.h>

enum { MOST_LINES_ABOVE = 1000 };

/* A file with no line of numbers alone gets the fault of its first line that is like a row. */
static bool find_numbers(table_parser *parser, line_survey *row, ferry_error *error) {
  text_lines *lines = &parser->lines;
  ferry_error first_fault = {0};
  for (int k = 0; k < MOST_LINES_ABOVE && ferry_lines_next(lines, error); k++) {
    parser->separator = ferry_separator_of(lines->text);
    *row = ferry_survey_line(parser);
    parser->columns = row->width;
    if (row->filled && row->numbers == row->filled)
      return true;
    if (row->filled && 2 * row->like_data >= row->filled && !first_fault.status)
      ferry_parse_row(parser, &first_fault);
  }
  if (first_fault.status)
    return ferry_fail(error, first_fault.status, "%s", first_fault.message);
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "%s is text, but not a table: no row of numbers comes within its first %d "
                    "lines.",
                    lines->path, MOST_LINES_ABOVE);
}

/* In a lone column, the width of a line such as "about 5" says nothing, but a name above it does.
 */
static bool might_be_a_row(line_survey line, line_survey above, line_survey row) {
  bool fits = line.width == row.width || (row.width == 1 && above.width == 1);
  return line.starts_with_number || (line.like_data && (fits || line.like_data == line.filled));
}

/* pandas and R leave the corner above the rows' labels empty. */
static bool heads_labels(line_survey line) {
  return line.starts_empty && line.filled > 0 && line.filled == line.width - 1;
}

static void note_axes(table_parser *parser, line_survey line) {
  const char *rest = parser->lines.text;
  memset(parser->axes, 0, sizeof parser->axes);
  if (heads_labels(line))
    ferry_next_cell(&rest, parser->separator);
  for (int k = 0; rest && k < 3; k++) {
    table_cell cell = ferry_next_cell(&rest, parser->separator);
    char letter = (char)(cell.length == 1 ? tolower((unsigned char)*cell.text) : '?');
    if (!strchr("xyz", letter) || strchr(parser->axes, letter))
      return;
    parser->axes[k] = letter;
  }
}

/* `above` is the last line of text before the first row. */
static void take_header(table_parser *parser, line_survey above, line_survey row) {
  bool is_as_wide =
      above.width == row.width || (above.cells == row.cells && above.width > row.width);
  parser->has_labels = is_as_wide && heads_labels(above);
  parser->has_header = parser->has_labels || (is_as_wide && above.filled == above.width);
  parser->columns = (parser->has_header ? above.width : row.width) - parser->has_labels;
}

bool ferry_read_heading(table_parser *parser, int64_t *text_above, ferry_error *error) {
  text_lines *lines = &parser->lines;
  line_survey row, above = {0};
  if (!find_numbers(parser, &row, error))
    return false;
  int64_t numbers_line = parser->numbers_line = lines->next.line, gap_line = 0;
  text_place first_row = lines->start;
  ferry_lines_seek(lines, lines->start);
  for (; ferry_lines_next(lines, error) && lines->next.line < numbers_line;
       first_row = lines->next) {
    line_survey line = ferry_survey_line(parser);
    if (might_be_a_row(line, above, row))
      return ferry_parse_row(parser, error) &&
             ferry_refuse_line(lines, lines->next.line, error, "start this title with #.");
    bool is_empty = ferry_line_is_empty(parser);
    gap_line = !is_empty                                   ? 0
               : lines->text[0] && line.cells == row.cells ? lines->next.line
                                                           : gap_line;
    above = is_empty ? above : line;
    if (!is_empty)
      note_axes(parser, line);
    *text_above += !is_empty;
  }
  take_header(parser, above, row);
  if (parser->has_header && gap_line)
    return ferry_refuse_line(lines, gap_line, error,
                             "the row is empty. Fill the gap, or delete it.");
  if (!parser->has_header && row.counts_columns && heads_labels(row)) {
    take_header(parser, row, row); /* pandas numbers the columns that have no names */
    first_row = lines->next;
  }
  ferry_lines_seek(lines, first_row);
  return !error->status;
}
