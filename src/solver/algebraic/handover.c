/* A small level moves to fewer ranks, where aggregates can cross the old borders and messages are
 * fewer. Nodes are numbered over all ranks in their order, so that a group's are still in a row.
 * The host does this, since there are few of them. */
#include "levels.h"

#include "ferry/timer.h"

#include <stdlib.h>

enum { HANDOVER_TAG = GRAPH_TAG + SIDES };

typedef struct {
  int64_t nodes, entries;
} level_size;

typedef struct {
  int64_t row, column; /* over all ranks; a column of NO_NODE has the row's excess */
  float link;
} entry;

typedef struct {
  ferry_poisson *solver;
  level_size *before; /* the sums over the ranks before each, and over all */
  int spacing;        /* of the ranks that keep nodes */
  int first, end;     /* the ranks of this one's group */
  entry *entries;     /* this rank's, and on the first of a group, then the others' */
} merger;

static int64_t entries_between(const merger *m, int first, int end) {
  return m->before[end].entries - m->before[first].entries + m->before[end].nodes -
         m->before[first].nodes;
}

static int64_t number_of_ghost(const merger *m, const ghost_plan *g, int ghost) {
  const neighbour *n = g->neighbours;
  for (int end = n->received; end <= ghost; end += n->received)
    n++;
  return m->before[n->rank].nodes + g->words[g->sent + ghost];
}

static void list_entries(const merger *m, const graph_level *l, ferry_error *error) {
  ferry_poisson *s = m->solver;
  const ghost_plan *ghosts = &l->ghosts;
  graph g = fetch_graph(s->queue, l, error);
  if (ghosts->count) {
    memcpy(ghosts->words, ghosts->nodes, (size_t)ghosts->sent * sizeof *ghosts->nodes);
    trade_words(s, ghosts);
  }
  int64_t first = m->before[ferry_job_rank(s->job)].nodes;
  entry *next = m->entries;
  for (int i = 0; i < g.count; i++) {
    *next++ = (entry){first + i, NO_NODE, g.excess[i]};
    for (int k = g.begin[i]; k < g.end[i]; k++) {
      int j = g.columns[k];
      *next++ = (entry){
          first + i, j < g.count ? first + j : number_of_ghost(m, ghosts, j - g.count), g.links[k]};
    }
  }
  free(g.begin);
}

static void gather_entries(const merger *m, MPI_Request *requests) {
  const ferry_job *job = m->solver->job;
  int rank = ferry_job_rank(job), count = 0;
  MPI_Datatype type;
  MPI_Type_contiguous(sizeof(entry), MPI_BYTE, &type);
  MPI_Type_commit(&type);
  for (int other = m->first + 1; other < m->end; other++) {
    int entries = (int)entries_between(m, other, other + 1);
    if (entries && rank == m->first)
      MPI_Irecv(m->entries + entries_between(m, rank, other), entries, type, other, HANDOVER_TAG,
                ferry_job_private_comm(job), &requests[count++]);
    else if (entries && rank == other)
      MPI_Isend(m->entries, entries, type, m->first, HANDOVER_TAG, ferry_job_private_comm(job),
                &requests[count++]);
  }
  ferry_wait_all(job, count, requests);
  MPI_Type_free(&type);
}

/* The first rank of the group that has the node. */
static int holder_of(const merger *m, int64_t node) {
  int low = 0, high = ferry_job_ranks(m->solver->job) - 1;
  while (low < high) {
    int middle = (low + high) / 2;
    *(m->before[middle + 1].nodes <= node ? &low : &high) =
        middle + (m->before[middle + 1].nodes <= node);
  }
  return low - low % m->spacing;
}

/* A link that leaves the group. Its holder's list has the same links, seen from the other end. */
typedef struct {
  int64_t holder, node;
  entry *entry;
} crossing;

static int by_holder_and_node(const void *a, const void *b) {
  const crossing *one = a, *other = b;
  int64_t difference =
      one->holder != other->holder ? one->holder - other->holder : one->node - other->node;
  return (difference > 0) - (difference < 0);
}

/* First the nodes that are sent, and then the ghosts, whose entries get their columns. */
static void list_crossings(crossing *list, int count, int64_t first, graph_level *l) {
  ghost_plan *g = &l->ghosts;
  for (int are_ghosts = 0; are_ghosts < 2; are_ghosts++) {
    for (int k = 0; k < count; k++)
      list[k].node = are_ghosts ? list[k].entry->column : list[k].entry->row;
    qsort(list, (size_t)count, sizeof *list, by_holder_and_node);
    g->count = 0;
    for (int k = 0; k < count; k++) {
      g->count += k == 0 || list[k].holder != list[k - 1].holder;
      neighbour *n = &g->neighbours[g->count - 1];
      int is_new = k == 0 || by_holder_and_node(&list[k], &list[k - 1]) != 0;
      n->rank = (int)list[k].holder;
      *(are_ghosts ? &n->received : &n->sent) += is_new;
      *(are_ghosts ? &g->received : &g->sent) += is_new;
      if (are_ghosts)
        list[k].entry->column = first + l->graph.count + g->received - 1;
      else
        g->nodes[g->sent - 1] = (int)(list[k].node - first);
    }
  }
}

static void find_ghosts(const merger *m, graph_level *l, ferry_error *error) {
  int64_t first = m->before[m->first].nodes, all = entries_between(m, m->first, m->end);
  crossing *list = ferry_allocate(l->entries, sizeof *list, error);
  int count = 0;
  for (entry *e = m->entries; list && e < m->entries + all; e++)
    if (e->column != NO_NODE && (e->column < first || e->column >= first + l->graph.count))
      list[count++] = (crossing){holder_of(m, e->column), .entry = e};
  if (list &&
      plan_ghosts(&l->ghosts, (int)lesser(count, ferry_job_ranks(m->solver->job)), count, error))
    list_crossings(list, count, first, l);
  free(list);
  open_ghosts(m->solver, &l->ghosts, error);
}

