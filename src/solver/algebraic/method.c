/* Algebraic multigrid's row of the table of methods, and the order of its set-up. */
#include "levels.h"

#include <stdlib.h>

/* Nodes and entries are counted in 32 bits, and so are the places in a field. */
static const double most_points = 3e8;

enum { COARSEST = 256, GROUP = 4 };

/* At the height of a set-up: of all points, and of an unknown with all its faces open. */
enum { BYTES_PER_POINT = 13, BYTES_PER_NODE = 112, BYTES_PER_ENTRY = 20 };

/* Each level may cost so much of the one above, over all its visits. */
static const double most_work = 0.75;

/* Aggregates that are kept may cost so many times the iterations that they first took. */
static const double most_wear = 1.5;

static const char *obstacle(const ferry_poisson *s) {
  const grid_axis *axes = s->domain->decomposition.axes;
  double points = 1;
  for (int a = 0; a < s->axes; a++) {
    int64_t widest = 0;
    for (int k = 0; k < axes[a].ranks; k++)
      widest = greater(widest, ferry_axis_cut(&axes[a], k + 1) - ferry_axis_cut(&axes[a], k));
    points *= (double)widest + 2;
  }
  return points > most_points ? "more than 300 million points on a rank" : NULL;
}

static halo_kind create(ferry_poisson *s, ferry_error *error) {
  algebraic *h = s->state;
  h->gradients = (gradients){s, &h->fine, &node_vectors};
  describe_gradients(s);
  (void)error;
  return stored_halos;
}

static void lay_out(ferry_poisson *s, layout *m) {
  algebraic *h = s->state;
  gradients_lay_out(s, m);
  h->coarsest = lay_out_factor(s->queue->device, COARSEST, COARSEST * COARSEST / 2, m);
}

static int64_t bytes_of_levels(const algebraic *h) {
  int64_t bytes = 0;
  for (int n = 0; n < h->count; n++)
    bytes += h->levels[n].bytes;
  return bytes;
}

/* As if the unknowns were spread evenly. */
static double further_bytes(const ferry_poisson *s) {
  const grid_axis *axes = s->domain->decomposition.axes;
  double points = (double)box_points(s->domain->subdomain);
  double active = s->facts.unknowns / (double)(axes[0].points * axes[1].points * axes[2].points);
  return points * (BYTES_PER_POINT + active * (BYTES_PER_NODE + 2 * s->axes * BYTES_PER_ENTRY)) -
         (double)bytes_of_levels(s->state);
}

static void assemble(small_system *system, const void *context) {
  const graph *g = context;
  for (int i = 0; i < g->count; i++) {
    unknown *u = &system->unknowns[i];
    u->at = i;
    u->volume = u->sum = g->excess[i];
    for (int k = g->begin[i]; k < g->end[i]; k++) {
      u->volume += g->links[k];
      if (g->columns[k] < i)
        link_unknowns(system, i, g->columns[k], g->links[k]);
    }
  }
}

static void factorise_level(algebraic *h, graph_level *l, ferry_error *error) {
  ferry_queue *queue = solver_of(h)->queue;
  graph g = fetch_graph(queue, l, error);
  if ((h->coarsest.count = g.count))
    factorise(queue, &h->coarsest, assemble, &g, error);
  free(g.begin);
}

/* How many ranks should join, or 1. Below so many nodes for each, messages cost more than the work.
 * A level that has hardly shrunk may be held back by the ranks' borders. */
static int group_for(const algebraic *h, const graph_level *l, bool has_stalled) {
  const ferry_poisson *s = solver_of(h);
  int holders = (int)groups_of(ferry_job_ranks(s->job), l->spacing);
  double fewest = s->queue->device->kind == FERRY_GPU ? 32768 : 2048;
  if (l->all_nodes <= GROUP * fewest)
    return holders;
  return l->all_nodes < fewest * holders * (has_stalled ? 16 : 1) ? (int)lesser(GROUP, holders) : 1;
}

