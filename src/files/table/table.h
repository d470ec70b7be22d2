/* Tables of numbers in text, as people and spreadsheets save them. */
#ifndef FERRY_FILES_TABLE_H
#define FERRY_FILES_TABLE_H

#include "../state.h"

#include <locale.h>
#include <stdio.h>

/* lines.c. Only ASCII bears on numbers, so one reader serves UTF-8, UTF-16 and the code pages. */

typedef struct {
  int64_t offset, line; /* where a line starts, and how many come before it */
} text_place;

typedef struct {
  const char *path;
  FILE *stream;
  int unit_bytes;
  bool big_endian;
  text_place start, next;
  char *text; /* the line that was read last, without its end or its comment */
  int64_t room;
} text_lines;

bool ferry_lines_open(text_lines *lines, const ferry_array_file *file, ferry_error *error);
void ferry_lines_close(text_lines *lines);
void ferry_lines_seek(text_lines *lines, text_place place);

/* Passes over lines that are comments. False at the end, or with an error. */
bool ferry_lines_next(text_lines *lines, ferry_error *error);

/* cells.c */

typedef struct {
  const char *text; /* within its line, without quotes and blanks around it */
  int length;
} table_cell;

/* A semicolon, a tab, a comma, or a blank for any run of blanks. */
char ferry_separator_of(const char *line);

/* Takes the cell at `*rest`, which is NULL after the last. */
table_cell ferry_next_cell(const char **rest, char separator);

bool ferry_cell_number(table_cell cell, locale_t plain, double *value);

/* Whether it starts as a number does, or is a word for a missing one. */
bool ferry_cell_is_like_data(table_cell cell);

/* Whether the text starts with a spreadsheet's mark of an error, such as #N/A. */
bool ferry_is_error_mark(const char *text);

/* rows.c */

typedef struct {
  text_lines lines;
  locale_t plain; /* the program's own may have decimal commas */
  char separator;
  bool has_header, has_labels; /* labels are a first column that only counts the rows */
  int64_t columns;             /* without the labels */
  int64_t numbers_line;        /* the first that has only numbers */
  char axes[4];                /* the header's first names, while they are x, y and z */
  double *values, label;       /* of the row that was parsed last; the second is its first number */
} table_parser;

/* What a line has. */
typedef struct {
  int64_t cells, width; /* all, and up to the last that is not empty */
  int64_t filled, numbers, like_data;
  bool starts_empty, starts_with_number;
  bool counts_columns; /* its filled cells are 0, 1, 2 and so on */
} line_survey;

line_survey ferry_survey_line(const table_parser *parser);
bool ferry_line_is_empty(const table_parser *parser);

/* Parses the line that was read last, or says what is wrong with it. `values` may be NULL. */
bool ferry_parse_row(table_parser *parser, ferry_error *error);

/* Sets an error that starts with the file and the line. Returns false. */
bool ferry_refuse_line(const text_lines *lines, int64_t line, ferry_error *error,
                       const char *format, ...) __attribute__((format(printf, 4, 5)));

/* heading.c: finds the separator and the columns, and leaves the lines before the first row.
 * `*text_above` gets the number of lines of title and header. */
bool ferry_read_heading(table_parser *parser, int64_t *text_above, ferry_error *error);

#endif