static void upload_entries(const merger *m, const graph_level *l, ferry_error *error) {
  int64_t first = m->before[m->first].nodes, all = entries_between(m, m->first, m->end);
  graph g = fetch_graph(m->solver->queue, l, error); /* for its layout */
  int next = 0;
  for (const entry *e = m->entries; g.count && e < m->entries + all; e++) {
    if (e->column == NO_NODE) {
      g.begin[e->row - first] = next;
      g.excess[e->row - first] = e->link;
    } else {
      g.columns[next] = (int)(e->column - first);
      g.links[next++] = e->link;
    }
    g.end[e->row - first] = next;
  }
  if (g.count)
    ferry_queue_put(m->solver->queue, l->graph.begin, g.begin,
                    (char *)(g.excess + g.count) - (char *)g.begin, error);
  free(g.begin);
  find_diagonal(m->solver->queue, l);
}

static level_size *sum_sizes(const ferry_job *job, const graph_level *l, ferry_error *error) {
  int ranks = ferry_job_ranks(job);
  level_size *before = ferry_allocate(ranks + 1, sizeof *before, error);
  level_size *own =
      ferry_gather_on_all(job, &(level_size){l->graph.count, l->entries}, sizeof *own, error);
  for (int k = 0; own && before && k < ranks; k++)
    before[k + 1] =
        (level_size){before[k].nodes + own[k].nodes, before[k].entries + own[k].entries};
  free(own);
  return before;
}

static void prepare(merger *m, graph_level *l, graph_level *next, ferry_error *error) {
  const ferry_poisson *s = m->solver;
  int rank = ferry_job_rank(s->job), end = rank == m->first ? m->end : rank + 1;
  handover *over = &l->handover;
  int64_t nodes = m->before[end].nodes - m->before[rank].nodes;
  over->first = m->first;
  over->ranks = end - rank;
  over->counts = ferry_allocate(over->ranks, sizeof *over->counts, error);
  over->requests = ferry_allocate(over->ranks, sizeof(MPI_Request), error);
  over->values = nodes ? ferry_pinned_alloc(s->queue->device, 4 * nodes, error) : NULL;
  for (int k = 0; over->counts && k < over->ranks; k++)
    over->counts[k] = (int)(m->before[rank + k + 1].nodes - m->before[rank + k].nodes);
  m->entries = ferry_allocate(entries_between(m, rank, end), sizeof *m->entries, error);
  if (rank == m->first) {
    next->graph.count = (int)nodes;
    next->entries = (int)(m->before[end].entries - m->before[rank].entries);
  }
}

void hand_over(algebraic *h, graph_level *l, int group, ferry_error *error) {
  ferry_poisson *s = solver_of(h);
  int rank = ferry_job_rank(s->job), ranks = ferry_job_ranks(s->job);
  merger m = {s, sum_sizes(s->job, l, error), (int)lesser((int64_t)l->spacing * group, ranks)};
  m.first = rank - rank % m.spacing;
  m.end = (int)lesser((int64_t)m.first + m.spacing, ranks);
  graph_level *next = &h->levels[h->count++];
  *next = (graph_level){.spacing = m.spacing};
  if (!error->status)
    prepare(&m, l, next, error);
  if (ferry_job_agree(s->job, error) && m.entries)
    list_entries(&m, l, error);
  if (ferry_job_agree(s->job, error)) {
    gather_entries(&m, l->handover.requests);
    if (next->graph.count)
      find_ghosts(&m, next, error);
    if (allocate_level(h, next, 0, error) && next->graph.count)
      upload_entries(&m, next, error);
  }
  free(m.before);
  free(m.entries);
}

/* Through the pinned values, between the first rank of a group and its others. */
static void trade_values(ferry_poisson *s, const graph_level *l, bool inward) {
  const handover *over = &l->handover;
  MPI_Comm comm = ferry_job_private_comm(s->job);
  double start = ferry_now();
  bool is_first = ferry_job_rank(s->job) == over->first;
  int count = 0;
  float *values = over->values;
  for (int k = 0; k < over->ranks; values += over->counts[k++]) {
    if (!over->counts[k] || (is_first && k == 0))
      continue;
    if (is_first == inward)
      MPI_Irecv(values, over->counts[k], MPI_FLOAT, over->first + k, HANDOVER_TAG, comm,
                &over->requests[count++]);
    else
      MPI_Isend(values, over->counts[k], MPI_FLOAT, over->first + k, HANDOVER_TAG, comm,
                &over->requests[count++]);
  }
  ferry_wait_all(s->job, count, over->requests);
  s->facts.halo_seconds += ferry_now() - start;
}

static void move_values(ferry_poisson *s, const graph_level *l, bool inward) {
  const graph_level *from = inward ? l : l + 1, *to = inward ? l + 1 : l;
  if (!l->handover.values)
    return;
  ferry_queue_fetch(s->queue, l->handover.values, inward ? from->scaled : from->x,
                    4 * (int64_t)from->graph.count, NULL);
  trade_values(s, l, inward);
  ferry_queue_copy(s->queue, FERRY_INWARD, inward ? to->scaled : to->x, l->handover.values,
                   4 * (int64_t)to->graph.count);
}

void gather_right_side(ferry_poisson *s, const graph_level *l) {
  move_values(s, l, true);
}

void scatter_correction(ferry_poisson *s, const graph_level *l) {
  move_values(s, l, false);
}
