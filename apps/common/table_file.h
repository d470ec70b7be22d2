/* CSV files that appear whole or not at all. For one rank to call. */
#ifndef TABLE_FILE_H
#define TABLE_FILE_H

#include "ferry/error.h"

#include <stddef.h>

/* Before long work: whether it could be saved. */
bool check_table_file(const char *option, const char *path, ferry_error *error);
bool save_table_file(const char *path, const char *text, size_t bytes, ferry_error *error);

#endif
