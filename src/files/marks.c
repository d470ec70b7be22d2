/* Names with a mark that stands for a step. */
#include "state.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int ferry_mark_length(const char *text) {
  if (strncmp(text, "%d", 2) == 0)
    return 2;
  return strncmp(text, "%0", 2) == 0 && text[2] >= '1' && text[2] <= '9' && text[3] == 'd' ? 4 : 0;
}

size_t ferry_before_mark(const char *name) {
  size_t length = 0;
  while (name[length] && !ferry_mark_length(name + length))
    length++;
  return length;
}

bool ferry_has_mark(const char *name) {
  return name && name[ferry_before_mark(name)];
}

ferry_name ferry_name_at(const char *name, int64_t step) {
  ferry_name path;
  int used = 0;
  while (*name && used <= PATH_MAX) {
    int length = ferry_mark_length(name);
    if (length)
      used += snprintf(path.text + used, 32, "%0*" PRId64, length > 2 ? name[2] - '0' : 1, step);
    else
      path.text[used++] = *name;
    name += length ? length : 1;
  }
  path.text[used] = '\0';
  return path;
}

glob_t ferry_files_named(const char *name, bool is_series, const char *tail) {
  char pattern[4 * PATH_MAX], *end = pattern;
  while (*name && end - pattern < 3 * (ptrdiff_t)PATH_MAX) {
    int length = is_series ? ferry_mark_length(name) : 0;
    end += length ? sprintf(end, "[0-9]*")
                  : sprintf(end, strchr("*?[\\", *name) ? "\\%c" : "%c", *name);
    name += length ? length : 1;
  }
  snprintf(end, PATH_MAX / 2, "%s", tail);
  glob_t found = {0};
  glob(pattern, GLOB_NOSORT, NULL, &found);
  return found;
}
