#include "stationary.h"

const char *beyond_plane(const ferry_poisson *s) {
  const equation *e = &s->equation;
  for (int side = 0; side < 2 * s->axes; side++)
    if (s->options.sides[side] == FERRY_BC_ROBIN)
      return "a Robin side";
  if (is_open(s))
    return "open boundaries";
  return s->axes == 3                                 ? "three dimensions"
         : s->options.cells                           ? "cells"
         : e->is_stretched                            ? "a stretched grid"
         : s->is_stored                               ? "fixed points, or coefficients that vary"
         : e->shift > 0                               ? "a shift"
         : e->axis[0].coupling != e->axis[1].coupling ? "a spacing or a k for each axis"
         : s->options.size[0] < 3 || s->options.size[1] < 3 ? "fewer than 3 points along an axis"
                                                            : NULL;
}

ferry_launcher sweep_launcher(ferry_poisson *s, const ferry_stencil *sweep, ferry_error *error) {
  kernel_kind kind = ferry_choose_kernel(s->job, sweep, s->options.kernel, error);
  s->facts.kernel = ferry_kernel_name(kind);
  return (ferry_launcher){sweep, s->queue->device, kind};
}

/* Beyond a mirrored end lies the image of the other end, which a deep halo may reach. */
static int64_t unknowns_beyond(const grid_axis *a, ferry_side end, ferry_side other) {
  return end == FERRY_FIXED                              ? -1
         : end == FERRY_MIRRORED && other == FERRY_FIXED ? a->points - 2
                                                         : LONGEST_AXIS;
}

ferry_box unknowns_of(const ferry_grid *grid) {
  ferry_box box = {.high[2] = 1};
  for (int a = 0; a < 2; a++) {
    const grid_axis *axis = &grid->decomposition.axes[a];
    box.low[a] = -unknowns_beyond(axis, axis->low, axis->high);
    box.high[a] = axis->points + unknowns_beyond(axis, axis->high, axis->low);
  }
  return box_from(box, grid->subdomain.low);
}

/* The sweeps use no positions, and are symmetric, Jacobi's to the bit: a deep halo serves any kind
 * of side. So the kernels are shown the middle of a larger grid. */
ferry_task sweeps_of(const level_fields *f, int count) {
  const int64_t far = 1 << 20;
  ferry_box subdomain = f->grid->subdomain;
  return (ferry_task){
      .from = {f->x, f->b},
      .to = {f->spare, f->b},
      .levels = count,
      .movable = unknowns_of(f->grid),
      .stride = {1, f->op.stride_y},
      .first = {far, far},
      .size = {2 * far + box_size(subdomain, 0), 2 * far + box_size(subdomain, 1), 1}};
}

void swap_x(level_fields *f) {
  void *newer = f->spare;
  f->spare = f->x;
  f->x = newer;
}
