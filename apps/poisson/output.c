/* The files of --output and --image. */
#include "poisson.h"

typedef struct {
  const ferry_grid_options *grid;
  const ferry_array_file *initial, *output;
} widened_output;

static void write_with_given_edges(void *context, ferry_box band, void *values,
                                   ferry_error *error) {
  const widened_output *w = context;
  int64_t width = band.high[0] - band.low[0];
  ferry_block whole = {{band.low[1], band.high[1] - band.low[1]}, {band.low[0], width}, width};
  for (int side = 0; side < 4; side++) {
    int axis = side / 2;
    int64_t at = side % 2 ? w->grid->size[axis] - 1 : 0;
    if (w->grid->sides[side] != FERRY_FIXED || at < band.low[axis] || at >= band.high[axis])
      continue;
    ferry_block edge = whole;
    *(axis ? &edge.rows : &edge.columns) = (ferry_range){at, 1};
    ferry_array_read(w->initial, edge, FERRY_F64,
                     (double *)values + (at - band.low[axis]) * (axis ? width : 1), error);
  }
  ferry_array_write(w->output, whole, values, error);
}

/* In f64, with the fixed values of --initial, so that the file still states the same problem. */
static bool write_widened(run_state *run, ferry_error *error) {
  ferry_shape shape = *ferry_array_shape(run->initial);
  ferry_array_file *file =
      ferry_array_create(run->job, run->settings->output, FERRY_F64, &shape, error);
  widened_output w = {ferry_grid_describe(run->facts->grid), run->initial, file};
  bool whole =
      file && ferry_field_visit(run->facts->solution, FERRY_F64, write_with_given_edges, &w, error);
  inputs_close(run);
  whole = whole && ferry_field_write(run->facts->solution, NULL, &run->picture, error) &&
          ferry_array_commit(file, error);
  ferry_array_close(file);
  return whole;
}

/* After a solve that fell short, the user needs --initial again, with all its digits. */
bool output_write(run_state *run, ferry_error *error) {
  const settings *s = run->settings;
  bool endangers_initial = convergence_fell_short(&run->convergence) &&
                           ferry_job_max(run->job, ferry_is_same_array(s->output, s->initial)) > 0;
  run->picture.path = s->image;
  run->keeps_initial = endangers_initial && convergence_is_spoilt(&run->convergence);
  if (run->keeps_initial) {
    ferry_job_notice(run->job,
                     "note: %s is left as it was, because a poor field would replace --initial. To "
                     "see that field, name another --output.",
                     s->output);
  } else if (endangers_initial && ferry_job_max(run->job, run->rounds_initial) > 0) {
    ferry_job_notice(run->job,
                     "note: the unfinished field replaces --initial, so it is written in f64, with "
                     "the edge values as they were given.");
    return write_widened(run, error);
  }
  inputs_close(run); /* an HDF5 file that is still being read could only be added to by a copy */
  return ferry_field_write(run->facts->solution, run->keeps_initial ? NULL : s->output,
                           &run->picture, error);
}
