/* Algebraic multigrid by pairwise aggregation (Notay, 2010).
 *
 * A level is a graph: positive links between its nodes, and for each node the excess of its
 * diagonal over their sum. Adding up the links between aggregates gives the next, so nothing is
 * ever subtracted, and f32 serves at any contrast. The finest has a node for each unknown, and none
 * for an inactive cell. An aggregate lies within one rank. */
#ifndef SOLVER_ALGEBRAIC_LEVELS_H
#define SOLVER_ALGEBRAIC_LEVELS_H

#include "solver/cholesky.h"
#include "solver/gradients.h"

enum { MOST_GRAPHS = 64 };
enum { NO_NODE = -1 };
enum {
  GRAPH_TAG = FERRY_HALO_TAG + FERRY_MOST_DEVICES * FERRY_MOST_DEVICES /* and the next few */
};

/* On the device. Columns from `count` on are ghosts: nodes of other ranks. */
typedef struct {
  int count;
  int *begin, *end, *columns;
  float *links, *excess;
} graph;

/* Both ends list the nodes of a message in the same order. */
typedef struct {
  int rank, send_tag, receive_tag;
  int sent, received;
} neighbour;

typedef struct {
  int count, sent, received;
  neighbour *neighbours;
  int *nodes, *nodes_on_device; /* that are sent; a place that nobody reads may have NO_NODE */
  int32_t *words;               /* pinned: those sent, and then those received */
  MPI_Request *requests;
} ghost_plan;

/* A level that is too small to be spread hands all its work to the next, which is the same graph on
 * fewer ranks: on the first of each group. */
typedef struct {
  int first,
      ranks;   /* the second: all of the group on its first, 1 on others, and 0 if there is none */
  int *counts; /* of those ranks' nodes */
  float *values; /* pinned */
  MPI_Request *requests;
} handover;

typedef struct {
  graph graph;
  int entries;
  double all_nodes, all_entries; /* of all ranks */
  int spacing;                   /* of the ranks that may have nodes */
  ghost_plan ghosts;
  handover handover;
  int visits; /* 1 or 2 in each cycle of the level above; 0 if it is solved exactly */

  /* Each has room for the ghosts. The right side is divided by the diagonal. */
  float *diagonal, *scaled, *x, *spare, *kept;

  /* Each node's aggregate, or NO_NODE if smoothing alone solves it; and each aggregate's nodes. */
  int *aggregates, *first_members, *members;

  char *storage;
  int64_t bytes;
} graph_level;

/* Something that a scan adds up. */
typedef struct {
  int nodes, members, entries;
} tally;

typedef struct {
  gradients gradients;
  level_fields fine;

  int count;
  graph_level levels[MOST_GRAPHS];
  int *places;       /* of the finest nodes in a field */
  float *row_sizes;  /* by which the measured residual is divided there */
  int *closed;       /* the nodes of the closed regions' places */
  double pattern[2]; /* a digest of which links there are */
  factor coarsest;

  char *scratch; /* during a set-up */
  int64_t scratch_bytes;
  int64_t fresh_iterations; /* of the first solve on these aggregates */
  bool is_worn;             /* they now take far more */
} algebraic;

/* A node that nothing anchors or links is a whole closed region, and gets no correction. */
INLINE float inverse_diagonal(float diagonal) {
  return diagonal > 1e-36F ? 1 / diagonal : 0;
}

/* A CPU would mispredict the end of nearly every row. So it takes this many entries at once, and
 * drops those beyond the row. As many valid columns follow the last row. */
enum { ROW_GROUP = 8 };

