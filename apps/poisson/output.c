/* The files of --output and --image. */
#include "poisson.h"

typedef struct {
  input *initial;
  const ferry_array_file *output;
} widened_output;

/* A point that still has its first value, as all fixed ones do, gets back the digits that it lost.
 */
static void write_with_given_digits(void *context, ferry_box band, void *values,
                                    ferry_error *error) {
  const widened_output *w = context;
  int64_t count = box_values(band), width = box_extent(band, 0), height = box_extent(band, 1);
  double *u = values, *given = allocate(count, sizeof *given, error);
  if (given)
    input_read(w->initial, band, given, error);
  for (int64_t k = 0; given && k < count; k++)
    u[k] = (float)given[k] == u[k] ? given[k] : u[k];
  free(given);

  ferry_range x = {band.low[0], width}, y = {band.low[1], height};
  if (w->initial->rank == 2 && !error->status)
    ferry_array_write(w->output, (ferry_block){y, x}, u, error);
  for (int64_t j = 0; w->initial->rank == 3 && j < height && !error->status; j++) {
    int64_t first = (y.begin + j) * ferry_array_shape(w->output)->size[2] + x.begin;
    ferry_block rows = {{band.low[2], box_extent(band, 2)}, {first, width}, height * width};
    ferry_array_write(w->output, rows, u + j * width, error);
  }
}

/* In f64, with the fixed values of --initial, so that the file still states the same problem. */
static bool write_widened(run_state *run, ferry_error *error) {
  ferry_shape shape = *ferry_array_shape(run->inputs[INITIAL].file);
  ferry_array_file *file =
      ferry_array_create(run->job, run->settings->output, FERRY_F64, &shape, error);
  widened_output w = {&run->inputs[INITIAL], file};
  bool whole = file && ferry_field_visit(run->facts->solution, FERRY_F64, write_with_given_digits,
                                         &w, error);
  inputs_close(run);
  whole = whole && ferry_field_write(run->facts->solution, NULL, &run->picture, error) &&
          ferry_array_commit(file, error);
  ferry_array_close(file);
  return whole;
}

/* After a solve that fell short, the user needs --initial again, with all its digits. */
bool output_write(run_state *run, ferry_error *error) {
  const settings *s = run->settings;
  bool endangers_initial = fell_short(run) && run->replaces_initial;
  run->picture.path = s->image;
  run->keeps_initial = endangers_initial && (run->result.ending == FERRY_POISSON_SPOILT ||
                                             run->result.ending == FERRY_POISSON_NO_SOLUTION);
  if (run->keeps_initial) {
    ferry_job_notice(run->job,
                     "note: %s is left as it was, because a poor field would replace --initial. To "
                     "see that field, name another --output.",
                     s->output);
  } else if (endangers_initial && ferry_job_max(run->job, run->inputs[INITIAL].is_rounded) > 0) {
    ferry_job_notice(run->job,
                     "note: the unfinished field replaces --initial, so it is written in f64, with "
                     "the fixed values as they were given.");
    return write_widened(run, error);
  }
  inputs_close(run); /* an HDF5 file that is still being read could only be added to by a copy */
  return ferry_field_write(run->facts->solution, run->keeps_initial ? NULL : s->output,
                           &run->picture, error);
}
