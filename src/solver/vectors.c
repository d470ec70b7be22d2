/* Sums of fields, point by point. */
#include "operator.h"

typedef struct {
  void *to;
  const float *factor, *values;
  multiple further;
  int64_t stride_y, stride_z;
  int width;
  ferry_type type; /* of `to` */
  double unit;
} sum_task;

static void launch(void (*kernel)(walk, const sum_task *, double *), ferry_poisson *s,
                   const level_fields *f, sum_task task, int vector) {
  task.stride_y = f->op.stride_y;
  task.stride_z = f->op.stride_z;
  task.width = f->op.width;
  kernel(over_level(s, f->grid, vector, 2, 1), &task, NULL);
}

INLINE void combine_run(const sum_task *t, run r, double *totals) {
  float factor = t->values ? *t->factor : t->further.factor;
  ALONG (r) {
    int64_t at = r.x + r.y * t->stride_y + r.z * t->stride_z;
    floats *to = (floats *)((float *)t->to + at), sum = factor + (floats){0};
    if (t->values)
      sum = *to + sum * load(t->values + at);
    *to = where(lanes_below(r.x, t->width), sum);
  }
  (void)totals;
}

DEFINE_KERNEL(combine, sum_task, combine_run, "")

void fill_vector(ferry_poisson *s, const level_fields *f, float *to, float value) {
  launch(combine, s, f, (sum_task){to, .further.factor = value}, LANES);
}

void add_vector(ferry_poisson *s, const level_fields *f, float *to, const float *factor,
                const float *values) {
  launch(combine, s, f, (sum_task){to, factor, values}, LANES);
}

typedef float two_f32 __attribute__((vector_size(2 * sizeof(float)), may_alias));
typedef double two_f64 __attribute__((vector_size(2 * sizeof(double)), may_alias));

INLINE two_f64 widened(const float *values) {
  return __builtin_convertvector(*(const two_f32 *)values, two_f64);
}

/* Two points to a thread make whole vectors of f64. */
INLINE void step_run(const sum_task *t, run r, double *totals) {
  ALONG (r) {
    int64_t at = r.x + r.y * t->stride_y + r.z * t->stride_z;
    two_f64 step = (double)t->further.factor * widened(t->further.values + at);
    if (t->values)
      step += (double)*t->factor * widened(t->values + at);
    step = (two_f64){t->unit * step[0], r.x + 1 < t->width ? t->unit * step[1] : 0};
    if (t->type == FERRY_F64)
      *(two_f64 *)((double *)t->to + at) += step;
    else
      *(two_f32 *)((float *)t->to + at) =
          __builtin_convertvector(widened((float *)t->to + at) + step, two_f32);
  }
  (void)totals;
}

DEFINE_KERNEL(step, sum_task, step_run, "")

void step_along(ferry_poisson *s, const level_fields *f, const float *factor, const float *values,
                multiple further) {
  sum_task task = {
      s->fine.u, factor, values, further, .type = s->options.type, .unit = 1 / s->data.scale};
  launch(step, s, f, task, 2);
}
