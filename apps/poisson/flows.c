/* What flows: through the sides and from the fixed points, for the report, and through every face.
 */
#include "poisson.h"

#include <math.h>

static double extent_along(const ferry_poisson_options *o, int axis) {
  return (double)intervals_along(o, axis) * o->spacing[axis];
}

/* The axis along which two numbers drive a flow through a sample that nothing else feeds, or -1. */
static int driven_axis(const run_state *run) {
  const argument *inputs = run->settings->inputs;
  const ferry_poisson_options *o = &run->options;
  int axis = -1, driving = 0;
  bool is_plain = o->cells && !inputs[SOURCE].option && !inputs[SHIFT].option &&
                  !inputs[FIXED].option && !inputs[COEFFICIENT + 1].option;
  for (int side = 0; side < 2 * axes_of(o); side++) {
    const argument *value = &inputs[SIDE + side];
    bool drives = o->sides[side] == FERRY_BC_DIRICHLET;
    is_plain &= !value->path && !o->coordinates[side / 2].values &&
                o->sides[side] != FERRY_BC_ROBIN &&
                (drives ? axis < 0 || axis == side / 2 : value->number == 0);
    axis = drives ? side / 2 : axis;
    driving += drives;
  }
  return is_plain && driving == 2 ? axis : -1;
}

/* Of any sample that has a path along the axis: all cells in a row, with the least k above 0. */
static double least_effective_k(const run_state *run, int axis) {
  const ferry_poisson_options *o = &run->options;
  const phase_list *phases = &run->settings->phases;
  double least = INFINITY, widest = 0, cells = 1;
  for (int k = 0; k < phases->count; k++)
    least = phases->k[k] > 0 ? fmin(least, phases->k[k]) : least;
  for (int a = 0; a < axes_of(o); a++) {
    widest = fmax(widest, o->spacing[a]);
    cells *= (double)o->size[a];
  }
  return least * pow(extent_along(o, axis) / (cells * widest), 2);
}

/* The tortuosity factor is the mean of k over the effective k. */
static void take_tortuosity(run_state *run) {
  const ferry_poisson_options *o = &run->options;
  int axis = driven_axis(run), low = 2 * axis;
  if (axis < 0 && run->settings->phases.count)
    ferry_job_notice(run->job,
                     "note: for a tortuosity, give --centring cell, two opposite Dirichlet "
                     "sides, neumann for all others, and no source.");
  if (axis < 0 || !run->settings->phases.count)
    return;
  const argument *ends = &run->settings->inputs[SIDE + low];
  double volume = 1;
  for (int a = 0; a < axes_of(o); a++)
    volume *= extent_along(o, a);
  run->effective_k =
      run->fluxes[low] * pow(extent_along(o, axis), 2) / volume / (ends[0].number - ends[1].number);
  if (fabs(run->effective_k) < least_effective_k(run, axis) / 2) { /* so it is rounding */
    ferry_job_notice(run->job, "warning: no path joins the two Dirichlet sides.");
    run->effective_k = 0;
  }
  run->tortuosity = run->mean_k / run->effective_k;
}

/* The solver has the built-in problem in units of hx. */
void flows_take(run_state *run, ferry_error *error) {
  int axes = axes_of(&run->options);
  double unit = is_built_in(run->settings) && axes == 3 ? run->built_in.unit : 1;
  double fluxes[6];
  run->fixed_net = run->fixed_outward = run->effective_k = run->tortuosity = NAN;
  bool known = ferry_poisson_fluxes(run->solver, fluxes, error) &&
               ferry_poisson_fixed_fluxes(run->solver, &run->fixed_net, &run->fixed_outward, error);
  for (int side = 0; side < 2 * axes; side++)
    run->fluxes[side] = known ? unit * fluxes[side] : NAN;
  if (known)
    take_tortuosity(run);
}

typedef struct {
  ferry_grid *grid;
  ferry_coordinates *coordinates;
} face_grid;

/* The face after a share is the next one's first, and lies in the halo. */
static bool make_face_grid(const run_state *run, int axis, face_grid *faces, ferry_error *error) {
  const ferry_poisson_options *o = &run->options;
  ferry_box share = *ferry_grid_describe(run->facts->grid)->share;
  ferry_grid_options options = {{o->size[0], o->size[1], o->size[2]}, .halo = 1, .share = &share};
  share.high[axis] += share.high[axis] == options.size[axis]++;
  double *positions = positions_of_faces(run, axis, error);
  if (positions)
    faces->coordinates = ferry_coordinates_on_faces(
        run->coordinates, axis, (ferry_positions){positions, options.size[axis]},
        positions[0] == run->origin[axis], error);
  free(positions);
  faces->grid = ferry_grid_create(run->job, &options, error);
  ferry_grid_follow_inputs(faces->grid, faces->coordinates);
  return faces->grid && ferry_grid_set_coordinates(faces->grid, run->origin, o->spacing, error);
}

static void release_face_grid(const face_grid *faces) {
  ferry_grid_destroy(faces->grid);
  ferry_coordinates_destroy(faces->coordinates);
}

bool flows_check_output(const run_state *run, ferry_error *error) {
  for (int axis = 0; run->flux_paths[0] && axis < axes_of(&run->options) && !error->status;
       axis++) {
    face_grid faces = {0};
    if (make_face_grid(run, axis, &faces, error))
      ferry_grid_check_outputs(faces.grid, run->options.type, run->flux_paths[axis], NULL, NULL,
                               error);
    release_face_grid(&faces);
  }
  return !error->status;
}

static void write_axis(run_state *run, int axis, ferry_run_moment moment, ferry_error *error) {
  face_grid faces = {0};
  ferry_field *field = make_face_grid(run, axis, &faces, error)
                           ? ferry_field_create(faces.grid, run->options.type, error)
                           : NULL;
  ferry_part part = ferry_grid_part(faces.grid, 0);
  ferry_values values = {FERRY_ON_DEVICE,
                         run->options.type == FERRY_F32 ? (void *)ferry_field_f32(field, 0)
                                                        : ferry_field_f64(field, 0),
                         .stride = {part.stride[0], part.stride[1], part.stride[2]}};
  if (field && ferry_poisson_face_fluxes(run->solver, axis, &values, error))
    ferry_run_write_field(run->rules, moment, field, &run->outputs[FLUX + axis], NULL, NULL, error);
  ferry_field_destroy(field);
  release_face_grid(&faces);
}

bool flows_write(run_state *run, ferry_run_moment moment, ferry_error *error) {
  for (int axis = 0; run->flux_paths[0] && axis < axes_of(&run->options) && !error->status; axis++)
    write_axis(run, axis, moment, error);
  return !error->status;
}
