/* The cells of a line, and the numbers in them. */
#include "table.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 400 }; /* %f gives the largest double 316 characters */

/* A comma beside semicolons or tabs is part of a cell, unless the tab only pads it. */
char ferry_separator_of(const char *line) {
  line += strspn(line, " ");
  if (strchr(line, ';'))
    return ';';
  const char *tab = strchr(line, '\t');
  if (tab && tab[strspn(tab, " \t")] && (tab == line || tab[-1] != ','))
    return '\t';
  return strchr(line, ',') ? ',' : ' ';
}

static bool is_padding(char character, char separator) {
  return character == ' ' || (character == '\t' && separator != '\t');
}

table_cell ferry_next_cell(const char **rest, char separator) {
  const char *begin = *rest;
  while (is_padding(*begin, separator))
    begin++;
  const char *closing = *begin == '"' ? strchr(begin + 1, '"') : NULL;
  const char *end = closing ? closing : begin;
  while (*end && *end != separator && !(separator == ' ' && *end == '\t'))
    end++;
  *rest = *end ? end + 1 : NULL;
  while (end > begin && is_padding(end[-1], separator))
    end--;
  bool is_quoted = closing && closing == end - 1;
  return (table_cell){begin + is_quoted, (int)(end - begin) - 2 * is_quoted};
}

bool ferry_cell_number(table_cell cell, locale_t plain, double *value) {
  char text[LONGEST_NUMBER + 1], *end;
  if (cell.length == 0 || cell.length > LONGEST_NUMBER)
    return false;
  for (int k = 0; k < cell.length; k++) /* Fortran writes 1.5D+03 */
    text[k] = (char)(cell.text[k] == 'D' || cell.text[k] == 'd' ? 'e' : cell.text[k]);
  text[cell.length] = '\0';
  errno = 0;
  *value = strtod_l(text, &end, plain);
  bool overflows = errno == ERANGE && isinf(*value);
  return end > text && !end[strspn(end, " ")] && !overflows && !strpbrk(text, "xX");
}

bool ferry_is_error_mark(const char *text) {
  static const char *const marks[] = {"#N/A",   "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!",
                                      "#NULL!", "#SPILL!", "#CALC!",  "#NV",   "Err:"};
  for (size_t k = 0; k < sizeof marks / sizeof *marks; k++)
    if (strncmp(text, marks[k], strlen(marks[k])) == 0)
      return true;
  return false;
}

bool ferry_cell_is_like_data(table_cell cell) {
  static const char *const gaps[] = {"NA", "N/A", "NaN", "null", "None", "-", "?"};
  static const char full_width[] = "\xef\xbc"; /* how East Asian digits and signs start in UTF-8 */
  for (size_t k = 0; k < sizeof gaps / sizeof *gaps; k++)
    if (cell.length == (int)strlen(gaps[k]) && strncasecmp(cell.text, gaps[k], cell.length) == 0)
      return true;
  int sign = (int)strspn(cell.text, "+-.($'?\xe2\x88\x92"); /* the last three are a minus sign */
  return (sign < cell.length && cell.text[sign] >= '0' && cell.text[sign] <= '9') ||
         ferry_is_error_mark(cell.text) || strncmp(cell.text, full_width, strlen(full_width)) == 0;
}
