/* The mean of each closed region: of the source, which must be 0; of u, which is kept; and of an
 * iteration's residual, where rounding would let it grow. */
#include "state.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
  const equation *equation;
  void *field;
  ferry_type type;
  bool by_rows;   /* the weights are the sizes of the rows, times the volumes */
  bool is_source; /* so its values are times the stretch */
  double amount, scale;
  region_tables tables;
} mean_task;

INLINE void set_run(const mean_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r)
    if (is_unknown_at(&e, r, offset_of(&e, r)))
      store_at(t->field, t->type, offset_of(&e, r), t->amount);
  (void)totals;
}

DEFINE_KERNEL(set_points, mean_task, set_run, "")

INLINE void shift_run(const mean_task *t, run r, double *totals) {
  const equation e = *t->equation;
  const section cells = section_of(&e, r);
  while (r.count > 0) {
    const batch field = batch_of_field(&e, r, t->field, t->type);
    unsigned unknowns = unknowns_of_batch(&e, r);
    ALONG_BATCH(r, k) {
      cell_weights c = cell_at(&cells, r);
      double value = field.values[k] - t->amount * (t->is_source ? c.stretch : 1);
      if (unknowns >> k & 1 && t->amount != 0)
        store_at(t->field, t->type, offset_of(&e, r), value);
      value = t->type == FERRY_F32 ? (float)value : value;
      value = unknowns >> k & 1 ? t->scale * value : 0;
      double stretched = t->is_source ? value : value * c.stretch;
      totals[0] += c.volume * stretched;
      totals[1] += stretched * (stretched * c.inverse_stretch);
    }
  }
}

DEFINE_KERNEL(shift_points, mean_task, shift_run, "++")

enum { WEIGHT, SUM, SIZE, REGION_TOTALS };

INLINE void add_value(const mean_task *t, cell_weights c, double value, double *totals) {
  double term = c.volume * (t->is_source ? 1 : c.stretch) * (t->scale * value);
  totals[WEIGHT] += c.volume * c.stretch;
  totals[SUM] += term;
  totals[SIZE] += fabs(term);
}

INLINE void add_point(const mean_task *t, const equation *e, run r, double *totals) {
  equation_row point = row_at(e, r);
  cell_weights c = {point.volume,
                    t->by_rows ? size_of_row(e, &point, r) : stretch_at(e, r, NO_AXIS)};
  double value = value_at(t->field, t->type, point.at);
  if (point.is_unknown)
    add_value(t, c, value, totals);
}

INLINE void sum_rows_of_run(const mean_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    look_ahead(r, t->field, t->type, offset_of(&e, r), stride_along(&e, r));
    add_point(t, &e, r, totals);
  }
}

INLINE void sum_run(const mean_task *t, run r, double *totals) {
  const equation e = *t->equation;
  const section cells = section_of(&e, r);
  while (r.count > 0) {
    const batch field = batch_of_field(&e, r, t->field, t->type);
    unsigned unknowns = unknowns_of_batch(&e, r);
    ALONG_BATCH(r, k)
    if (unknowns >> k & 1)
      add_value(t, cell_at(&cells, r), field.values[k], totals);
  }
}

DEFINE_KERNEL(sum_by_rows, mean_task, sum_rows_of_run, "+++")
DEFINE_KERNEL(sum_unknowns, mean_task, sum_run, "+++")

INLINE void subtract_run(const mean_task *t, run r, double *totals) {
  const equation e = *t->equation;
  double amount = t->tables.amounts[0];
  if (amount == 0)
    return;
  ALONG (r) {
    int64_t at = offset_of(&e, r);
    look_ahead(r, t->field, t->type, at, stride_along(&e, r));
    if (is_unknown_at(&e, r, at))
      store_at(t->field, t->type, at,
               value_at(t->field, t->type, at) -
                   amount * (t->is_source ? stretch_at(&e, r, NO_AXIS) : 1));
  }
  (void)totals;
}

DEFINE_KERNEL(subtract_from_unknowns, mean_task, subtract_run, "")

INLINE void sum_chunk(const mean_task *t, run r, double *totals) {
  const equation e = *t->equation;
  const region_chunk chunk = t->tables.chunks[r.x];
  double sums[REGION_TOTALS] = {0};
  for (int64_t k = chunk.begin; k < chunk.begin + chunk.count; k++)
    add_point(t, &e, point_at(&e, t->tables.places[k]), sums);
  t->tables.chunk_sums[r.x] = (region_sums){sums[WEIGHT], sums[SUM], sums[SIZE]};
  (void)totals;
}

