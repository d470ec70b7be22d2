/* Work on the interior of each part while its halos travel, and then on its rim. */
#include "grid.h"

#include "ferry/timer.h"

typedef struct {
  const ferry_grid *grid;
  const halo_overlap *how;
} overlap;

static ferry_box whole_of(const ferry_grid *grid, int part) {
  return box_from(grid->parts[part].box, grid->parts[part].box.low);
}

/* No halo arrives beyond a fixed side. If a part is all rim, this is an empty box at its top. */
static ferry_box interior_of(const overlap *o, int part) {
  ferry_box in_grid = o->grid->parts[part].box, inner = whole_of(o->grid, part), none = inner;
  for (int a = 0; a < o->grid->axes; a++) {
    const grid_axis *axis = &o->grid->division.axes[a];
    if (in_grid.low[a] > 0 || axis->low != FERRY_FIXED)
      inner.low[a] += o->how->reach;
    if (in_grid.high[a] < axis->points || axis->high != FERRY_FIXED)
      inner.high[a] -= o->how->reach;
  }
  none.low[AXES - 1] = none.high[AXES - 1];
  return box_is_empty(inner) ? none : inner;
}

static void work_on(const overlap *o, int part, ferry_box box, bool is_rim, ferry_error *error) {
  if (!box_is_empty(box))
    o->how->work(o->how->context, part, box, is_rim, error);
}

static void work_on_whole(void *context, int part, ferry_error *error) {
  const overlap *o = context;
  work_on(o, part, whole_of(o->grid, part), false, error);
}

static void work_on_interior(void *context, int part, ferry_error *error) {
  work_on(context, part, interior_of(context, part), false, error);
}

static void work_on_rim(void *context, int part, ferry_error *error) {
  const overlap *o = context;
  ferry_box rest = whole_of(o->grid, part), inner = interior_of(o, part);
  for (int a = AXES - 1; a >= 0; a--) {
    ferry_box below = rest, above = rest;
    rest.low[a] = below.high[a] = inner.low[a];
    rest.high[a] = above.low[a] = inner.high[a];
    work_on(o, part, below, true, error);
    work_on(o, part, above, true, error);
  }
}

/* Other threads wait for the interiors' kernels, while this one keeps MPI moving and then does the
 * rims. Returns the seconds by which the halos came later than the interiors were done. */
static double finish_beside_interiors(overlap *o, ferry_exchange *halos, ferry_error *error) {
  int parts = o->grid->part_count;
  double interiors_done = 0, halos_done = 0;
#pragma omp parallel num_threads(parts + 1) reduction(max : interiors_done)
  {
    int thread = omp_get_thread_num(), helpers = omp_get_num_threads() - 1;
    ferry_error own;
    own.status = FERRY_OK;
    for (int part = 0; part < parts; part++)
      if (thread == (helpers ? 1 + part % helpers : 0)) {
        work_on_interior(o, part, &own);
        interiors_done = ferry_now();
      }
    if (thread == 0) {
      ferry_exchange_finish(halos, o->how->fields, o->how->count, &own);
      halos_done = ferry_now();
      ferry_for_parts(o->grid->job, parts, work_on_rim, o, &own);
    }
    if (own.status) {
#pragma omp critical(ferry_overlap_error)
      ferry_error_set(error, own.status, "%s", own.message);
    }
  }
  return fmax(halos_done - interiors_done, 0);
}

double ferry_overlap_halos(const ferry_grid *grid, ferry_exchange *halos, const halo_overlap *how,
                           ferry_error *error) {
  overlap o = {grid, how};
  bool has_messages = ferry_exchange_has_messages(halos);
  double start = ferry_now();
  ferry_exchange_start(halos, how->fields, how->count, error);
  double seconds = ferry_now() - start;
  if (has_messages && grid->parts[0].device->kind == FERRY_GPU)
    return seconds + finish_beside_interiors(&o, halos, error);

  /* A CPU needs all its threads for the interior, so there the two take turns. */
  if (has_messages)
    ferry_for_parts(grid->job, grid->part_count, work_on_interior, &o, error);
  start = ferry_now();
  ferry_exchange_finish(halos, how->fields, how->count, error);
  seconds += ferry_now() - start;
  ferry_for_parts(grid->job, grid->part_count, has_messages ? work_on_rim : work_on_whole, &o,
                  error);
  return seconds;
}
