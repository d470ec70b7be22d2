/* The vectors of conjugate gradients, on the nodes of the finest graph. The residual is that
 * level's right side, so only the measures of the true residual pass over inactive cells. */
#include "levels.h"

typedef struct {
  graph graph;
  const float *diagonal, *x;
  float *scaled, *product;
  float *out;
  const float *factor; /* on the device */
} vector_task;

static algebraic *owner_of(const gradients *k) {
  return k->solver->state;
}

static vector_task task_for(const gradients *k, const float *x, float *out,
                            const float *multiplier) {
  const graph_level *l = owner_of(k)->levels;
  return (vector_task){l->graph, l->diagonal, x, l->scaled, l->spare, out, multiplier};
}

/* Defines `static void name(k, task, totals)`, which queues the sums of body(&task, i, totals). */
#define DEFINE_NODE_SUMS(name, body, signs)                                                        \
  INLINE void name##_share(const vector_task *t, ferry_one_of block, double *totals) {             \
    FERRY_FOR_BLOCKS_SHARE (i, t->graph.count, block)                                              \
      body(t, (int)i, totals);                                                                     \
  }                                                                                                \
  FERRY_REDUCING_KERNEL(name##_kernel, vector_task, name##_share, (ferry_reduction){signs}, )      \
  static void name(const gradients *k, vector_task task, double *totals) {                         \
    ferry_queue *queue = k->solver->queue;                                                         \
    int64_t count = task.graph.count;                                                              \
    ferry_teams teams = ferry_loop_teams(queue->device, groups_of(count, 4), count);               \
    ferry_queue_reduce(queue, (ferry_reducing){name##_kernel, {signs}, teams, &task, sizeof task}, \
                       totals);                                                                    \
  }

INLINE double residual_at(const vector_task *t, int i) {
  return (double)t->scaled[i] * t->diagonal[i];
}

INLINE void keep_correction(const vector_task *t, int i, double *totals) {
  t->out[i] = t->x[i];
  totals[0] += t->x[i] * residual_at(t, i);
}

INLINE void add_energy(const vector_task *t, int i, double *totals) {
  float product = t->product[i] = row_product(&t->graph, t->x, i);
  totals[0] += (double)t->x[i] * product;
  totals[1] += (double)t->x[i] * t->x[i];
}

INLINE void advance_node(const vector_task *t, int i, double *totals) {
  if (t->factor)
    t->scaled[i] -= *t->factor * inverse_diagonal(t->diagonal[i]) * t->product[i];
  double residual = residual_at(t, i);
  totals[0] += residual * residual;
  totals[1] += residual * t->x[i];
}

INLINE void turn_node(const vector_task *t, int i) {
  t->out[i] += *t->factor * t->x[i];
}

DEFINE_NODE_SUMS(keep_corrections, keep_correction, "+")
DEFINE_NODE_SUMS(sum_energies, add_energy, "++")
DEFINE_NODE_SUMS(advance_nodes, advance_node, "++")
DEFINE_NODE_KERNEL(turn_nodes, vector_task, turn_node)

static void precondition(gradients *k, double *rho, ferry_error *error) {
  algebraic *h = owner_of(k);
  solve_level(h, h->levels);
  keep_corrections(k, task_for(k, h->levels->x, k->fine->x, NULL), rho);
  (void)error;
}

static void turn(gradients *k, const float *beta) {
  vector_task task = task_for(k, k->fine->x, k->direction, beta);
  turn_nodes(k->solver->queue, task.graph.count, &task);
}

static void find_energy(gradients *k, double *totals) {
  fill_ghosts(k->solver, owner_of(k)->levels, k->direction);
  sum_energies(k, task_for(k, k->direction, NULL, NULL), totals);
}

static void update_residual(gradients *k, const float *alpha, double *totals) {
  advance_nodes(k, task_for(k, k->direction, NULL, alpha), totals);
}

/* Between the nodes and the fields. */

typedef struct {
  const int *places;
  const float *row_sizes, *diagonal, *measured;
  float *scaled;
} residual_task;

INLINE void take_node(const residual_task *t, int i) {
  t->scaled[i] = t->measured[t->places[i]] * (t->row_sizes[i] * inverse_diagonal(t->diagonal[i]));
}

DEFINE_NODE_KERNEL(take_nodes, residual_task, take_node)

static void take_measured(gradients *k) {
  const algebraic *h = owner_of(k);
  const graph_level *l = h->levels;
  take_nodes(k->solver->queue, l->graph.count,
             &(residual_task){h->places, h->row_sizes, l->diagonal, k->fine->spare, l->scaled});
}

typedef struct {
  const int *places;
  void *u;
  const float *alpha, *direction;
  multiple further;
  double unit;
  ferry_type type;
} step_task;

INLINE void step_node(const step_task *t, int i) {
  double step = (double)t->further.factor * t->further.values[i] +
                (t->alpha ? (double)*t->alpha * t->direction[i] : 0);
  store_at(t->u, t->type, t->places[i], value_at(t->u, t->type, t->places[i]) + t->unit * step);
}

DEFINE_NODE_KERNEL(step_nodes, step_task, step_node)

static void step(gradients *k, const float *alpha, multiple further) {
  const ferry_poisson *s = k->solver;
  const algebraic *h = owner_of(k);
  step_nodes(s->queue, h->levels->graph.count,
             &(step_task){h->places, s->fine.u, alpha, k->direction, further, 1 / s->data.scale,
                          s->options.type});
}

/* The means of the closed regions. */

typedef struct {
  region_tables tables;
  const int *places;
  int *closed;
  const float *diagonal;
  float *scaled;
  int count;
} region_task;

/* Nodes are numbered in the order of their places. */
INLINE void number_chunk(const region_task *t, int number) {
  const region_chunk chunk = t->tables.chunks[number];
  for (int64_t k = chunk.begin; k < chunk.begin + chunk.count; k++) {
    int low = 0, high = t->count - 1;
    while (low < high) {
      int middle = low + (high - low) / 2;
      bool is_before = t->places[middle] < t->tables.places[k];
      low = is_before ? middle + 1 : low;
      high = is_before ? high : middle;
    }
    t->closed[k] = low;
  }
}

INLINE void sum_chunk(const region_task *t, int number) {
  const region_chunk chunk = t->tables.chunks[number];
  region_sums sums = {0};
  for (int64_t k = chunk.begin; k < chunk.begin + chunk.count; k++) {
    sums.weight += t->diagonal[t->closed[k]];
    sums.sum += (double)t->diagonal[t->closed[k]] * t->scaled[t->closed[k]];
  }
  t->tables.chunk_sums[number] = sums;
}

INLINE void centre_chunk(const region_task *t, int number) {
  const region_chunk chunk = t->tables.chunks[number];
  for (int64_t k = chunk.begin; k < chunk.begin + chunk.count; k++)
    t->scaled[t->closed[k]] = (float)(t->scaled[t->closed[k]] - t->tables.amounts[chunk.region]);
}

INLINE void add_node(const vector_task *t, int i, double *totals) {
  totals[0] += t->diagonal[i];
  totals[1] += residual_at(t, i);
}

INLINE void centre_node(const region_task *t, int i) {
  t->scaled[i] = (float)(t->scaled[i] - t->tables.amounts[0]);
}

DEFINE_NODE_KERNEL(number_chunks, region_task, number_chunk)
DEFINE_NODE_KERNEL(sum_node_chunks, region_task, sum_chunk)
DEFINE_NODE_KERNEL(centre_chunks, region_task, centre_chunk)
DEFINE_NODE_SUMS(sum_nodes, add_node, "+++")
DEFINE_NODE_KERNEL(centre_nodes, region_task, centre_node)

static region_task regions_of(const algebraic *h) {
  const graph_level *l = h->levels;
  return (region_task){
      solver_of(h)->regions.tables, h->places, h->closed, l->diagonal, l->scaled, l->graph.count};
}

void number_closed_points(algebraic *h) {
  const ferry_poisson *s = solver_of(h);
  region_task task = regions_of(h);
  number_chunks(s->queue, (int)s->regions.chunk_count, &task);
}

static void centre_on_nodes(gradients *k) {
  ferry_poisson *s = k->solver;
  const closed_regions *r = &s->regions;
  region_task task = regions_of(owner_of(k));
  if (r->are_listed) {
    sum_node_chunks(s->queue, (int)r->chunk_count, &task);
    turn_sums_into_means(s);
    centre_chunks(s->queue, (int)r->chunk_count, &task);
  } else if (r->exist) {
    sum_nodes(k, task_for(k, NULL, NULL, NULL), (double *)r->tables.sums);
    turn_sums_into_means(s);
    centre_nodes(s->queue, task.count, &task);
  }
}

const vector_space node_vectors = {.take_measured = take_measured,
                                   .centre = centre_on_nodes,
                                   .precondition = precondition,
                                   .turn = turn,
                                   .find_energy = find_energy,
                                   .update_residual = update_residual,
                                   .step = step};