DEFINE_KERNEL(sum_chunks, mean_task, sum_chunk, "")

INLINE void subtract_from_chunk(const mean_task *t, run r, double *totals) {
  const region_chunk chunk = t->tables.chunks[r.x];
  const equation e = *t->equation;
  for (int64_t k = chunk.begin; k < chunk.begin + chunk.count; k++) {
    int64_t at = t->tables.places[k];
    double stretch = t->is_source && e.is_stretched ? stretch_at(&e, point_at(&e, at), NO_AXIS) : 1;
    store_at(t->field, t->type, at,
             value_at(t->field, t->type, at) - stretch * t->tables.amounts[chunk.region]);
  }
  (void)totals;
}

DEFINE_KERNEL(subtract_from_chunks, mean_task, subtract_from_chunk, "")

typedef struct {
  region_tables tables;
  int64_t count;
  double scale;
  bool keeps_means;
} region_task;

INLINE void sum_regions(const region_task *t) {
  const region_tables *r = &t->tables;
  FERRY_FOR_BLOCKS (region, t->count) {
    region_sums own = {0};
    const region_sums *chunks = r->chunk_sums + r->first_chunks[region];
    FERRY_FOR_THREADS (k, r->first_chunks[region + 1] - r->first_chunks[region])
      own = (region_sums){own.weight + chunks[k].weight, own.sum + chunks[k].sum,
                          own.size + chunks[k].size};
    own.weight = ferry_block_total('+', own.weight);
    own.sum = ferry_block_total('+', own.sum);
    own.size = ferry_block_total('+', own.size);
    if (ferry_this_thread().index == 0)
      r->sums[region] = own;
  }
}

FERRY_KERNEL(region_summer, region_task, sum_regions)

INLINE double mean_of(region_sums sums) {
  return sums.weight > 0 ? sums.sum / sums.weight : 0;
}

INLINE void find_amounts(const region_task *t) {
  const region_tables *r = &t->tables;
  FERRY_FOR_EACH (k, t->count)
    r->amounts[k] = (mean_of(r->sums[k]) - (t->keeps_means ? r->kept_means[k] : 0)) / t->scale;
}

FERRY_KERNEL(amount_finder, region_task, find_amounts)

static mean_task task_for(const ferry_poisson *s, void *field) {
  return (mean_task){s->equation_on_device,  field,
                     s->options.type,        .is_source = field == s->fine.b,
                     .scale = s->data.scale, .tables = s->regions.tables};
}

moments shift_unknowns(ferry_poisson *s, void *field, double amount) {
  mean_task task = task_for(s, field);
  task.amount = amount / s->data.scale;
  double sums[2], volume = s->volume > 0 ? s->volume : 1;
  shift_points(over_subdomain(s), &task, sums);
  return (moments){sums[0] / volume, sqrt(sums[1] / volume)};
}

void set_unknowns(ferry_poisson *s, void *field, double value) {
  mean_task task = task_for(s, field);
  task.amount = value;
  set_points(over_subdomain(s), &task, NULL);
}

static walk over_chunks(ferry_poisson *s) {
  walk w = over_subdomain(s);
  w.box = (ferry_box){.high = {s->regions.chunk_count, 1, 1}};
  return w;
}

static void fetch_sums(const ferry_poisson *s, int64_t count) {
  const closed_regions *r = &s->regions;
  ferry_queue_fetch(s->queue, r->sums, r->tables.sums, count * (int64_t)sizeof *r->sums, NULL);
}

/* Gives each region its sums over all ranks, on the device. Only other ranks make the host wait. */
static void combine_sums(ferry_poisson *s) {
  const closed_regions *r = &s->regions;
  if (r->are_listed)
    ferry_queue_launch(s->queue, region_summer,
                       ferry_device_teams(s->queue->device, r->count, TEAM),
                       &(region_task){r->tables, r->count}, sizeof(region_task));
  if (ferry_job_ranks(s->job) > 1 && r->shared) {
    fetch_sums(s, r->shared);
    ferry_job_combine(s->job, r->sums, REGION_TOTALS * (int)r->shared, MPI_DOUBLE, MPI_SUM);
    ferry_queue_put(s->queue, r->tables.sums, r->sums, r->shared * (int64_t)sizeof *r->sums, NULL);
  }
}

