/* The inputs as the solver takes them. It asks for a file's values a box at a time. */
#include "poisson.h"

#include <math.h>

static ferry_range range_of(const input *in, ferry_box box, int index) {
  return (ferry_range){box.low[in->axes[index]], box_extent(box, in->axes[index])};
}

/* A file of three axes is a table with a row for each plane. */
static void read_planes(const input *in, ferry_box box, double *values, ferry_error *error) {
  ferry_range x = range_of(in, box, 0), y = range_of(in, box, 1), z = range_of(in, box, 2);
  int64_t width = ferry_array_shape(in->file)->size[2];
  int64_t at_once = x.size == width ? y.size : 1;
  for (int64_t j = 0; j < y.size && !error->status; j += at_once) {
    ferry_block block = {z, {(y.begin + j) * width + x.begin, at_once * x.size}, y.size * x.size};
    ferry_array_read(in->file, block, FERRY_F64, values + j * x.size, error);
  }
}

/* A NaN stays, for the solver to refuse. */
static void look_up_phases(const phase_list *phases, double *values, int64_t count) {
  for (double *value = values; value < values + count; value++) {
    int k = place_of_label(phases, *value);
    *value = k < phases->count ? phases->k[k] : isnan(*value) ? *value : 0;
  }
}

void input_read(void *context, ferry_box box, void *values, ferry_error *error) {
  input *in = context;
  ferry_range first = range_of(in, box, 0);
  if (in->rank == 3)
    read_planes(in, box, values, error);
  else if (in->rank == 2)
    ferry_array_read(in->file, (ferry_block){range_of(in, box, 1), first}, FERRY_F64, values,
                     error);
  else
    ferry_array_read(in->file, (ferry_block){first, {0, 1}}, FERRY_F64, values, error);
  if (in->phases)
    look_up_phases(in->phases, values, box_values(box));
}

edge_role role_of(const run_state *run, const int64_t *at) {
  edge_role role = INSIDE;
  for (int side = 0; side < 2 * axes_of(&run->options); side++)
    if (at[side / 2] == (side % 2 ? run->options.size[side / 2] - 1 : 0) &&
        holds_points(&run->options, side) && role != HELD_AT_SIDE_VALUE)
      role = run->settings->inputs[SIDE + side].option ? HELD_AT_SIDE_VALUE : HELD_AT_INITIAL;
  return role;
}

/* The initial guess of a forced restart: the checkpoint's field, with this problem's held values.
 */
static void read_guess(void *context, ferry_box box, void *values, ferry_error *error) {
  run_state *run = context;
  int64_t count = box_values(box), at[3], k = 0;
  double *u = values, *initial = allocate(2 * count, sizeof *initial, error);
  if (!initial)
    return;
  double *fixed = initial + count;
  input_read(&run->guess, box, u, error);
  if (run->inputs[INITIAL].file)
    input_read(&run->inputs[INITIAL], box, initial, error);
  if (run->inputs[FIXED].file)
    input_read(&run->inputs[FIXED], box, fixed, error);
  for (at[2] = box.low[2]; at[2] < box.high[2]; at[2]++)
    for (at[1] = box.low[1]; at[1] < box.high[1]; at[1]++)
      for (at[0] = box.low[0]; at[0] < box.high[0]; at[0]++, k++)
        u[k] = fixed[k] != 0 || role_of(run, at) != INSIDE ? initial[k] : u[k];
  free(initial);
}

static ferry_values values_of(run_state *run, int k) {
  const argument *a = &run->settings->inputs[k];
  if (a->path)
    return (ferry_values){.kind = FERRY_BY_FUNCTION,
                          .function = input_read,
                          .data = &run->inputs[k],
                          .name = a->name};
  return (ferry_values){
      .kind = a->option ? FERRY_NUMBER : FERRY_NOT_GIVEN, .number = a->number, .name = a->name};
}

bool inputs_set_coefficients(run_state *run, ferry_error *error) {
  ferry_poisson_coefficients c = {.on_faces = run->settings->on_faces,
                                  .shift = values_of(run, SHIFT),
                                  .fixed = values_of(run, FIXED)};
  for (int axis = 0; axis < 3; axis++)
    c.k[axis] = values_of(run, COEFFICIENT + axis);
  if (is_built_in(run->settings))
    c.shift.number = run->built_in.shift;
  return !(c.k[0].kind || c.shift.kind || c.fixed.kind) ||
         ferry_poisson_set_coefficients(run->solver, &c, error);
}

ferry_poisson_problem inputs_problem(run_state *run) {
  const settings *s = run->settings;
  ferry_poisson_problem problem = {.source = values_of(run, SOURCE),
                                   .initial = values_of(run, INITIAL),
                                   .tolerance = s->tolerance,
                                   .iterations =
                                       s->iterations_given && !s->iterations ? -1 : s->iterations,
                                   .exactly = is_exact_count(s)};
  for (int side = 0; side < 6; side++)
    problem.sides[side] = values_of(run, SIDE + side);
  if (is_built_in(s))
    problem.source = (ferry_values){.kind = FERRY_BY_FUNCTION,
                                    .function = built_in_source,
                                    .data = &run->built_in,
                                    .name = "the built-in source"};
  if (run->guess.file)
    problem.initial = (ferry_values){
        .kind = FERRY_BY_FUNCTION, .function = read_guess, .data = run, .name = s->restart};
  return problem;
}
