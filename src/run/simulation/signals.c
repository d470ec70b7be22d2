/* The file of --signals, which every rank reads a block of steps at a time. */
#include "state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_VALUES = 1 << 22 };

/* The block that holds that step. After the file's last row come zeros. */
static bool load_block(ferry_simulation *s, int64_t step, ferry_error *error) {
  signal_table *t = &s->signals;
  int64_t width = s->sources.count, first = step - step % t->block.size;
  if (first == t->block.begin)
    return true;
  t->block.begin = first;
  ferry_range rows = {first, clamped(t->file_rows - first, 0, t->block.size)};
  memset(t->values, 0, (size_t)(t->block.size * width) * sizeof *t->values);
  if (rows.size)
    ferry_array_read(t->file, (ferry_block){rows, {0, width}}, FERRY_F64, t->values, error);
  for (int64_t k = 0; k < rows.size * width && !error->status; k++)
    if (!isfinite(t->values[k]))
      ferry_error_set(error, FERRY_BAD_INPUT, "%s has %g in row %" PRId64 ", column %" PRId64 ".",
                      s->options.sources.values_path, t->values[k], first + k / width, k % width);
  return !error->status;
}

static bool open_file(ferry_simulation *s, ferry_error *error) {
  signal_table *t = &s->signals;
  const char *path = s->options.sources.values_path;
  if (!(t->file = ferry_array_open_columns(path, s->sources.count, error)))
    return false;
  const ferry_shape *shape = ferry_array_shape(t->file);
  if (shape->axes < 1 || shape->axes > 2 || ferry_array_columns(t->file) != s->sources.count)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s has shape %s, but must have (steps, %d): a column for each source.", path,
                      ferry_describe_shape(shape).text, s->sources.count);
  t->file_rows = lesser(ferry_array_rows(t->file), s->options.steps);
  t->block = (ferry_range){-1, rows_within(BLOCK_VALUES, s->sources.count, s->options.steps)};
  t->values = ferry_allocate(t->block.size * s->sources.count, sizeof *t->values, error);
  return t->values;
}

bool ferry_signals_open(ferry_simulation *s, ferry_error *error) {
  signal_table *t = &s->signals;
  t->hash = ferry_points_hash(&s->sources);
  bool has_file = s->options.sources.values_path && open_file(s, error);
  for (int64_t step = 0;
       has_file && step < greater(t->file_rows, s->own.step) && load_block(s, step, error);
       step += t->block.size)
    t->hash = hash_values(t->hash, t->values,
                          clamped(s->own.step - step, 0, t->block.size) * s->sources.count);
  if (ferry_job_agree(s->job, error) && has_file && t->file_rows < s->options.steps)
    ferry_job_notice(s->job, "note: %s ends after %" PRId64 " steps; the sources then add zero.",
                     s->options.sources.values_path, t->file_rows);
  return !error->status;
}

const double *ferry_signals_take(ferry_simulation *s, int64_t *steps, ferry_error *error) {
  signal_table *t = &s->signals;
  if (!t->values)
    return NULL;
  load_block(s, present_step(s), error);
  int64_t end = t->block.begin + t->block.size;
  if (end >= t->file_rows) { /* a file that is being read cannot become its own spare */
    ferry_array_close(t->file);
    t->file = NULL;
  }
  *steps = lesser(*steps, end - present_step(s));
  return t->values + (present_step(s) - t->block.begin) * s->sources.count;
}

void ferry_signals_note(ferry_simulation *s, const double *rows, int64_t steps) {
  if (rows && s->options.checkpoint)
    s->signals.hash = hash_values(s->signals.hash, rows, steps * s->sources.count);
}

void ferry_signals_close(signal_table *signals) {
  ferry_array_close(signals->file);
  free(signals->values);
}
