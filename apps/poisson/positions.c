/* Where a stretched grid's points and faces lie. The solver checks their number and their order. */
#include "poisson.h"

/* A table may have them in a row or in a column. */
static void read_file(const argument *a, int64_t most, ferry_positions *positions,
                      ferry_error *error) {
  ferry_array_file *file = ferry_array_open(a->path, error);
  if (!file)
    return;
  ferry_block all = {{0, ferry_array_rows(file)}, {0, ferry_array_columns(file)}};
  int64_t count = all.rows.size * all.columns.size;
  double *values = NULL;
  if ((all.rows.size > 1 && all.columns.size > 1) || count < 2 || count > 4 * most)
    ferry_error_set(
        error, FERRY_BAD_INPUT,
        "%s has shape %s, but it must be one list of the positions along an axis of %lld.", a->name,
        ferry_describe_shape(ferry_array_shape(file)).text, (long long)most);
  else if ((values = allocate(count, sizeof *values, error)) &&
           ferry_array_read(file, all, FERRY_F64, values, error) &&
           ferry_array_fits(file, FERRY_F32))
    ferry_positions_undo_rounding(values, count, true, 0);
  *positions = (ferry_positions){values, count};
  ferry_array_close(file);
}

bool positions_read(run_state *run, ferry_error *error) {
  const argument *given = &run->settings->inputs[POSITIONS];
  ferry_poisson_options *options = &run->options;
  int axes = axes_of(options), count = !!given[0].option + !!given[1].option + !!given[2].option;
  if (count && count != axes)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--coordinates has %d value%s, but the grid has %d axes. Give a spacing or a "
                      "file for each, x first.",
                      count, count > 1 ? "s" : "", axes);
  for (int a = 0; a < count && !error->status; a++) {
    if (given[a].path)
      read_file(&given[a], options->size[a], &options->coordinates[a], error);
    else if (!((options->spacing[a] = given[a].number) > 0))
      ferry_error_set(error, FERRY_BAD_INPUT, "%s is a spacing, which must be above 0.",
                      given[a].name);
  }
  return !error->status;
}

static void take_uneven(run_state *run, int a, ferry_error *error) {
  ferry_poisson_options *options = &run->options;
  if (!run->settings->has_centring && ferry_coordinates_have_bounds(run->coordinates, a))
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "the inputs' coordinates along %c have bounds, as those of cells do. Add "
                    "--centring cell to use them, or --centring point to ignore them.",
                    "xyz"[a]);
  double *values = allocate(options->size[a] + 1, sizeof *values, error);
  options->coordinates[a] = (ferry_positions){values, options->size[a] + options->cells};
  if (values)
    ferry_coordinates_list_uneven(run->coordinates, a, options->cells, values);
}

bool positions_complete(run_state *run, ferry_error *error) {
  ferry_poisson_options *options = &run->options;
  for (int a = 0; a < axes_of(options) && !error->status; a++) {
    const ferry_positions *p = &options->coordinates[a];
    if (!p->values && ferry_coordinates_list_uneven(run->coordinates, a, false, NULL))
      take_uneven(run, a, error);
    if (!p->values || p->count < options->size[a] + options->cells)
      continue;
    options->spacing[a] = (p->values[p->count - 1] - p->values[0]) / (double)(p->count - 1);
    run->origin[a] = (p->values[0] + p->values[options->cells]) / 2;
    ferry_coordinates_place(run->coordinates, a, p->values, options->size[a], options->cells,
                            error);
  }
  return !error->status;
}

void positions_free(run_state *run) {
  for (int a = 0; a < 3; a++)
    free((void *)run->options.coordinates[a].values);
}

double *positions_of_faces(const run_state *run, int axis, ferry_error *error) {
  const ferry_poisson_options *o = &run->options;
  const ferry_positions *p = &o->coordinates[axis];
  int64_t n = o->size[axis], low_side = 2 * (int64_t)axis;
  double *faces = allocate(n + 1, sizeof *faces, error), h = o->spacing[axis];
  for (int64_t k = 0; faces && k <= n; k++)
    faces[k] = !p->values || (k >= p->count && !o->cells)
                   ? run->origin[axis] + ((double)k - 0.5) * h
               : o->cells ? p->values[k]
               : k > 0    ? (p->values[k - 1] + p->values[k]) / 2
                          : p->values[0] - (p->values[p->count - 1] - p->values[p->count - 2]) / 2;
  if (faces && !o->cells && o->sides[low_side] != FERRY_BC_PERIODIC &&
      o->sides[low_side] != FERRY_BC_OPEN) {
    faces[0] = run->origin[axis];
    faces[n] = p->values ? p->values[n - 1] : faces[n] - h / 2;
  }
  return faces;
}
