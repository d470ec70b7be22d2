/* Gives each array of the loop a file, if its option names one, or else memory. */
#ifndef FERRY_RUN_LOOP_MAIN_ARRAYS_H
#define FERRY_RUN_LOOP_MAIN_ARRAYS_H

#include <ferry/loop.h>

enum { MOST_ARRAY_OPTIONS = 2 * FERRY_MOST_ARRAYS };

typedef struct {
  char read_option[64], write_option[64];
  const char *input_path, *output_path;
  ferry_array_file *input, *output;
  void *memory;
  int64_t table_size;
  bool held; /* in `memory` while the loop runs, even if it has files */
} array_source;

/* Those of kernel.c, or none. */
static inline loop_hook_set hooks(void) {
  return &loop_hooks ? loop_hooks : (loop_hook_set){0};
}

/* Writes an option for each direction of each array, and returns how many that makes. */
int arrays_declare(array_source *sources, ferry_option *options);

/* Collective. Completes `pipeline`, whose n comes from the files if there are any. */
bool arrays_open(const ferry_job *job, array_source *sources, ferry_pipeline *pipeline,
                 bool n_given, int64_t steps, ferry_error *error);

/* Collective. Refuses an output that would replace an input of a wider type. */
bool arrays_check_precision(const ferry_job *job, const array_source *sources, ferry_error *error);

/* Collective. Reads or makes up the inputs in memory: all, or only those that a run changes. */
bool arrays_fill(const ferry_job *job, const array_source *sources, int64_t n, bool all,
                 ferry_error *error);

/* Collective. Writes the outputs that are held in memory. */
bool arrays_save(const ferry_job *job, const array_source *sources, int64_t n, ferry_error *error);

/* Collective. Keeps the output files unless there is an error, and frees everything. */
void arrays_close(const ferry_job *job, array_source *sources, ferry_error *error);

#endif
