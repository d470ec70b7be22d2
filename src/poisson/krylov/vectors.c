/* Sums of fields, point by point. */
#include "operator.h"

typedef struct {
  void *to;
  const float *from;
  int64_t stride_y, stride_z;
  int width;
  ferry_type type; /* of `to` */
  double factor;
} sum_task;

static void launch(void (*kernel)(const launch_site *, const sum_task *, tiling, double *),
                   const launch_site *site, const ferry_grid *grid, sum_task task, int vector) {
  if (!grid->part_count)
    return;
  task.stride_y = grid->parts[0].stride[1];
  task.stride_z = grid->parts[0].stride[2];
  task.width = (int)box_size(grid->share, 0);
  int length = site->device->kind == FERRY_GPU ? 2 : 1;
  kernel(site, &task, tile(site, own_box(grid), grid->axes, vector, length), NULL);
}

INLINE void combine_run(const sum_task *t, run r, double *totals) {
  ALONG(r) {
    int64_t at = r.x + r.y * t->stride_y + r.z * t->stride_z;
    floats *to = (floats *)((float *)t->to + at), sum = (float)t->factor + (floats){0};
    if (t->from)
      sum = load(t->from + at) + sum * *to;
    *to = where(lanes_below(r.x, t->width), sum);
  }
  (void)totals;
}

DEFINE_KERNEL(combine, sum_task, combine_run, 0, 0)

void combine_vectors(const launch_site *site, const ferry_grid *grid, float *to, const float *from,
                     float factor) {
  launch(combine, site, grid, (sum_task){.to = to, .from = from, .factor = factor}, LANES);
}

/* Two points to a thread make whole vectors of f64. One beyond the share changes only a halo. */
INLINE void step_run(const sum_task *t, run r, double *totals) {
  typedef float two_f32 __attribute__((vector_size(2 * sizeof(float)), may_alias));
  typedef double two_f64 __attribute__((vector_size(2 * sizeof(double)), may_alias));
  ALONG(r) {
    int64_t at = (r.x + r.y * t->stride_y + r.z * t->stride_z) / 2;
    two_f32 direction = ((const two_f32 *)t->from)[at], *single = (two_f32 *)t->to + at;
    if (t->type == FERRY_F64)
      ((two_f64 *)t->to)[at] += t->factor * __builtin_convertvector(direction, two_f64);
    else
      *single = __builtin_convertvector(__builtin_convertvector(*single, two_f64) +
                                            t->factor * __builtin_convertvector(direction, two_f64),
                                        two_f32);
  }
  (void)totals;
}

DEFINE_KERNEL(step, sum_task, step_run, 0, 0)

void step_along(const launch_site *site, const ferry_grid *grid, void *u, ferry_type type,
                const float *direction, double length) {
  double finite = fmin(length, DBL_MAX); /* the zeros beyond a side must outlast an overflow */
  launch(step, site, grid, (sum_task){.to = u, .from = direction, .type = type, .factor = finite},
         2);
}
