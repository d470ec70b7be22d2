/* The next level. In each pass, nodes that choose each other form pairs, which are the nodes of the
 * next pass. A node that is left over stays alone: joined to a pair, it could bridge two islands.
 */
#include "levels.h"

#include "base/hash.h"

enum { PASSES = 3, MOST_PASSES = 8, ROUNDS = 6 };
enum { FREE = -2 }; /* a partner that is still to be found */

/* The bound on a pair's part in the condition number of two levels. Where that leaves too many
 * nodes, further passes allow more. */
static const float worst_quality = 8;
static const double most_left = 1.0 / 3;

/* The smoother alone solves a row whose diagonal is at most this times its excess. */
#define DOMINANT 1.25F

/* The aggregates so far. `rooms` are where their rows begin, with room for all their members'. */
typedef struct {
  int *first_members, *members, *rooms;
  float *diagonal; /* the sum of the members' */
} partition;

typedef struct {
  graph graph; /* of the aggregates so far */
  partition from, to;
  int *choices, *partners, *aggregates;
  tally *tallies;
  float bound;
  int round;
} pairing;

INLINE void start_node(const pairing *t, int i) {
  bool is_kept = t->from.diagonal[i] > DOMINANT * t->graph.excess[i];
  t->partners[i] = is_kept ? FREE : NO_NODE;
  t->aggregates[i] = NO_NODE;
  t->from.members[i] = i;
  t->from.first_members[i + 1] = i + 1;
  if (i == 0)
    t->from.first_members[0] = 0;
}

/* Half the harmonic mean, of which no product underflows. */
INLINE float in_series(float a, float b) {
  float least = a < b ? a : b, most = a < b ? b : a;
  return least > 0 ? least * (most / (least + most)) : 0;
}

/* Up to a tenth more, the same from both ends. Without it, an even grid would have no mutual
 * choice. */
INLINE float jitter(int i, int j) {
  uint32_t bits = (uint32_t)(i < j ? i : j) * 0x9e3779b1U + (uint32_t)(i < j ? j : i) * 0x85ebca77U;
  bits = (bits ^ bits >> 15) * 0x2c1b3c6dU;
  return 1 + 0.1F * 0x1p-24F * (float)((bits ^ bits >> 13) * 0x297a2d39U >> 8);
}

/* The last round's choice stands for as long as that node is free. */
INLINE void choose_partner(const pairing *t, int i) {
  const graph *g = &t->graph;
  if (t->partners[i] != FREE || (t->round > 0 && t->partners[t->choices[i]] == FREE))
    return;
  float least = INFINITY;
  int choice = i;
  for (int k = g->begin[i]; k < g->end[i]; k++) {
    int j = g->columns[k];
    if (j >= g->count || t->partners[j] != FREE)
      continue;
    float quality = in_series(t->from.diagonal[i], t->from.diagonal[j]) /
                    (g->links[k] + in_series(g->excess[i], g->excess[j]));
    float cost = quality * jitter(i, j);
    if (quality <= t->bound && cost < least) {
      least = cost;
      choice = j;
    }
  }
  t->choices[i] = choice;
}

INLINE void match_partner(const pairing *t, int i) {
  if (t->partners[i] == FREE && t->choices[t->choices[i]] == i)
    t->partners[i] = t->choices[i];
}

/* Of the pair that the node leads, which is itself if it is alone; else NO_NODE. */
INLINE int follower_of(const pairing *t, int i) {
  return t->partners[i] == FREE ? i : t->partners[i] >= i ? t->partners[i] : NO_NODE;
}

INLINE void count_pair(const pairing *t, int i) {
  int pair[] = {i, follower_of(t, i)};
  tally own = {pair[1] != NO_NODE};
  UNROLLED (int k = 0; k < 2; k++)
    if (own.nodes && (k == 0 || pair[1] != i)) {
      own.members += t->from.first_members[pair[k] + 1] - t->from.first_members[pair[k]];
      own.entries += t->from.rooms[pair[k] + 1] - t->from.rooms[pair[k]];
    }
  t->tallies[i] = own;
}

