/* The input files' shapes: they give the grid its size, and must then all fit it. */
#include "poisson.h"

#include <inttypes.h>

static int least_points(const settings *s) {
  return s->solver.cells && !is_built_in(s) ? 1 : 3;
}

static const char *order_of_axes(int axes) {
  return axes == 3 ? "(nz, ny, nx)" : "(ny, nx)";
}

static int file_axes(const input *in) {
  return ferry_array_shape(in->file)->axes;
}

/* The first file decides. One of a side does so only if --nx and --ny leave it open. */
static int count_axes(run_state *run) {
  const int64_t *typed = run->settings->solver.size;
  for (int k = 0; k < INPUTS && !typed[2]; k++) {
    int flat = k >= SIDE ? 1 : 2;
    if (run->inputs[k].file && !(k >= SIDE && typed[0] && typed[1])) {
      ferry_array_squeeze(run->inputs[k].file, flat);
      return file_axes(&run->inputs[k]) > flat ? 3 : 2;
    }
  }
  return typed[2] ? 3 : 2;
}

static void lay_out(run_state *run, int k, int axes) {
  input *in = &run->inputs[k];
  for (int axis = 0; axis < axes; axis++)
    if (k < SIDE || axis != (k - SIDE) / 2)
      in->axes[in->rank++] = axis;
  in->longer = run->settings->on_faces && k >= COEFFICIENT && k < SIDE ? k - COEFFICIENT : -1;
  if (run->settings->phases.count && k >= COEFFICIENT && k < SIDE)
    in->phases = &run->settings->phases;
  ferry_array_squeeze(in->file, in->rank);
}

/* The grid's points along in->axes[index], according to a file of the right rank. */
static int64_t points_along(const input *in, int index) {
  return ferry_array_shape(in->file)->size[in->rank - 1 - index] - (in->axes[index] == in->longer);
}

static bool could_be_a_grid(const input *in, int least) {
  bool could = file_axes(in) == in->rank;
  for (int index = 0; could && index < in->rank; index++)
    could = points_along(in, index) >= least;
  return could;
}

static bool refuse_shape(const run_state *run, int k, int axes, ferry_error *error) {
  static const char *const sides[2][3] = {{"(ny,)", "(nx,)"}, {"(nz, ny)", "(nz, nx)", "(ny, nx)"}};
  const input *in = &run->inputs[k];
  ferry_shape least = {in->rank};
  for (int index = 0; index < in->rank; index++)
    least.size[in->rank - 1 - index] =
        least_points(run->settings) + (in->axes[index] == in->longer);
  return ferry_fail(
      error, FERRY_BAD_INPUT, "%s has shape %s, but it must be %s%s, and at least %s.%s",
      run->settings->inputs[k].name, ferry_describe_shape(ferry_array_shape(in->file)).text,
      k >= SIDE ? sides[axes - 2][(k - SIDE) / 2] : order_of_axes(axes),
      in->longer >= 0               ? " with one more entry along its own axis"
      : run->settings->solver.cells ? ""
                                    : ", edges included",
      ferry_describe_shape(&least).text,
      file_axes(in) > in->rank ? " Any axes before those must have length 1." : "");
}

/* Each size comes from the first file that has it. */
static bool take_sizes(run_state *run, int k, ferry_error *error) {
  const input *in = &run->inputs[k];
  int64_t *size = run->options.size;
  for (int index = 0; index < in->rank; index++) {
    int axis = in->axes[index];
    int64_t points = points_along(in, index), typed = run->settings->solver.size[axis];
    if (typed && typed != points && k < SIDE)
      return ferry_fail(
          error, FERRY_BAD_INPUT,
          "%s has shape %s, which is %s%s, and --n%c %" PRId64
          " says otherwise. With files, leave it out.",
          run->settings->inputs[k].name, ferry_describe_shape(ferry_array_shape(in->file)).text,
          order_of_axes(in->rank), in->longer >= 0 ? " with one more face" : "", 'x' + axis, typed);
    if (!size[axis])
      size[axis] = points;
  }
  return true;
}

static bool has_shape(const input *in, const ferry_shape *wanted, bool reversed) {
  const ferry_shape *shape = ferry_array_shape(in->file);
  bool same = shape->axes == wanted->axes;
  for (int axis = 0; same && axis < shape->axes; axis++)
    same = shape->size[reversed ? shape->axes - 1 - axis : axis] == wanted->size[axis];
  return same;
}

