/* Sums of fields, point by point. */
#include "operator.h"

typedef struct {
  void *to;
  multiple first, second;
  int64_t stride_y, stride_z;
  int width;
  ferry_type type; /* of `to` */
  double unit;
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
    floats *to = (floats *)((float *)t->to + at), sum = t->first.factor + (floats){0};
    if (t->first.values)
      sum = *to + sum * load(t->first.values + at);
    *to = where(lanes_below(r.x, t->width), sum);
  }
  (void)totals;
}

DEFINE_KERNEL(combine, sum_task, combine_run, 0, 0)

void combine_vectors(const launch_site *site, const ferry_grid *grid, float *to, multiple term) {
  launch(combine, site, grid, (sum_task){.to = to, .first = term}, LANES);
}

typedef float two_f32 __attribute__((vector_size(2 * sizeof(float)), may_alias));
typedef double two_f64 __attribute__((vector_size(2 * sizeof(double)), may_alias));

INLINE two_f64 widened(const float *values) {
  return __builtin_convertvector(*(const two_f32 *)values, two_f64);
}

/* Two points to a thread make whole vectors of f64. */
INLINE void step_run(const sum_task *t, run r, double *totals) {
  ALONG(r) {
    int64_t at = r.x + r.y * t->stride_y + r.z * t->stride_z;
    two_f64 step = (double)t->first.factor * widened(t->first.values + at);
    if (t->second.values)
      step += (double)t->second.factor * widened(t->second.values + at);
    step = (two_f64){t->unit * step[0], r.x + 1 < t->width ? t->unit * step[1] : 0};
    if (t->type == FERRY_F64)
      *(two_f64 *)((double *)t->to + at) += step;
    else
      *(two_f32 *)((float *)t->to + at) =
          __builtin_convertvector(widened((float *)t->to + at) + step, two_f32);
  }
  (void)totals;
}

DEFINE_KERNEL(step, sum_task, step_run, 0, 0)

void step_along(const launch_site *site, const ferry_grid *grid, void *u, ferry_type type,
                double unit, multiple first, multiple second) {
  sum_task task = {.to = u, .first = first, .second = second, .type = type, .unit = unit};
  launch(step, site, grid, task, 2);
}