static void count_level(const ferry_poisson *s, graph_level *l) {
  double sums[] = {l->graph.count, l->entries};
  ferry_job_combine(s->job, sums, 2, MPI_DOUBLE, MPI_SUM);
  l->all_nodes = sums[0];
  l->all_entries = sums[1];
}

/* A last level that is too large for its factor is only smoothed. */
static void add_levels(algebraic *h, ferry_error *error) {
  const ferry_poisson *s = solver_of(h);
  while (ferry_job_agree(s->job, error)) {
    graph_level *l = &h->levels[h->count - 1];
    count_level(s, l);
    bool is_new = l == h->levels || l[-1].handover.ranks;
    bool has_stalled = !is_new && l->all_nodes > 0.8 * l[-1].all_nodes;
    int group = l->all_nodes > 0 ? group_for(h, l, has_stalled) : 1;
    if (h->count == MOST_GRAPHS)
      return;
    if (group > 1)
      hand_over(h, l, group, error);
    else if (l->all_nodes > COARSEST && !has_stalled)
      aggregate(h, l, error);
    else
      return;
  }
}

/* A level that is handed over is visited as the next one is. */
static void count_visits(algebraic *h) {
  const graph_level *finest = h->levels;
  double allowed = finest->all_nodes + finest->all_entries;
  int levels = 0;
  for (graph_level *l = h->levels; l < h->levels + h->count; l++) {
    bool is_exact = l->all_nodes <= COARSEST &&
                    (l->spacing == ferry_job_ranks(solver_of(h)->job) || l->all_nodes == 0);
    if (l->handover.ranks)
      continue;
    l->visits = is_exact ? 0 : levels && 2 * (l->all_nodes + l->all_entries) <= allowed ? 2 : 1;
    allowed *= most_work / (l->visits == 2 ? 2 : 1);
    levels++;
  }
  for (int n = h->count - 2; n >= 0; n--)
    if (h->levels[n].handover.ranks)
      h->levels[n].visits = h->levels[n + 1].visits;
  solver_of(h)->facts.levels = levels;
}

/* The levels from a handover on are small, and are made anew. */
static void refresh_levels(algebraic *h) {
  graph_level *l = h->levels;
  for (; l + 1 < h->levels + h->count && !l->handover.ranks; l++)
    contract_again(h, l);
  while (h->levels + h->count > l + 1)
    release_level(h, &h->levels[--h->count]);
  release_handover(solver_of(h), &l->handover);
}

static void set_up(ferry_poisson *s, ferry_error *error) {
  algebraic *h = s->state;
  if (make_finest(h, s->has_drifted && !h->is_worn, error)) {
    refresh_levels(h);
  } else {
    h->fresh_iterations = 0;
    h->is_worn = false;
  }
  add_levels(h, error);
  scratch_of(h, 0, error);
  if (error->status)
    return;
  count_visits(h);
  if (h->levels[h->count - 1].visits == 0)
    factorise_level(h, &h->levels[h->count - 1], error);
  s->facts.device_bytes += bytes_of_levels(h);
}

static void end(ferry_poisson *s, ferry_error *error) {
  algebraic *h = s->state;
  gradients_end(s, error);
  h->fresh_iterations = h->fresh_iterations ? h->fresh_iterations : s->result.iterations;
  h->is_worn = (double)s->result.iterations > most_wear * (double)h->fresh_iterations;
}

static void release(ferry_poisson *s) {
  algebraic *h = s->state;
  while (h->count > 0)
    release_level(h, &h->levels[--h->count]);
  ferry_queue_free(s->queue, h->scratch);
}

const solver_method algebraic_method = {.kind = FERRY_METHOD_ALGEBRAIC,
                                        .most_iterations = 1000,
                                        .state_bytes = sizeof(algebraic),
                                        .obstacle = obstacle,
                                        .create = create,
                                        .lay_out = lay_out,
                                        .further_bytes = further_bytes,
                                        .set_up = set_up,
                                        .begin = gradients_begin,
                                        .resume = gradients_resume,
                                        .step = gradients_step,
                                        .end = end,
                                        .release = release};