static void find_sums(ferry_poisson *s, mean_task task) {
  if (s->regions.are_listed)
    sum_chunks(over_chunks(s), &task, NULL);
  else
    (task.by_rows ? sum_by_rows : sum_unknowns)(queued(over_subdomain(s)), &task,
                                                (double *)s->regions.tables.sums);
  combine_sums(s);
}

static void queue_amounts(ferry_poisson *s, double scale, bool keeps_means) {
  const closed_regions *r = &s->regions;
  ferry_queue_launch(s->queue, amount_finder,
                     ferry_loop_teams(s->queue->device, r->count, r->count),
                     &(region_task){r->tables, r->count, scale, keeps_means}, sizeof(region_task));
}

void turn_sums_into_means(ferry_poisson *s) {
  combine_sums(s);
  queue_amounts(s, 1, false);
}

static void remove_means(ferry_poisson *s, mean_task task, bool keeps_means) {
  const closed_regions *r = &s->regions;
  if (!r->exist)
    return;
  find_sums(s, task);
  queue_amounts(s, task.scale, keeps_means);
  if (r->are_listed)
    subtract_from_chunks(over_chunks(s), &task, NULL);
  else
    subtract_from_unknowns(over_subdomain(s), &task, NULL);
}

void keep_means_of_guess(ferry_poisson *s, bool has_guess) {
  closed_regions *r = &s->regions;
  if (!(r->keep_means = has_guess && r->are_listed))
    return;
  double overall = s->singular ? shift_unknowns(s, s->fine.u, 0).mean : 0;
  find_sums(s, task_for(s, s->fine.u));
  fetch_sums(s, r->count);
  double *means = (double *)r->sums; /* each overwrites only sums that have been read */
  for (int64_t k = 0; k < r->count; k++)
    means[k] = mean_of(r->sums[k]) - overall;
  ferry_queue_put(s->queue, r->tables.kept_means, means, r->count * (int64_t)sizeof *means, NULL);
}

void centre(ferry_poisson *s) {
  remove_means(s, task_for(s, s->fine.u), s->regions.keep_means);
}

void centre_residual(ferry_poisson *s, float *residual) {
  mean_task task = task_for(s, residual);
  task.type = FERRY_F32;
  task.by_rows = true;
  task.scale = 1;
  remove_means(s, task, false);
}

/* The norm of the residual that a region's sources leave, unless rounding explains it. */
static double imbalance_of(const ferry_poisson *s, region_sums sums) {
  bool is_rounding = fabs(sums.sum) <= 8 * epsilon_of(s) * sums.size;
  return is_rounding ? 0 : fabs(sums.sum) / sqrt(sums.weight);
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
    double imbalance = imbalance_of(s, regions->sums[k]);
    worst = imbalance > most ? &regions->list[k] : worst;
    most = fmax(most, imbalance);
    squares += k >= regions->shared || rank == 0 ? imbalance * imbalance : 0;
  }
  if ((squares = ferry_job_sum(s->job, squares)) == 0)
    return (unbalanced_region){0};
  worst = ferry_job_max(s->job, most) == most ? worst : NULL;
  double owner = !worst ? -1 : worst < regions->list + regions->shared ? INFINITY : rank;
  worst = ferry_job_max(s->job, owner) == owner ? worst : NULL;
  unbalanced_region found =
      describe(s, worst, worst ? regions->sums[worst - regions->list].sum / s->data.scale : 0);
  found.residual = sqrt(squares);
  return found;
}

unbalanced_region balance_regions(ferry_poisson *s) {
  if (!s->regions.exist)
    return (unbalanced_region){0};
  remove_means(s, task_for(s, s->fine.b), false);
  fetch_sums(s, s->regions.count);
  return find_worst_region(s);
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
           "there is no solution: inactive cells cut off a region of %" PRId64
           " points, from %srow %" PRId64 ", column %" PRId64
           " on, whose sources do not balance. They add up to %.3g.",
           worst->points, plane, worst->first / size[0] % size[1], worst->first % size[0],
           as_flow(s, worst->source));
  s->result.ending = FERRY_POISSON_NO_SOLUTION;
  s->result.converged = false;
  s->result.residual = hypot(s->result.residual * s->result.reference, worst->residual) / reference;
}
