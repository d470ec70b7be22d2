/* The mean of each closed region: of the source, which must be 0; of u, which is kept; and of an
 * iteration's residual, where rounding would let it grow. */
#include "state.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
  const equation *equation;
  void *field;
  ferry_type type;
  bool by_rows; /* the weights are the sizes of the rows, times the volumes */
  double amount, scale;
  const int64_t *places;
  region_chunk *chunks;
} mean_task;

/* An amount of NaN leaves 0. Returns what is stored. */
INLINE double subtract_at(const mean_task *t, int64_t at, double amount) {
  double value = amount == amount ? value_at(t->field, t->type, at) - amount : 0;
  if (amount != 0)
    store_at(t->field, t->type, at, value);
  return t->type == FERRY_F32 ? (float)value : value;
}

INLINE void shift_run(const mean_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG(r) {
    equation_row point = row_at(&e, r);
    look_ahead(r, t->field, t->type, point.at, stride_along(&e, r));
    double value = point.is_unknown ? t->scale * subtract_at(t, point.at, t->amount) : 0;
    totals[0] += point.volume * value;
    totals[1] += value * value;
  }
}

DEFINE_KERNEL(shift_points, mean_task, shift_run, 2, 2)

enum { WEIGHT, SUM, SIZE, REGION_TOTALS };

INLINE void add_point(const mean_task *t, const equation *e, run r, double *totals) {
  equation_row point = row_at(e, r);
  double value = t->scale * value_at(t->field, t->type, point.at);
  double weight = point.volume * (t->by_rows ? size_of_row(e, &point, r) : 1);
  totals[WEIGHT] += point.is_unknown ? weight : 0;
  totals[SUM] += point.is_unknown ? weight * value : 0;
  totals[SIZE] += point.is_unknown ? weight * fabs(value) : 0;
}

INLINE void sum_run(const mean_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG(r) {
    look_ahead(r, t->field, t->type, offset_of(&e, r), stride_along(&e, r));
    add_point(t, &e, r, totals);
  }
}

DEFINE_KERNEL(sum_unknowns, mean_task, sum_run, REGION_TOTALS, REGION_TOTALS)

INLINE void subtract_run(const mean_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG(r) {
    int64_t at = offset_of(&e, r);
    look_ahead(r, t->field, t->type, at, stride_along(&e, r));
    if (is_unknown_at(&e, r, at))
      subtract_at(t, at, t->amount);
  }
  (void)totals;
}

DEFINE_KERNEL(subtract_from_unknowns, mean_task, subtract_run, 0, 0)

INLINE run point_at(const equation *e, int64_t at) {
  int64_t z = e->axes == 3 ? at / e->axis[2].stride : 0, rest = at - z * e->axis[2].stride;
  return (run){(int)(rest % e->axis[1].stride), (int)(rest / e->axis[1].stride), (int)z};
}

INLINE void sum_chunk(const mean_task *t, run r, double *totals) {
  const equation e = *t->equation;
  const region_chunk chunk = t->chunks[r.x];
  double sums[REGION_TOTALS] = {0};
  for (int64_t k = chunk.begin; k < chunk.begin + chunk.count; k++)
    add_point(t, &e, point_at(&e, t->places[k]), sums);
  t->chunks[r.x].sums = (region_sums){sums[WEIGHT], sums[SUM], sums[SIZE]};
  (void)totals;
}

DEFINE_KERNEL(sum_chunks, mean_task, sum_chunk, 0, 0)

INLINE void subtract_from_chunk(const mean_task *t, run r, double *totals) {
  const region_chunk chunk = t->chunks[r.x];
  for (int64_t k = chunk.begin; k < chunk.begin + chunk.count; k++)
    subtract_at(t, t->places[k], chunk.amount);
  (void)totals;
}

DEFINE_KERNEL(subtract_from_chunks, mean_task, subtract_from_chunk, 0, 0)

