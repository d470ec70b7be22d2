#include "table_file.h"

#include "files/files.h"

#include <string.h>

/* The suffix keeps a slip of the hand from replacing an array. */
bool check_table_file(const char *option, const char *path, ferry_error *error) {
  const char *suffix = strrchr(path, '.');
  if (!suffix || strcasecmp(suffix, ".csv") != 0)
    return ferry_fail(error, FERRY_BAD_INPUT, "%s %s must end in .csv, its format.", option, path);
  return ferry_check_text_output(path, error);
}

bool save_table_file(const char *path, const char *text, size_t bytes, ferry_error *error) {
  ferry_draft draft;
  return ferry_draft_write(&draft, path, text, (int64_t)bytes, error) &&
         ferry_draft_publish(&draft, error);
}