INLINE void join_pair(const pairing *t, int i) {
  int pair[] = {i, follower_of(t, i)};
  if (pair[1] == NO_NODE)
    return;
  tally next = t->tallies[i];
  float diagonal = 0;
  if (next.nodes == 0)
    t->to.first_members[0] = t->to.rooms[0] = 0;
  UNROLLED (int k = 0; k < 2; k++)
    if (k == 0 || pair[1] != i) {
      for (int m = t->from.first_members[pair[k]]; m < t->from.first_members[pair[k] + 1]; m++)
        t->aggregates[t->to.members[next.members++] = t->from.members[m]] = next.nodes;
      next.entries += t->from.rooms[pair[k] + 1] - t->from.rooms[pair[k]];
      diagonal += t->from.diagonal[pair[k]];
    }
  t->to.first_members[next.nodes + 1] = next.members;
  t->to.rooms[next.nodes + 1] = next.entries;
  t->to.diagonal[next.nodes] = diagonal;
}

DEFINE_NODE_KERNEL(start_nodes, pairing, start_node)
DEFINE_NODE_KERNEL(choose_partners, pairing, choose_partner)
DEFINE_NODE_KERNEL(match_partners, pairing, match_partner)
DEFINE_NODE_KERNEL(count_pairs, pairing, count_pair)
DEFINE_NODE_KERNEL(join_pairs, pairing, join_pair)

typedef struct {
  graph fine, coarse;
  const int *aggregates, *first_members, *members;
  int *partners;  /* for a further pass, which needs no ghosts; else NULL */
  tally *tallies; /* for the last pass, or NULL */
} contraction;

/* A link to a node without an aggregate is as one to a fixed point. */
INLINE void contract_row(const contraction *t, int c) {
  const graph *fine = &t->fine, *coarse = &t->coarse;
  int begin = coarse->begin[c], end = begin;
  float excess = 0;
  for (int m = t->first_members[c]; m < t->first_members[c + 1]; m++) {
    int i = t->members[m];
    excess += fine->excess[i];
    for (int k = fine->begin[i]; k < fine->end[i]; k++) {
      int j = fine->columns[k], column = t->partners && j >= fine->count ? c : t->aggregates[j];
      excess += column == NO_NODE ? fine->links[k] : 0;
      if (column == c || column == NO_NODE)
        continue;
      int place = begin;
      while (place < end && coarse->columns[place] != column)
        place++;
      coarse->links[place] = fine->links[k] + (place < end ? coarse->links[place] : 0);
      coarse->columns[place] = column;
      end += place == end;
    }
  }
  coarse->excess[c] = excess;
  if (t->partners || t->tallies)
    coarse->end[c] = end;
  if (t->partners)
    t->partners[c] = FREE;
  if (t->tallies)
    t->tallies[c] = (tally){.entries = end - begin};
}

DEFINE_NODE_KERNEL(contract_rows, contraction, contract_row)

/* From the rooms, as `fine`, to rows without gaps. */
INLINE void pack_row(const contraction *t, int c) {
  int next = t->tallies[c].entries;
  if (c == 0)
    t->coarse.begin[0] = 0;
  for (int k = t->fine.begin[c]; k < t->fine.end[c]; k++, next++) {
    t->coarse.columns[next] = t->fine.columns[k];
    t->coarse.links[next] = t->fine.links[k];
  }
  t->coarse.end[c] = next;
  t->coarse.excess[c] = t->fine.excess[c];
}

DEFINE_NODE_KERNEL(pack_rows, contraction, pack_row)

typedef struct {
  partition partitions[2];
  graph rows; /* without their beginnings */
  tally *tallies;
} workspace;

