#include "program.h"

#include <string.h>

enum { HELP_COLUMN = 26, LINE_WIDTH = 80 };

/* Returns the column at which it stopped. */
static int print_wrapped(FILE *out, const char *text, int column) {
  while (*text) {
    int length = (int)strcspn(text, " ");
    if (column + 1 + length > LINE_WIDTH)
      column = fprintf(out, "\n%*s", HELP_COLUMN - 1, "") - 1;
    column += fprintf(out, " %.*s", length, text);
    text += length + (text[length] == ' ');
  }
  return column;
}

static void print_option(FILE *out, const ferry_option *option) {
  int column = fprintf(out, "  %s", option->name);
  if (option->alias)
    column += fprintf(out, ", %s", option->alias);
  if (option->placeholder)
    column += fprintf(out, " %s", option->placeholder);
  if (column > HELP_COLUMN - 2) {
    fputc('\n', out);
    column = 0;
  }
  fprintf(out, "%*s", HELP_COLUMN - 1 - column, "");
  column = print_wrapped(out, option->help, HELP_COLUMN - 1);
  if (option->preset) {
    char preset[LINE_WIDTH];
    snprintf(preset, sizeof preset, "(default: %s)", option->preset);
    print_wrapped(out, preset, column);
  }
  fputc('\n', out);
}

void ferry_options_print_help(FILE *out, const char *program, const char *summary,
                              const ferry_option *const *tables, const char *examples) {
  fprintf(out, "Usage: %s", program);
  for (const ferry_option *option = tables[0]; option->name; option++)
    if (option->name[0] != '-')
      fprintf(out, option->preset ? " [%s]" : " %s", option->name);
  fprintf(out, " [OPTION]...\n%s\n\nOptions:\n", summary ? summary : "");
  for (; *tables; tables++)
    for (const ferry_option *option = *tables; option->name; option++)
      print_option(out, option);
  fputs("\nCounts may be typed 2000000, 2_000_000, 2e6 or 2^21, and byte sizes also 64MiB\n"
        "or 2GB.\n\n"
        "Exit status:\n"
        "  0  done\n"
        "  1  a result failed verification\n"
        "  2  bad option or input file\n"
        "  3  the machine or job cannot do it\n"
        "  4  slower than it should be\n"
        "  5  stopped before the end\n",
        out);
  if (examples)
    fprintf(out, "\nExamples:\n%s", examples);
}
