/* The levels' memory, and the scan that numbers their nodes. */
#include "levels.h"

#include <stdlib.h>

static void *take_words(layout *m, int64_t count) {
  return take_bytes(m, 4 * count);
}

static void lay_out_level(graph_level *l, bool is_finest, layout *m) {
  graph *g = &l->graph;
  int64_t count = g->count, with_ghosts = count + l->ghosts.received;
  g->begin = take_words(m, count + 1);
  g->end = g->begin ? g->begin + 1 : NULL;
  g->columns = take_words(m, (int64_t)l->entries + ROW_GROUP);
  g->links = take_words(m, (int64_t)l->entries + ROW_GROUP);
  g->excess = take_words(m, count);
  l->diagonal = take_words(m, count);
  l->scaled = take_words(m, with_ghosts);
  l->x = take_words(m, with_ghosts);
  l->spare = take_words(m, with_ghosts);
  l->kept = take_words(m, is_finest ? 0 : with_ghosts);
  l->aggregates = take_words(m, with_ghosts);
  l->first_members = take_words(m, count + 1);
  l->members = take_words(m, count);
}

void *allocate_level(algebraic *h, graph_level *l, int64_t further, ferry_error *error) {
  layout size = {0};
  lay_out_level(l, l == h->levels, &size);
  l->bytes = size.bytes + further;
  l->storage =
      error->status ? NULL : ferry_device_alloc(solver_of(h)->queue->device, l->bytes, error);
  lay_out_level(l, l == h->levels, &(layout){l->storage});
  return l->storage ? l->storage + size.bytes : NULL;
}

void release_level(algebraic *h, graph_level *l) {
  ferry_poisson *s = solver_of(h);
  ferry_queue_free(s->queue, l->storage);
  release_ghosts(s, &l->ghosts);
  release_handover(s, &l->handover);
  *l = (graph_level){0};
}

void release_handover(const ferry_poisson *s, handover *over) {
  ferry_pinned_free(s->queue->device, over->values);
  free(over->counts);
  free((void *)over->requests);
  *over = (handover){0};
}

graph fetch_graph(ferry_queue *queue, const graph_level *l, ferry_error *error) {
  const graph *g = &l->graph;
  int64_t bytes = (char *)(g->excess + g->count) - (char *)g->begin;
  char *copy = ferry_allocate(bytes, 1, error);
  if (!copy || !ferry_queue_fetch(queue, copy, g->begin, g->count ? bytes : 0, error))
    return (graph){.begin = (int *)copy};
  return (graph){g->count,
                 (int *)copy,
                 (int *)copy + 1,
                 (int *)copy + (g->columns - g->begin),
                 (float *)copy + (g->links - (float *)g->begin),
                 (float *)copy + (g->excess - (float *)g->begin)};
}

typedef struct {
  graph graph;
  float *diagonal;
} diagonal_task;

INLINE void sum_row(const diagonal_task *t, int i) {
  float sum = t->graph.excess[i];
  for (int k = t->graph.begin[i]; k < t->graph.end[i]; k++)
    sum += t->graph.links[k];
  t->diagonal[i] = sum;
  for (int k = 0; i == t->graph.count - 1 && k < ROW_GROUP; k++)
    t->graph.columns[t->graph.end[i] + k] = i;
}

DEFINE_NODE_KERNEL(sum_rows, diagonal_task, sum_row)

void find_diagonal(ferry_queue *queue, const graph_level *l) {
  sum_rows(queue, l->graph.count, &(diagonal_task){l->graph, l->diagonal});
}

char *scratch_of(algebraic *h, int64_t bytes, ferry_error *error) {
  ferry_queue *queue = solver_of(h)->queue;
  if (bytes > h->scratch_bytes || !bytes) {
    ferry_queue_free(queue, h->scratch);
    h->scratch = bytes ? ferry_device_alloc(queue->device, bytes, error) : NULL;
    h->scratch_bytes = h->scratch ? bytes : 0;
  }
  return h->scratch;
}

enum { RUN_LENGTH = 16, MOST_STAGES = 8 };

tally *take_tallies(layout *m, int64_t count) {
  return take_bytes(m,
                    (count + count / (RUN_LENGTH - 1) + MOST_STAGES + 1) * (int64_t)sizeof(tally));
}

typedef struct {
  tally *tallies, *sums; /* the second: of each run */
  int count;
  bool is_top;
} scan_task;

INLINE tally added(tally a, tally b) {
  return (tally){a.nodes + b.nodes, a.members + b.members, a.entries + b.entries};
}

INLINE void sum_run(const scan_task *t, int number) {
  tally sum = {0};
  for (int i = number * RUN_LENGTH; i < (number + 1) * RUN_LENGTH && i < t->count; i++)
    sum = added(sum, t->tallies[i]);
  t->sums[number] = sum;
}

INLINE void scan_run(const scan_task *t, int number) {
  tally sum = t->is_top ? (tally){0} : t->sums[number];
  for (int i = number * RUN_LENGTH; i < (number + 1) * RUN_LENGTH && i < t->count; i++) {
    tally own = t->tallies[i];
    t->tallies[i] = sum;
    sum = added(sum, own);
  }
}

DEFINE_NODE_KERNEL(sum_runs, scan_task, sum_run)
DEFINE_NODE_KERNEL(scan_runs, scan_task, scan_run)

tally scan(ferry_queue *queue, tally *tallies, int count, ferry_error *error) {
  scan_task stages[MOST_STAGES];
  int depth = 0;
  for (bool is_top = count == 0; !is_top; depth++) {
    is_top = count <= RUN_LENGTH;
    stages[depth] = (scan_task){tallies, tallies + count, count, is_top};
    tallies += count;
    count = (int)groups_of(count, RUN_LENGTH);
    sum_runs(queue, count, &stages[depth]);
  }
  while (depth-- > 0)
    scan_runs(queue, (int)groups_of(stages[depth].count, RUN_LENGTH), &stages[depth]);
  tally all = {0};
  return count && ferry_queue_fetch(queue, &all, tallies, sizeof all, error) ? all : (tally){0};
}
