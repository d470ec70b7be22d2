/* The values of other ranks' nodes. They go through pinned memory, in one message to each
 * neighbour. */
#include "levels.h"

#include "ferry/timer.h"

#include <stdlib.h>

bool plan_ghosts(ghost_plan *g, int neighbours, int sent, ferry_error *error) {
  g->neighbours = ferry_allocate(neighbours, sizeof *g->neighbours, error);
  g->requests = ferry_allocate(2 * (int64_t)neighbours, sizeof(MPI_Request), error);
  g->nodes = ferry_allocate(sent, sizeof *g->nodes, error);
  return g->neighbours && g->requests && g->nodes;
}

bool open_ghosts(ferry_poisson *s, ghost_plan *g, ferry_error *error) {
  if (g->count && !error->status) {
    g->words = ferry_pinned_alloc(s->queue->device, 4 * ((int64_t)g->sent + g->received), error);
    g->nodes_on_device = ferry_queue_upload(s->queue, g->nodes, 4 * (int64_t)g->sent, error);
  }
  return !error->status;
}

void release_ghosts(ferry_poisson *s, ghost_plan *g) {
  ferry_queue_free(s->queue, g->nodes_on_device);
  ferry_pinned_free(s->queue->device, g->words);
  free(g->neighbours);
  free((void *)g->requests);
  free(g->nodes);
}

void trade_words(ferry_poisson *s, const ghost_plan *g) {
  MPI_Comm comm = ferry_job_private_comm(s->job);
  double start = ferry_now();
  int32_t *out = g->words, *in = out + g->sent;
  for (int k = 0; k < g->count; k++) {
    const neighbour *n = &g->neighbours[k];
    MPI_Irecv(in, n->received, MPI_INT32_T, n->rank, GRAPH_TAG + n->receive_tag, comm,
              &g->requests[k]);
    MPI_Isend(out, n->sent, MPI_INT32_T, n->rank, GRAPH_TAG + n->send_tag, comm,
              &g->requests[g->count + k]);
    in += n->received;
    out += n->sent;
  }
  ferry_wait_all(s->job, 2 * g->count, g->requests);
  s->facts.halo_seconds += ferry_now() - start;
}

typedef int32_t __attribute__((may_alias)) any_word;

typedef struct {
  const any_word *values;
  const int *nodes;
  int32_t *words;
} pack_task;

INLINE void pack_word(const pack_task *t, int k) {
  t->words[k] = t->nodes[k] == NO_NODE ? NO_NODE : t->values[t->nodes[k]];
}

DEFINE_NODE_KERNEL(pack_words, pack_task, pack_word)

void fetch_ghosts(ferry_poisson *s, const graph_level *l, const void *values) {
  const ghost_plan *g = &l->ghosts;
  if (!g->count)
    return;
  pack_words(s->queue, g->sent, &(pack_task){values, g->nodes_on_device, g->words});
  ferry_queue_wait(s->queue, NULL);
  trade_words(s, g);
}

void fill_ghosts(ferry_poisson *s, const graph_level *l, void *values) {
  const ghost_plan *g = &l->ghosts;
  fetch_ghosts(s, l, values);
  if (g->count)
    ferry_queue_copy(s->queue, FERRY_INWARD, (int32_t *)values + l->graph.count, g->words + g->sent,
                     4 * (int64_t)g->received);
}

static int by_number(const void *a, const void *b) {
  return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

/* Returns how many nodes there are. */
static int list_in_order(const int32_t *words, int count, int *nodes) {
  int kept = 0;
  memcpy(nodes, words, (size_t)count * sizeof *nodes);
  qsort(nodes, (size_t)count, sizeof *nodes, by_number);
  for (int k = 0; k < count; k++)
    if (nodes[k] != NO_NODE && (!kept || nodes[k] != nodes[kept - 1]))
      nodes[kept++] = nodes[k];
  return kept;
}

/* Sender and receiver sort the same aggregates, so they need no further message. */
void coarsen_ghosts(ferry_poisson *s, const graph_level *l, graph_level *next, ferry_error *error) {
  const ghost_plan *fine = &l->ghosts;
  ghost_plan *coarse = &next->ghosts;
  if (!fine->count)
    return;
  fetch_ghosts(s, l, l->aggregates);
  int *theirs = ferry_allocate(fine->received, sizeof *theirs, error);
  int32_t *out = fine->words, *in = out + fine->sent;
  for (int k = 0;
       theirs && k < fine->count && (k || plan_ghosts(coarse, fine->count, fine->sent, error));
       k++) {
    neighbour n = fine->neighbours[k];
    int sent = list_in_order(out, n.sent, coarse->nodes + coarse->sent);
    int received = list_in_order(in, n.received, theirs);
    out += n.sent;
    for (const int32_t *end = in + n.received; in < end; in++) {
      const int *found = bsearch(in, theirs, (size_t)received, sizeof *theirs, by_number);
      *in = found ? next->graph.count + coarse->received + (int)(found - theirs) : NO_NODE;
    }
    if (sent || received)
      coarse->neighbours[coarse->count++] =
          (neighbour){n.rank, n.send_tag, n.receive_tag, sent, received};
    coarse->sent += sent;
    coarse->received += received;
  }
  free(theirs);
  ferry_queue_put(s->queue, l->aggregates + l->graph.count, fine->words + fine->sent,
                  4 * (int64_t)fine->received, error);
  open_ghosts(s, coarse, error);
}