static mean_task task_for(const ferry_poisson *s, void *field) {
  return (mean_task){s->equation_on_device,
                     field,
                     s->options.type,
                     .scale = s->data.scale,
                     .places = s->regions.places,
                     .chunks = s->regions.chunks};
}

moments shift_unknowns(const ferry_poisson *s, void *field, double amount) {
  mean_task task = task_for(s, field);
  task.amount = amount / s->data.scale;
  double sums[2], volume = s->volume > 0 ? s->volume : 1;
  shift_points(&s->site, &task, tile_points(s, s->division->share), sums);
  ferry_job_combine(s->job, sums, 2, MPI_DOUBLE, MPI_SUM);
  return (moments){sums[0] / volume, sqrt(sums[1] / volume)};
}

static tiling tile_chunks(const ferry_poisson *s) {
  return tile(&s->site, (ferry_box){.high = {s->regions.chunk_count, 1, 1}}, 2, 1, 1);
}

static void subtract_amounts(const ferry_poisson *s, mean_task task) {
  const closed_regions *regions = &s->regions;
  if (!regions->places) {
    task.amount = regions->list->amount / task.scale;
    subtract_from_unknowns(&s->site, &task, tile_points(s, s->division->share), NULL);
    return;
  }
  for (region_chunk *chunk = task.chunks; chunk < task.chunks + regions->chunk_count; chunk++)
    chunk->amount = regions->list[chunk->region].amount / task.scale;
  subtract_from_chunks(&s->site, &task, tile_chunks(s), NULL);
}

static void sum_own_points(const ferry_poisson *s, mean_task task) {
  const closed_regions *regions = &s->regions;
  if (!regions->places) {
    double sums[REGION_TOTALS];
    sum_unknowns(&s->site, &task, tile_points(s, s->division->share), sums);
    regions->list->sums = (region_sums){sums[WEIGHT], sums[SUM], sums[SIZE]};
    return;
  }
  sum_chunks(&s->site, &task, tile_chunks(s), NULL);
  for (int64_t k = 0; k < regions->count; k++)
    regions->list[k].sums = (region_sums){0};
  for (const region_chunk *chunk = task.chunks; chunk < task.chunks + regions->chunk_count;
       chunk++) {
    region_sums *sums = &regions->list[chunk->region].sums;
    sums->weight += chunk->sums.weight;
    sums->sum += chunk->sums.sum;
    sums->size += chunk->sums.size;
  }
}

/* Gives each region its sums over all ranks, and its mean as the amount. */
static void find_means(const ferry_poisson *s, mean_task task) {
  const closed_regions *regions = &s->regions;
  closed_region *list = regions->list;
  region_sums *shared = regions->shared_sums;
  sum_own_points(s, task);
  for (int64_t k = 0; k < regions->shared; k++)
    shared[k] = list[k].sums;
  ferry_job_combine(s->job, shared, 3 * (int)regions->shared, MPI_DOUBLE, MPI_SUM);
  for (int64_t k = 0; k < regions->count; k++) {
    list[k].sums = k < regions->shared ? shared[k] : list[k].sums;
    list[k].amount = list[k].sums.weight > 0 ? list[k].sums.sum / list[k].sums.weight : 0;
  }
}

void keep_means_of_guess(ferry_poisson *s, bool has_guess) {
  closed_regions *regions = &s->regions;
  bool keeps = has_guess && regions->places;
  double overall = keeps && s->singular ? shift_unknowns(s, s->fine.u, 0).mean : 0;
  if (keeps)
    find_means(s, task_for(s, s->fine.u));
  for (int64_t k = 0; k < regions->count; k++)
    regions->list[k].kept_mean = keeps ? regions->list[k].amount - overall : 0;
}

void centre(const ferry_poisson *s) {
  if (!s->regions.exist)
    return;
  mean_task task = task_for(s, s->fine.u);
  find_means(s, task);
  for (int64_t k = 0; k < s->regions.count; k++)
    s->regions.list[k].amount -= s->regions.list[k].kept_mean;
  subtract_amounts(s, task);
}

