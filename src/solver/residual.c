/* It shares no kernel with the iteration, and so checks all of them. */
#include "state.h"

typedef struct {
  const equation *equation;
  const void *u, *b;
  float *scaled;
  double scale, offset;
  ferry_type type;
  void *whole; /* a field for the residual in that type */
} residual_task;

enum { RESIDUALS, WEIGHTED, TERMS, VALUES, SQUARES, NORM_TOTALS };

/* What fixed neighbours give a point, if all unknowns are `constant`. */
INLINE double from_fixed(const equation *e, const equation_row *point, const void *u, run r,
                         double constant) {
  const int index[AXES] = {r.x, r.y, r.z};
  double sum = 0;
  UNROLLED (int a = 0; a < AXES; a++)
    UNROLLED (int way = -1; way <= 1; way += 2) {
      int64_t at = point->at + way * e->axis[a].stride;
      bool is_fixed = e->stored ? signbit(value_at(e->stored, e->type, at))
                                : !is_unknown_along(&e->axis[a], index[a] + way);
      double link = way < 0 ? point->low[a] : point->high[a];
      sum += is_fixed ? link * (value_at(u, e->type, at) - constant) : 0;
    }
  return sum;
}

INLINE void measure_point(const residual_task *t, const equation *e, equation_row point,
                          double size, bool is_zero, double *totals) {
  double b = value_at(t->b, e->type, point.at);
  double u = is_zero ? 0 : value_at(t->u, e->type, point.at);
  double residual = t->scale * (is_zero ? b : b - outflow(e, &point, t->u, u));
  residual = point.is_unknown ? residual : 0;
  if (t->scaled)
    t->scaled[point.at] = (float)residual * (size > 1e-35 ? 1 / (float)size : 0);
  u = point.is_unknown ? t->scale * (u - t->offset) : 0;
  totals[RESIDUALS] += residual * residual;
  totals[WEIGHTED] += point.volume * (residual * residual);
  totals[TERMS] += (size * u) * (size * u);
  totals[VALUES] += u;
  totals[SQUARES] += u * u;
}

typedef enum { UNIFORM, STRETCHED, STORED } row_kind;

/* Unless they are stored, the points between the first and last layers share one row, but for their
 * stretch along the run. */
INLINE void typed_run(const residual_task *t, ferry_type type, row_kind kind, bool is_zero, run r,
                      double *totals) {
  while (r.count > 0) {
    if (FERRY_ON_GPU) /* or else all of the equation would wait in registers */
      __asm__ volatile("" ::: "memory");
    equation e = *t->equation;
    e.type = type;
    e.stored = kind == STORED ? e.stored : NULL;
    e.is_stretched = kind == STRETCHED;
    const equation_axis layers = t->equation->axis[r.up ? 1 : 2];
    e.axis[1].metric = r.up ? NULL : e.axis[1].metric;
    e.axis[2].metric = NULL;
    int64_t up = layers.stride;
    run alike =
        take_alike(&r, kind == STORED ? INT32_MAX : layers.first_unknown, layers.last_unknown);
    if (can_skip(&e, alike)) {
      if (t->scaled)
        t->scaled[offset_of(&e, alike)] = 0;
      continue;
    }
    equation_row shared = row_at(&e, alike);
    double size = size_of_row(&e, &shared, alike);
#pragma GCC unroll 1
    for (; alike.count > 0; NEXT_STEP(alike), shared.at += up) {
      run rest = {.count = alike.count + r.count, .up = r.up};
      if (!is_zero)
        look_ahead(rest, t->u, type, shared.at + up, up);
      look_ahead(rest, t->b, type, shared.at, up);
      look_ahead_of_row(&e, rest, shared.at);
      equation_row point = shared;
      if (kind == STRETCHED) {
        if (r.up)
          stretch_row(&layers, 1, alike.y, &point);
        else
          stretch_row(&layers, 2, alike.z, &point);
        size = size_of_row(&e, &point, alike);
      }
      measure_point(t, &e, point, size, is_zero, totals);
    }
  }
}