static bool check_fit(const run_state *run, int k, int first, ferry_error *error) {
  const input *in = &run->inputs[k];
  const argument *given = run->settings->inputs;
  int axes = axes_of(&run->options);
  ferry_shape wanted = {in->rank}, grid = {axes};
  for (int axis = 0; axis < axes; axis++)
    grid.size[axes - 1 - axis] = run->options.size[axis];
  for (int index = 0; index < in->rank; index++)
    wanted.size[in->rank - 1 - index] =
        run->options.size[in->axes[index]] + (in->axes[index] == in->longer);
  if (has_shape(in, &wanted, false))
    return true;
  ferry_shape_text found = ferry_describe_shape(ferry_array_shape(in->file));
  if (k >= SIDE || in->longer >= 0)
    return ferry_fail(error, FERRY_BAD_INPUT, "%s has shape %s, but on a grid of %s, %s has %s.%s",
                      given[k].name, found.text, ferry_describe_shape(&grid).text,
                      k >= SIDE ? "that side" : "the array of those faces",
                      ferry_describe_shape(&wanted).text,
                      k < SIDE ? " The files of --faces come x first." : "");
  return ferry_fail(
      error, FERRY_BAD_INPUT, "%s has shape %s, but %s has %s.\nArrays are %s%s", given[k].name,
      found.text, given[first].name, ferry_describe_shape(&grid).text, order_of_axes(axes),
      has_shape(in, &wanted, true)                  ? "; was one of them transposed?"
      : run->options.cells || file_axes(in) != axes ? "."
                                                    : ", and both include the edges.");
}

static bool check_sizes(const run_state *run, int axes, ferry_error *error) {
  int least = least_points(run->settings);
  for (int axis = 0; axis < axes; axis++) {
    int64_t points = run->options.size[axis];
    if (!points)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "no file tells the grid's size along %c. Give --n%c.", 'x' + axis,
                        'x' + axis);
    if (points < least)
      return ferry_fail(error, FERRY_BAD_INPUT, "--n%c %" PRId64 " is too small: the least is %d.",
                        'x' + axis, points, least);
  }
  return true;
}

/* geometry.c refuses the inputs for an axis that the grid lacks. */
static bool is_shaped(const run_state *run, int k, int axes) {
  return run->inputs[k].file && (axes == 3 || (k != COEFFICIENT + 2 && k < SIDE + 4));
}

static ferry_grid_input on_grid(const input *in, int k) {
  ferry_grid_input described = {
      in->file, in->rank, {in->axes[0], in->axes[1], in->axes[2]}, .is_side = k >= SIDE};
  if (in->longer >= 0)
    described.on_faces[in->longer] = true;
  return described;
}

static bool align(run_state *run, int axes, ferry_error *error) {
  ferry_grid_input described[INPUTS];
  int count = 0;
  for (int k = 0; k < INPUTS; k++)
    if (is_shaped(run, k, axes)) {
      lay_out(run, k, axes);
      described[count++] = on_grid(&run->inputs[k], k);
    }
  for (int k = 0; k < count && !error->status; k++)
    ferry_coordinates_add(run->coordinates, &described[k], error);
  for (int k = 0; k < count && !error->status; k++)
    ferry_coordinates_align(run->coordinates, &described[k], error);
  return !error->status;
}

static bool find_size(run_state *run, ferry_error *error) {
  int axes = count_axes(run), first = -1;
  if (!align(run, axes, error))
    return false;
  for (int k = 0; k < INPUTS; k++) {
    if (!is_shaped(run, k, axes))
      continue;
    bool plausible = could_be_a_grid(&run->inputs[k], least_points(run->settings));
    bool size_is_known =
        run->options.size[0] && run->options.size[1] && run->options.size[axes - 1];
    bool can_be_compared = size_is_known && (k >= SIDE || first >= 0);
    if (!plausible && (!can_be_compared || (k < SIDE && file_axes(&run->inputs[k]) == axes)))
      return refuse_shape(run, k, axes, error);
    if (plausible && !take_sizes(run, k, error))
      return false;
    first = first < 0 ? k : first;
  }
  bool fits = check_sizes(run, axes, error);
  for (int k = 0; fits && k < INPUTS; k++)
    fits = !is_shaped(run, k, axes) || check_fit(run, k, first, error);
  return fits;
}

bool inputs_open(run_state *run, ferry_error *error) {
  run->coordinates = ferry_coordinates_create(error);
  for (int k = 0; k < INPUTS && !error->status; k++)
    if (run->settings->inputs[k].path)
      run->inputs[k].file = ferry_array_open(run->settings->inputs[k].path, error);
  if (!error->status)
    find_size(run, error);
  return ferry_job_agree(run->job, error);
}

void inputs_close(run_state *run) {
  for (int k = 0; k < INPUTS; k++) {
    ferry_array_close(run->inputs[k].file);
    run->inputs[k].file = NULL;
  }
  ferry_array_close(run->guess.file);
  run->guess.file = NULL;
}