void centre_residual(const ferry_poisson *s, float *residual) {
  if (!s->regions.exist)
    return;
  mean_task task = task_for(s, residual);
  task.type = FERRY_F32;
  task.by_rows = true;
  task.scale = 1;
  find_means(s, task);
  subtract_amounts(s, task);
}

/* The norm of the residual that a region's sources leave, unless rounding explains it. */
static double imbalance_of(const ferry_poisson *s, const closed_region *r) {
  bool is_rounding = fabs(r->sums.sum) <= 8 * epsilon_of(s) * r->sums.size;
  return is_rounding ? 0 : fabs(r->sums.sum) / sqrt(r->sums.weight);
}

/* Every rank takes part, but only those that list the region have `r`. */
static unbalanced_region describe(const ferry_poisson *s, const closed_region *r,
                                  double net_source) {
  double first = -ferry_job_max(s->job, r ? -r->first : -INFINITY);
  return (unbalanced_region){.first = (int64_t)first,
                             .points = (int64_t)ferry_job_sum(s->job, r ? r->points : 0),
                             .source = ferry_job_max(s->job, r ? net_source : -INFINITY)};
}

/* Of several that are equally bad, the ranks agree on one: a shared one has the same place in every
 * list, and of the others the last rank's is taken. */
static unbalanced_region find_worst_region(const ferry_poisson *s) {
  const closed_regions *regions = &s->regions;
  const closed_region *worst = NULL;
  double most = 0, squares = 0, rank = ferry_job_rank(s->job);
  for (int64_t k = 0; k < regions->count; k++) {
    double imbalance = imbalance_of(s, &regions->list[k]);
    worst = imbalance > most ? &regions->list[k] : worst;
    most = fmax(most, imbalance);
    squares += k >= regions->shared || rank == 0 ? imbalance * imbalance : 0;
  }
  if ((squares = ferry_job_sum(s->job, squares)) == 0)
    return (unbalanced_region){0};
  worst = ferry_job_max(s->job, most) == most ? worst : NULL;
  double owner = !worst ? -1 : worst < regions->list + regions->shared ? INFINITY : rank;
  worst = ferry_job_max(s->job, owner) == owner ? worst : NULL;
  unbalanced_region found = describe(s, worst, worst ? worst->sums.sum / s->data.scale : 0);
  found.residual = sqrt(squares);
  return found;
}

unbalanced_region balance_regions(const ferry_poisson *s) {
  if (!s->regions.exist)
    return (unbalanced_region){0};
  mean_task task = task_for(s, s->fine.b);
  find_means(s, task);
  unbalanced_region worst = find_worst_region(s);
  subtract_amounts(s, task);
  return worst;
}

void look_for_imbalance(ferry_poisson *s) {
  const unbalanced_region *worst = &s->data.unbalanced;
  double reference = hypot(s->result.reference, worst->residual);
  if (worst->residual <= fmax(s->tolerance / 2, epsilon_of(s)) * reference)
    return;
  const int64_t *size = s->options.size;
  char plane[32] = "";
  if (s->axes == 3)
    snprintf(plane, sizeof plane, "plane %" PRId64 ", ", worst->first / size[0] / size[1]);
  snprintf(s->result.remark, sizeof s->result.remark,
           "there is no solution: holes cut off a region of %" PRId64 " points, from %srow %" PRId64
           ", column %" PRId64 " on, whose sources do not balance. They add up to %.3g.",
           worst->points, plane, worst->first / size[0] % size[1], worst->first % size[0],
           as_flow(s, worst->source));
  s->result.ending = FERRY_POISSON_NO_SOLUTION;
  s->result.converged = false;
  s->result.residual = hypot(s->result.residual * s->result.reference, worst->residual) / reference;
}