/* The level's vectors are free until it solves. */
static workspace lay_out_workspace(const graph_level *l, layout *m) {
  int64_t bytes = 4 * ((int64_t)l->graph.count + 1), entry_bytes = 4 * (int64_t)l->entries;
  workspace w = {{{l->first_members, l->members}}, {.end = (int *)l->spare}};
  w.partitions[1].first_members = take_bytes(m, bytes);
  w.partitions[1].members = take_bytes(m, bytes);
  for (int k = 0; k < 2; k++) {
    w.partitions[k].rooms = take_bytes(m, bytes);
    w.partitions[k].diagonal = take_bytes(m, bytes);
  }
  w.rows.columns = take_bytes(m, entry_bytes);
  w.rows.links = take_bytes(m, entry_bytes);
  w.rows.excess = take_bytes(m, bytes);
  w.tallies = take_tallies(m, l->graph.count);
  return w;
}

/* Leaves the members with the level, and returns the aggregates' graph before it is filled in. */
static graph find_aggregates(ferry_queue *queue, const graph_level *l, const workspace *w,
                             ferry_error *error) {
  pairing t = {l->graph,
               {l->first_members, l->members, l->graph.begin, l->diagonal},
               .choices = (int *)l->x,
               .partners = (int *)l->scaled,
               .aggregates = l->aggregates,
               .tallies = w->tallies,
               .bound = worst_quality};
  start_nodes(queue, t.graph.count, &t);
  for (int pass = 1;; pass++) {
    int count = t.graph.count;
    t.to = w->partitions[pass % 2];
    for (t.round = 0; t.round < ROUNDS; t.round++) {
      choose_partners(queue, count, &t);
      match_partners(queue, count, &t);
    }
    count_pairs(queue, count, &t);
    tally all = scan(queue, t.tallies, count, error);
    join_pairs(queue, count, &t);
    t.from = t.to;
    t.graph =
        (graph){all.nodes, t.to.rooms, w->rows.end, w->rows.columns, w->rows.links, w->rows.excess};
    if (pass == MOST_PASSES || (pass >= PASSES && all.nodes <= most_left * l->graph.count))
      break;
    t.bound *= pass >= PASSES ? 2 : 1;
    contract_rows(queue, all.nodes,
                  &(contraction){l->graph, t.graph, l->aggregates, t.to.first_members, t.to.members,
                                 t.partners});
  }
  if (t.to.members != l->members) {
    ferry_queue_copy(queue, FERRY_WITHIN, l->members, t.to.members, 4 * (int64_t)l->graph.count);
    ferry_queue_copy(queue, FERRY_WITHIN, l->first_members, t.to.first_members,
                     4 * ((int64_t)t.graph.count + 1));
  }
  return t.graph;
}

void aggregate(algebraic *h, graph_level *l, ferry_error *error) {
  ferry_poisson *s = solver_of(h);
  layout size = {0};
  lay_out_workspace(l, &size);
  workspace w = lay_out_workspace(l, &(layout){scratch_of(h, size.bytes, error)});
  if (!ferry_job_agree(s->job, error))
    return;
  graph rows = find_aggregates(s->queue, l, &w, error);
  graph_level *next = &h->levels[h->count++];
  *next = (graph_level){{rows.count}, .spacing = l->spacing};
  coarsen_ghosts(s, l, next, error);
  if (!ferry_job_agree(s->job, error))
    return;
  contract_rows(s->queue, rows.count,
                &(contraction){l->graph, rows, l->aggregates, l->first_members, l->members,
                               .tallies = w.tallies});
  next->entries = scan(s->queue, w.tallies, rows.count, error).entries;
  if (allocate_level(h, next, 0, error)) {
    pack_rows(s->queue, rows.count, &(contraction){rows, next->graph, .tallies = w.tallies});
    find_diagonal(s->queue, next);
  }
}

void contract_again(algebraic *h, graph_level *l) {
  ferry_queue *queue = solver_of(h)->queue;
  contract_rows(queue, l[1].graph.count,
                &(contraction){l->graph, l[1].graph, l->aggregates, l->first_members, l->members});
  find_diagonal(queue, l + 1);
}