/* With the kind and the type constants, a point's loads are all under way at once. */
#define DEFINE_MEASURE(name, kind)                                                                 \
  INLINE void name##_run(const residual_task *t, run r, double *totals) {                          \
    if (t->type == FERRY_F32)                                                                      \
      typed_run(t, FERRY_F32, kind, false, r, totals);                                             \
    else                                                                                           \
      typed_run(t, FERRY_F64, kind, false, r, totals);                                             \
  }                                                                                                \
  DEFINE_KERNEL(name, residual_task, name##_run, "+++++")

DEFINE_MEASURE(measure_uniform, UNIFORM)
DEFINE_MEASURE(measure_stretched, STRETCHED)
DEFINE_MEASURE(measure_stored, STORED)

INLINE row_kind kind_of(const equation *e) {
  return e->stored ? STORED : e->is_stretched ? STRETCHED : UNIFORM;
}

/* u is 0 everywhere, at fixed points too. Stretched rows take more registers, so they go apart. */
INLINE void source_run(const residual_task *t, run r, double *totals) {
  if (kind_of(t->equation) == STRETCHED)
    typed_run(t, t->type, STRETCHED, true, r, totals);
  else
    typed_run(t, t->type, t->equation->stored ? STORED : UNIFORM, true, r, totals);
}

/* The same, if only the norms are wanted. */
INLINE void source_norms_run(const residual_task *t, run r, double *totals) {
  const equation e = *t->equation;
  const section cells = section_of(&e, r);
  while (r.count > 0) {
    const batch b = batch_of_field(&e, r, t->b, t->type);
    unsigned unknowns = unknowns_of_batch(&e, r);
    ALONG_BATCH(r, k) {
      double residual = unknowns >> k & 1 ? t->scale * b.values[k] : 0;
      totals[RESIDUALS] += residual * residual;
      totals[WEIGHTED] += cell_at(&cells, r).volume * (residual * residual);
    }
  }
}

INLINE void store_run(const residual_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    equation_row point = row_at(&e, r);
    look_ahead(r, t->u, e.type, point.at + stride_along(&e, r), stride_along(&e, r));
    look_ahead(r, t->b, e.type, point.at, stride_along(&e, r));
    double u = value_at(t->u, e.type, point.at), b = value_at(t->b, e.type, point.at);
    store_at(t->whole, e.type, point.at,
             point.is_unknown ? t->scale * (b - outflow(&e, &point, t->u, u)) : 0);
  }
  (void)totals;
}

enum { OF_ZEROS, OF_OFFSET, OF_SOURCE, TWICE_ENERGY, ENERGY_TERMS, RIVAL_TOTALS };

INLINE void rivals_run(const residual_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    equation_row point = row_at(&e, r);
    look_ahead(r, t->u, e.type, point.at + stride_along(&e, r), stride_along(&e, r));
    look_ahead(r, t->b, e.type, point.at, stride_along(&e, r));
    if (!point.is_unknown)
      continue;
    double b = value_at(t->b, e.type, point.at), u = value_at(t->u, e.type, point.at);
    double of_zeros = t->scale * (b + from_fixed(&e, &point, t->u, r, 0));
    double of_offset = t->scale * (b + from_fixed(&e, &point, t->u, r, t->offset));
    double residual = t->scale * (b - outflow(&e, &point, t->u, u));
    double term = point.volume * t->scale * u * (of_zeros + residual);
    totals[OF_ZEROS] += of_zeros * of_zeros;
    totals[OF_OFFSET] += of_offset * of_offset;
    totals[OF_SOURCE] += (t->scale * b) * (t->scale * b);
    totals[TWICE_ENERGY] -= term;
    totals[ENERGY_TERMS] += fabs(term);
  }
}

DEFINE_KERNEL(store_points, residual_task, store_run, "")
DEFINE_KERNEL(measure_source, residual_task, source_run, "+++++")
DEFINE_KERNEL(sum_source, residual_task, source_norms_run, "++")
DEFINE_KERNEL(sum_rivals, residual_task, rivals_run, "+++++")

static residual_task task_for(const ferry_poisson *s, double offset, float *scaled) {
  return (residual_task){s->equation_on_device, s->fine.u, s->fine.b,      scaled,
                         s->data.scale,         offset,    s->options.type};
}

norms measure_residual(ferry_poisson *s, double offset, float *scaled) {
  residual_task task = task_for(s, offset, scaled);
  double sums[NORM_TOTALS] = {0};
  row_kind kind = kind_of(&s->equation);
  walk w = over_level(s, s->domain, 1, 32, kind == STORED ? 1 : 8); /* runs share a row */
  bool is_zero = s->data.u_is_zero && s->result.iterations == 0;
  (is_zero             ? (scaled ? measure_source : sum_source)
   : kind == STORED    ? measure_stored
   : kind == STRETCHED ? measure_stretched
                       : measure_uniform)(w, &task, sums);
  double mean = sums[VALUES] / fmax(s->facts.unknowns, 1);
  return (norms){.residual = sqrt(sums[RESIDUALS]),
                 .weighted_residual = sqrt(sums[WEIGHTED]),
                 .rounding = 4 * epsilon_of(s) * sqrt(sums[TERMS]),
                 .size = sqrt(sums[SQUARES]),
                 .variation = sqrt(fmax(sums[SQUARES] - mean * sums[VALUES], 0))};
}

void store_residual(ferry_poisson *s, void *field, double factor) {
  residual_task task = task_for(s, 0, NULL);
  task.scale = factor;
  task.whole = field;
  store_points(over_subdomain(s), &task, NULL);
}

rivals measure_rivals(ferry_poisson *s) {
  residual_task task = task_for(s, s->data.edge_mean, NULL);
  double sums[RIVAL_TOTALS];
  sum_rivals(over_subdomain(s), &task, sums);
  return (rivals){.energy = sums[TWICE_ENERGY] / 2,
                  .rounding = 64 * epsilon_of(s) * sums[ENERGY_TERMS],
                  .residual_of_zeros = sqrt(sums[OF_ZEROS]),
                  .residual_at_edge_mean = sqrt(sums[OF_OFFSET]),
                  .source = sqrt(sums[OF_SOURCE])};
}
