/* The speeds of a healthy run, in a file. docs/formats.md specifies it. */
#ifndef CHECK_BASELINE_H
#define CHECK_BASELINE_H

#include "figure.h"

/* The list is for figures_free(), also after a failure. */
bool baseline_load(const char *path, figure_list *figures, ferry_error *error);

/* The file appears whole or not at all. */
bool baseline_save(const char *path, figure_list figures, ferry_error *error);

#endif