INLINE float links_product_in_groups(const graph *g, const float *x, int i) {
  typedef float reals __attribute__((vector_size(16), aligned(4), may_alias));
  typedef int words __attribute__((vector_size(16)));
  reals sums = {0};
  for (int k = g->begin[i], end = g->end[i]; k < end; k += ROW_GROUP)
    UNROLLED (int first = 0; first < ROW_GROUP; first += 4) {
      const int *columns = g->columns + k + first;
      reals near = {x[columns[0]], x[columns[1]], x[columns[2]], x[columns[3]]};
      reals terms = *(const reals *)(g->links + k + first) * (x[i] - near);
      sums += (reals)((words)terms & ((words){0, 1, 2, 3} + first < end - k));
    }
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

/* One of so many lanes' part of the product. A GPU has the loads of several entries under way. */
INLINE float part_of_row_product(const graph *g, const float *x, int i, int lane, int lanes) {
  enum { AT_ONCE = 4 };
  float own = x[i], product = lane ? 0 : g->excess[i] * own;
  if (!FERRY_ON_GPU)
    return product + links_product_in_groups(g, x, i);
  for (int k = g->begin[i] + lane, end = g->end[i]; k < end; k += AT_ONCE * lanes)
    UNROLLED (int n = 0; n < AT_ONCE; n++) {
      int entry = k + n * lanes < end ? k + n * lanes : k;
      float term = g->links[entry] * (own - x[g->columns[entry]]);
      product += k + n * lanes < end ? term : 0;
    }
  return product;
}

INLINE float row_product(const graph *g, const float *x, int i) {
  return part_of_row_product(g, x, i, 0, 1);
}

static inline ferry_poisson *solver_of(const algebraic *h) {
  return h->gradients.solver;
}

/* Defines `static void name(queue, count, &task)`, which calls body(&task, i) for each node. */
#define DEFINE_NODE_KERNEL(name, task_type, body)                                                  \
  typedef struct {                                                                                 \
    task_type task;                                                                                \
    int count;                                                                                     \
  } name##_parcel;                                                                                 \
  INLINE void name##_nodes(const name##_parcel *parcel) {                                          \
    FERRY_FOR_EACH (i, parcel->count)                                                              \
      body(&parcel->task, (int)i);                                                                 \
  }                                                                                                \
  FERRY_KERNEL(name##_kernel, name##_parcel, name##_nodes)                                         \
  static void name(ferry_queue *queue, int count, const task_type *task) {                         \
    name##_parcel parcel;                                                                          \
    memset(&parcel, 0, sizeof parcel); /* a replay compares launches to the bit */                 \
    memcpy(&parcel.task, task, sizeof *task);                                                      \
    parcel.count = count;                                                                          \
    if (count > 0)                                                                                 \
      ferry_queue_launch(queue, name##_kernel,                                                     \
                         ferry_loop_teams(queue->device, count, 4LL * count), &parcel,             \
                         sizeof parcel);                                                           \
  }

/* graphs.c: memory, and scans. Not collective. */

/* Once the level has its count, entries and ghosts. `further` bytes follow, and are returned. */
void *allocate_level(algebraic *h, graph_level *l, int64_t further, ferry_error *error);
void release_level(algebraic *h, graph_level *l);
void release_handover(const ferry_poisson *s, handover *over);

/* A copy on the host, in one allocation that starts at its `begin`, for free(). */
graph fetch_graph(ferry_queue *queue, const graph_level *l, ferry_error *error);
void find_diagonal(ferry_queue *queue, const graph_level *l);

char *scratch_of(algebraic *h, int64_t bytes, ferry_error *error); /* it may move; 0 frees it */

/* Room for so many, and for the sums of their scan. */
tally *take_tallies(layout *m, int64_t count);

/* Replaces each by the sum of those before it, and waits for the sum of all. */
tally scan(ferry_queue *queue, tally *tallies, int count, ferry_error *error);

/* ghosts.c: these wait for the neighbours. */

bool plan_ghosts(ghost_plan *g, int neighbours, int sent, ferry_error *error); /* makes the lists */
bool open_ghosts(ferry_poisson *s, ghost_plan *g, ferry_error *error); /* once they are full */
void release_ghosts(ferry_poisson *s, ghost_plan *g);

void trade_words(ferry_poisson *s, const ghost_plan *g);

/* For 32-bit values on the device. The first leaves the ghosts' among the words. */
void fetch_ghosts(ferry_poisson *s, const graph_level *l, const void *values);
void fill_ghosts(ferry_poisson *s, const graph_level *l, void *values);

/* Turns the ghosts' aggregates into ghosts of the next level. */
void coarsen_ghosts(ferry_poisson *s, const graph_level *l, graph_level *next, ferry_error *error);

/* finest.c: collective. With `may_keep`, it keeps the level if the pattern of its links is the same
 * on all ranks, and returns whether it did. Otherwise it releases all levels first. */
bool make_finest(algebraic *h, bool may_keep, ferry_error *error);

/* vectors.c. The second follows each change of the finest level or of the regions. */
extern const vector_space node_vectors;
void number_closed_points(algebraic *h);

/* aggregation.c: collective. The second keeps the aggregates, for links of other weights. */
void aggregate(algebraic *h, graph_level *l, ferry_error *error);
void contract_again(algebraic *h, graph_level *l);

/* handover.c */
void hand_over(algebraic *h, graph_level *l, int group, ferry_error *error); /* collective */
void gather_right_side(ferry_poisson *s, const graph_level *l);
void scatter_correction(ferry_poisson *s, const graph_level *l);

/* cycle.c: collective. Sets x. It spoils the right side of a level that is visited twice, which the
 * finest never is. */
void solve_level(algebraic *h, const graph_level *l);

#endif
