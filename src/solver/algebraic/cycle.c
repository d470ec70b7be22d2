/* A W-cycle whose two visits have Chebyshev's weights (the AMLI of Axelsson and Vassilevski, 1989).
 * It converges as a K-cycle does, but is linear and needs no sums, so the host never waits for it.
 *
 * Piecewise constants give corrections that are too small, so they are enlarged by half. The
 * visits' weights are for eigenvalues from 0.3 to 1.9, and bring any below 2.2 to at most 1.36.
 * Enlarged, that is below 2.2 again, so the cycle is positive definite at any depth. */
#include "levels.h"

static const float visit_weights[] = {0.6003F, 1.8716F}, enlargement = 1.5F;

/* Chebyshev's too, for eigenvalues of D^-1 A from 1/4 to 2. */
static const float sweep_weights[] = {0.5735F, 1.9753F};

/* out = of_x * x + of_scaled * scaled - weight * A x / D + plus, or with no weight the residual. */
typedef struct {
  graph graph;
  const float *diagonal, *scaled, *x, *plus;
  float *out;
  float of_x, of_scaled, weight;
  int lane_bits;
} sweep_task;

/* A small level has long rows, and too few to fill a GPU. So lanes of a warp share each. */
INLINE void sweep_nodes(const sweep_task *t) {
  int bits = FERRY_ON_WARPS && ferry_this_thread().count % 32 == 0 ? t->lane_bits : 0;
  int count = t->graph.count, lanes = 1 << bits;
  FERRY_FOR_EACH (item, bits ? rounded_up((int64_t)count << bits, 32) : count) {
    int i = (int)lesser(item >> bits, count - 1), lane = (int)item & (lanes - 1);
    float diagonal = t->diagonal[i], scaled = t->scaled[i], plus = t->plus ? t->plus[i] : 0;
    float product = part_of_row_product(&t->graph, t->x, i, lane, lanes);
    for (int distance = lanes / 2; distance > 0; distance /= 2)
      product += ferry_lane_f32(product, distance);
    if (item == (int64_t)i << bits)
      t->out[i] = t->weight == 0 ? diagonal * scaled - product
                                 : t->of_x * t->x[i] + t->of_scaled * scaled -
                                       t->weight * inverse_diagonal(diagonal) * product + plus;
  }
}

FERRY_KERNEL(node_sweeper, sweep_task, sweep_nodes)

typedef struct {
  const int *aggregates, *first_members, *members;
  const float *diagonal; /* the coarse one */
  float *fine, *coarse;
  double weight;
} transfer_task;

INLINE void restrict_node(const transfer_task *t, int c) {
  float sum = 0, diagonal = t->diagonal[c];
  for (int m = t->first_members[c], end = t->first_members[c + 1]; m < end; m += BATCH)
    UNROLLED (int k = 0; k < BATCH; k++) {
      float value = t->fine[t->members[m + k < end ? m + k : m]];
      sum += m + k < end ? value : 0;
    }
  t->coarse[c] = sum * inverse_diagonal(diagonal);
}

INLINE void prolong_node(const transfer_task *t, int i) {
  if (t->aggregates[i] != NO_NODE)
    t->fine[i] += (float)t->weight * t->coarse[t->aggregates[i]];
}

DEFINE_NODE_KERNEL(restrict_nodes, transfer_task, restrict_node)
DEFINE_NODE_KERNEL(prolong_nodes, transfer_task, prolong_node)

static int lane_bits_for(const ferry_device *device, const graph_level *l) {
  int bits = 0;
  int64_t count = l->graph.count;
  while (FERRY_NVPTX && device->kind == FERRY_GPU && bits < 5 && 2 * count << bits < l->entries &&
         count << bits < 1024 * (int64_t)device->processors)
    bits++;
  return bits;
}

static void sweep(ferry_poisson *s, const graph_level *l, float *x, float *out,
                  const float weights[3], const float *plus) {
  sweep_task task;
  memset(&task, 0, sizeof task); /* a replay compares launches to the bit */
  memcpy(&task.graph, &l->graph, sizeof task.graph);
  task.diagonal = l->diagonal;
  task.scaled = l->scaled;
  task.x = x;
  task.out = out;
  task.plus = plus;
  task.of_x = weights[0];
  task.of_scaled = weights[1];
  task.weight = weights[2];
  task.lane_bits = lane_bits_for(s->queue->device, l);
  fill_ghosts(s, l, x);
  int64_t count = l->graph.count;
  if (count > 0)
    ferry_queue_launch(s->queue, node_sweeper,
                       ferry_loop_teams(s->queue->device, count << task.lane_bits, 4 * count),
                       &task, sizeof task);
}

// NOLINTBEGIN(misc-no-recursion): once for each level
static void correct_from_below(algebraic *h, const graph_level *l) {
  ferry_poisson *s = solver_of(h);
  const graph_level *next = l + 1;
  sweep(s, l, l->x, l->spare, (float[3]){0}, NULL);
  transfer_task task = {l->aggregates,
                        l->first_members,
                        l->members,
                        next->diagonal,
                        l->spare,
                        next->scaled,
                        next->visits == 1 ? 1 : enlargement};
  restrict_nodes(s->queue, next->graph.count, &task);
  solve_level(h, next);
  task.fine = l->x;
  task.coarse = next->x;
  prolong_nodes(s->queue, l->graph.count, &task);
}

/* out = weight * (a cycle from zero) + plus. The first sweep from zero needs no pass of its own. */
static void visit(algebraic *h, const graph_level *l, float *out, float weight, const float *plus) {
  ferry_poisson *s = solver_of(h);
  const float *w = sweep_weights;
  sweep(s, l, l->scaled, l->x, (float[]){w[0], w[1], w[0] * w[1]}, NULL);
  if (l + 1 < h->levels + h->count)
    correct_from_below(h, l);
  sweep(s, l, l->x, l->spare, (float[]){1, w[1], w[1]}, NULL);
  sweep(s, l, l->spare, out, (float[]){weight, weight * w[0], weight * w[0]}, plus);
}

/* From the first level that lies on one rank, the launches are the same in every cycle. */
void solve_level(algebraic *h, const graph_level *l) {
  ferry_poisson *s = solver_of(h);
  bool records =
      l->spacing == ferry_job_ranks(s->job) && (l == h->levels || l[-1].spacing < l->spacing);
  if (records)
    ferry_queue_record(s->queue);
  if (l->handover.ranks) {
    gather_right_side(s, l);
    solve_level(h, l + 1);
    scatter_correction(s, l);
  } else if (l->visits == 2) {
    visit(h, l, l->kept, visit_weights[0], NULL);
    sweep(s, l, l->kept, l->scaled, (float[]){0, 1, 1}, NULL);
    visit(h, l, l->x, visit_weights[1], l->kept);
  } else if (l->visits == 1) {
    visit(h, l, l->x, 1, NULL);
  } else if (l->graph.count) {
    solve_factored(s->queue, h->coarsest, l->scaled, l->x);
  }
  if (records)
    ferry_queue_replay(s->queue);
}
// NOLINTEND(misc-no-recursion)
