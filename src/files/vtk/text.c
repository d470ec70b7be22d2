/* Users' names and numbers in XML. */
#include "vtk.h"

#include <jansson.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

bool ferry_xml_can_hold(const char *text) {
  json_t *if_utf8 = json_string(text);
  bool holds = if_utf8 && !strstr(text, "\xef\xbf\xbe") && !strstr(text, "\xef\xbf\xbf");
  json_decref(if_utf8);
  for (; holds && *text; text++)
    holds = (unsigned char)*text >= ' ' || strchr("\t\n\r", *text);
  return holds;
}

void ferry_xml_print(FILE *stream, const char *text) {
  for (; *text; text++)
    fprintf(stream, strchr("\"&<>\t\n\r", *text) ? "&#%d;" : "%c", *text);
}

void ferry_xml_print_reals(FILE *stream, const double *values, int count) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), programs = uselocale(plain);
  for (int k = 0; k < count; k++)
    fprintf(stream, k ? " %.17g" : "%.17g", values[k]);
  uselocale(programs);
  if (plain)
    freelocale(plain);
}

bool ferry_xml_scan(const char *value, char *text, size_t room) {
  size_t used = 0;
  for (; *value && *value != '"' && used + 1 < room; value++) {
    char *end = (char *)value;
    text[used++] = (char)(strncmp(value, "&#", 2) == 0 ? strtol(value + 2, &end, 10) : *value);
    if (!*(value = end))
      return false;
  }
  text[used] = '\0';
  return *value == '"';
}
