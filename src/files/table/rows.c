/* A line as a row of numbers, or the reason why it is none. */
#include "table.h"

#include "base/base.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

enum { SHOWN_LENGTH = 40 };

bool ferry_refuse_line(const text_lines *lines, int64_t line, ferry_error *error,
                       const char *format, ...) {
  char cause[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  for (char *at = cause; *at; at++) /* it quotes the file, whose encoding is not known */
    *at = (char)(*at >= ' ' && *at <= '~' ? *at : '?');
  return ferry_fail(error, FERRY_BAD_INPUT, "%s, line %" PRId64 ": %s", lines->path, line, cause);
}

bool ferry_line_is_empty(const table_parser *parser) {
  const char *text = parser->lines.text;
  return !text[strspn(text, " \t,;\"")];
}

static bool spells(table_cell cell, int64_t number) {
  char text[24];
  return snprintf(text, sizeof text, "%" PRId64, number) == cell.length &&
         memcmp(text, cell.text, (size_t)cell.length) == 0;
}

line_survey ferry_survey_line(const table_parser *parser) {
  line_survey found = {.counts_columns = true};
  for (const char *rest = parser->lines.text; rest;) {
    table_cell cell = ferry_next_cell(&rest, parser->separator);
    bool is_number = ferry_cell_number(cell, parser->plain, &(double){0});
    if (found.cells++ == 0) {
      found.starts_empty = cell.length == 0;
      found.starts_with_number = is_number;
    }
    if (cell.length == 0)
      continue;
    found.counts_columns = found.counts_columns && spells(cell, found.filled);
    found.width = found.cells;
    found.filled++;
    found.numbers += is_number;
    found.like_data += is_number || ferry_cell_is_like_data(cell);
  }
  return found;
}

static bool refuse_comma(const text_lines *lines, const char *text, int64_t length,
                         ferry_error *error) {
  return ferry_refuse_line(lines, lines->next.line, error,
                           "in '%.*s', a comma may be a decimal comma or may separate numbers or "
                           "thousands. Save the table with decimal points, and plain numbers.",
                           (int)lesser(length, SHOWN_LENGTH), text);
}

static bool refuse_cell(const table_parser *parser, table_cell cell, int64_t column,
                        ferry_error *error) {
  const text_lines *lines = &parser->lines;
  bool is_digits = (int)strspn(cell.text, "0123456789+-., eE") >= cell.length;
  line_survey line = ferry_survey_line(parser);
  bool may_be_corner = column == 0 && !parser->has_header &&
                       lines->next.line <= parser->numbers_line && line.width > 2 &&
                       line.numbers == line.width - 1 && line.like_data == line.numbers;
  if (may_be_corner)
    return ferry_refuse_line(lines, lines->next.line, error,
                             "column 1 is %s%.*s%s. If this row and the first column are labels, "
                             "delete both, as pandas does with header=False, index=False. If not, "
                             "put a number there.",
                             cell.length ? "'" : "empty", (int)lesser(cell.length, SHOWN_LENGTH),
                             cell.text, cell.length ? "', not a number" : "");
  if (cell.length == 0)
    return ferry_refuse_line(lines, lines->next.line, error,
                             "column %" PRId64 " is empty. Fill the gap.", column + 1);
  if (is_digits && memchr(cell.text, ',', (size_t)cell.length))
    return refuse_comma(lines, cell.text, cell.length, error);
  if (is_digits && parser->separator == ',' && memchr(cell.text, ' ', (size_t)cell.length))
    return refuse_comma(lines, lines->text, SHOWN_LENGTH, error);
  return ferry_refuse_line(lines, lines->next.line, error,
                           "'%.*s' in column %" PRId64 " is not a number. A row has only numbers; "
                           "start a line of text with #.",
                           (int)lesser(cell.length, SHOWN_LENGTH), cell.text, column + 1);
}

static bool is_padded_with_zeros(const char *text) {
  return text[0] == '0' && isdigit((unsigned char)text[1]);
}

/* As the 05 of 1,05 and the 000 of 1,000 are. */
static bool is_tail_of_number(const table_parser *parser, table_cell cell) {
  const char *line = parser->lines.text;
  return cell.text > line && cell.text[-1] == ',' && is_padded_with_zeros(cell.text) &&
         !is_padded_with_zeros(line);
}

bool ferry_parse_row(table_parser *parser, ferry_error *error) {
  const text_lines *lines = &parser->lines;
  int64_t column = 0, wanted = parser->columns + parser->has_labels;
  const char *rest = lines->text;
  bool has_comma = strchr(rest, ',') || parser->separator == ',';
  for (; rest && column < wanted; column++) {
    table_cell cell = ferry_next_cell(&rest, parser->separator);
    double value;
    if (cell.length == 0 && !rest && parser->separator == ' ')
      break;
    if (!ferry_cell_number(cell, parser->plain, &value))
      return refuse_cell(parser, cell, column, error);
    if (is_tail_of_number(parser, cell))
      return refuse_comma(lines, lines->text, SHOWN_LENGTH, error);
    if (column == 0)
      parser->label = value;
    if (column >= parser->has_labels && parser->values)
      parser->values[column - parser->has_labels] = value;
  }
  if (column == wanted && !(rest && rest[strspn(rest, " \t,;\"")]))
    return true;
  return ferry_refuse_line(
      lines, lines->next.line, error,
      "it has %" PRId64 " values, and the first row has %" PRId64 ". All rows need one length%s.",
      ferry_survey_line(parser).width, wanted, has_comma ? ", and decimal points, not commas" : "");
}
