/* It shares no kernel with the iteration, and so checks all of them. */
#include "state.h"

typedef struct {
  const equation *equation;
  const void *u, *b;
  float *s;
  double scale;
  ferry_type type;
} residual_task;

enum { RESIDUALS, TERMS, VALUES, SQUARES, NORM_TOTALS };

/* What fixed neighbours give a point, if all unknowns are 0. */
INLINE double from_fixed(const equation *e, const equation_row *point, const void *u, run r) {
  const int index[AXES] = {r.x, r.y, r.z};
  double sum = 0;
  UNROLLED(int a = 0; a < AXES; a++)
  UNROLLED(int way = -1; way <= 1; way += 2) {
    int64_t at = point->at + way * e->axis[a].stride;
    bool is_fixed = e->stored ? signbit(value_at(e->stored, e->type, at))
                              : !is_unknown_along(&e->axis[a], index[a] + way);
    sum += is_fixed ? (way < 0 ? point->low[a] : point->high[a]) * value_at(u, e->type, at) : 0;
  }
  return sum;
}

INLINE void measure_point(const residual_task *t, const equation *e, equation_row point,
                          double size, bool is_zero, double *totals) {
  double b = value_at(t->b, e->type, point.at);
  double u = is_zero ? 0 : value_at(t->u, e->type, point.at);
  double residual = t->scale * (is_zero ? b : b - outflow(e, &point, t->u, u));
  float inverse = size > 1e-35 ? 1 / (float)size : 0;
  t->s[point.at] = point.is_unknown ? (float)residual * inverse : 0;
  u = point.is_unknown ? t->scale * u : 0;
  totals[RESIDUALS] += point.is_unknown ? residual * residual : 0;
  totals[TERMS] += (size * u) * (size * u);
  totals[VALUES] += u;
  totals[SQUARES] += u * u;
}

/* With constant coefficients, the points between the first and last layers share one row. */
INLINE void typed_run(const residual_task *t, ferry_type type, bool is_stored, bool is_zero, run r,
                      double *totals) {
  equation e = *t->equation;
  e.type = type;
  e.stored = is_stored ? e.stored : NULL;
  const equation_axis *layers = &t->equation->axis[r.up ? 1 : 2];
  int64_t up = layers->stride;
  while (r.count > 0) {
    run alike = take_alike(&r, is_stored ? INT32_MAX : layers->first_unknown, layers->last_unknown);
    equation_row point = row_at(&e, alike);
    double size = size_of_row(&e, &point, alike);
#pragma GCC unroll 1
    for (; alike.count > 0; alike.count--, point.at += up) {
      run rest = {.count = alike.count + r.count, .up = r.up};
      if (!is_zero)
        look_ahead(rest, t->u, type, point.at + up, up);
      look_ahead(rest, t->b, type, point.at, up);
      look_ahead_of_row(&e, rest, point.at);
      measure_point(t, &e, point, size, is_zero, totals);
    }
  }
}

/* With the kind a constant, a point's loads are all under way at once. */
INLINE void uniform_run(const residual_task *t, run r, double *totals) {
  if (t->type == FERRY_F32)
    typed_run(t, FERRY_F32, false, false, r, totals);
  else
    typed_run(t, FERRY_F64, false, false, r, totals);
}

INLINE void stored_run(const residual_task *t, run r, double *totals) {
  if (t->type == FERRY_F32)
    typed_run(t, FERRY_F32, true, false, r, totals);
  else
    typed_run(t, FERRY_F64, true, false, r, totals);
}

/* u is 0 everywhere, at fixed points too. */
INLINE void source_run(const residual_task *t, run r, double *totals) {
  typed_run(t, t->type, t->equation->stored != NULL, true, r, totals);
}

enum { RESIDUALS_OF_ZEROS, TWICE_ENERGY, ENERGY_TERMS, ENERGY_TOTALS };

INLINE void energy_run(const residual_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG(r) {
    equation_row point = row_at(&e, r);
    if (!point.is_unknown)
      continue;
    double b = value_at(t->b, e.type, point.at), u = value_at(t->u, e.type, point.at);
    double of_zeros = t->scale * (b + from_fixed(&e, &point, t->u, r));
    double residual = t->scale * (b - outflow(&e, &point, t->u, u));
    double term = point.volume * t->scale * u * (of_zeros + residual);
    totals[RESIDUALS_OF_ZEROS] += of_zeros * of_zeros;
    totals[TWICE_ENERGY] -= term;
    totals[ENERGY_TERMS] += fabs(term);
  }
}

DEFINE_KERNEL(measure_uniform, residual_task, uniform_run, NORM_TOTALS, NORM_TOTALS)
DEFINE_KERNEL(measure_stored, residual_task, stored_run, NORM_TOTALS, NORM_TOTALS)
DEFINE_KERNEL(measure_source, residual_task, source_run, NORM_TOTALS, NORM_TOTALS)
DEFINE_KERNEL(sum_energy, residual_task, energy_run, ENERGY_TOTALS, ENERGY_TOTALS)

static residual_task task_for(const krylov_solver *k) {
  const ferry_poisson *s = k->solver;
  return (residual_task){.equation = s->equation_on_device,
                         .u = s->fine.u,
                         .b = s->fine.b,
                         .s = k->levels[0].own.spare,
                         .scale = s->data.scale,
                         .type = s->options.type};
}

norms measure_residual(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  residual_task task = task_for(k);
  exchange(s, s->fine.halos, task.type, s->fine.u, s->fine.u, error);
  double sums[NORM_TOTALS];
  bool is_zero = s->data.u_is_zero && s->result.iterations == 0;
  (is_zero ? measure_source
   : s->equation.stored
       ? measure_stored
       : measure_uniform)(&s->site, &task, tile_points(s, s->division->share), sums);
  add_over_ranks(s, sums, NORM_TOTALS);
  double mean = sums[VALUES] / fmax(s->facts.unknowns, 1);
  return (norms){.residual = sqrt(sums[RESIDUALS]),
                 .rounding = 4 * epsilon_of(s) * sqrt(sums[TERMS]),
                 .size = sqrt(sums[SQUARES]),
                 .variation = sqrt(fmax(sums[SQUARES] - mean * sums[VALUES], 0))};
}

energy_balance measure_energy(krylov_solver *k) {
  ferry_poisson *s = k->solver;
  residual_task task = task_for(k);
  double sums[ENERGY_TOTALS];
  sum_energy(&s->site, &task, tile_points(s, s->division->share), sums);
  add_over_ranks(s, sums, ENERGY_TOTALS);
  return (energy_balance){.energy = sums[TWICE_ENERGY] / 2,
                          .rounding = 64 * epsilon_of(s) * sums[ENERGY_TERMS],
                          .residual_of_zeros = sqrt(sums[RESIDUALS_OF_ZEROS])};
}
