/* Gives each array of the loop a file, if its option names one, or else memory. */
#ifndef ARRAYS_H
#define ARRAYS_H

#include "loop.h"

enum { MOST_ARRAY_OPTIONS = 2 * FERRY_MOST_ARRAYS };

typedef struct {
  char read_option[64], write_option[64];
  const char *input_path, *output_path;
  ferry_array_file *input, *output;
  void *memory;
} array_source;

/* Writes an option for each direction of each array, and returns how many that makes. */
int arrays_declare(array_source *sources, ferry_option *options);

/* Collective. Completes `pipeline`, whose n comes from the files if there are any. */
bool arrays_open(const ferry_job *job, array_source *sources, ferry_pipeline *pipeline,
                 bool n_given, ferry_error *error);

/* Makes up the inputs that have no file: all, or only those that a run changes. */
void arrays_fill(const ferry_job *job, const array_source *sources, int64_t n, bool all);

/* Collective. Keeps the output files unless there is an error, and frees everything. */
void arrays_close(const ferry_job *job, array_source *sources, ferry_error *error);

#endif
