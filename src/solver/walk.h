/* The solver's kernels are functions for a run of points, on one skeleton that walks a box. */
#ifndef SOLVER_WALK_H
#define SOLVER_WALK_H

#include "base/config.h"
#include "grid/grid.h"

#include <string.h>

#define INLINE FERRY_INLINE
#define UNROLLED _Pragma("GCC unroll 9") for

enum { TEAM = 128 };     /* as ferry_loop_teams has it */
enum { LANES = 4 };      /* of the widest vector that a run takes */
enum { PREFETCHED = 3 }; /* steps of a run that are on their way into a GPU's L2 cache */

/* One field, along an exchange. If that is NULL, nothing needs to move. */
typedef struct {
  ferry_exchange *exchange;
  ferry_type type;
  const void *from;
  void *to;
} field_move;

/* Where a kernel runs. */
typedef struct {
  const ferry_grid *grid;
  ferry_box box; /* from the subdomain's first point */
  int vector,
      length;       /* points in a step, and steps in a run if that leaves the device enough runs */
  field_move halos; /* that the kernel needs; the box is then the subdomain */

  /* The first two wait. The last leaves this rank's on the device, or in pinned memory. */
  enum { OF_ALL_RANKS, OF_THIS_RANK, QUEUED } totals;
  double *seconds; /* gains the time that goes to other ranks */
} walk;

/* walk.c */

/* `how` has no teams. `totals` is NULL if there are none. */
void walk_with(const walk *w, ferry_reducing how, double *totals);

/* Collective: ferry_overlap_halos, with that move as its load; and ferry_job_reduce, once the queue
 * has written the totals. */
void with_halos(const ferry_grid *grid, field_move move, halo_overlap pass, ferry_error *error);
void join_ranks(const ferry_job *job, ferry_reduction reduction, double *totals, double *seconds);

/* A thread's work: `count` steps along the grid's last axis, from a point or vector of the box. */
typedef struct {
  int x, y, z, count;
  int up, along_z; /* a step, in y and z */
} run;

#define NEXT_STEP(r) ((r).count--, (r).y += (r).up, (r).z += (r).along_z)
#define ALONG(r) for (; (r).count > 0; NEXT_STEP(r))

/* With little to do at a step, a GPU would wait for each value in turn. So such a kernel loads a
 * batch of steps at once, and then goes along that. */
enum { BATCH = FERRY_ON_GPU ? 8 : 1 };
typedef struct {
  double values[BATCH];
} batch;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares its argument
#define ALONG_BATCH(r, k) UNROLLED (int k = 0; (k < BATCH) & ((r).count > 0); k++, NEXT_STEP(r))

INLINE batch typed_batch(run r, const void *values, ferry_type type, int64_t at, int64_t stride) {
  batch b;
  UNROLLED (int k = 0; k < BATCH; k++, at += k < r.count ? stride : 0)
    b.values[k] = value_at(values, type, at);
  return b;
}

INLINE batch batch_at(run r, const void *values, ferry_type type, int64_t at, int64_t stride) {
  return type == FERRY_F32 ? typed_batch(r, values, FERRY_F32, at, stride)
                           : typed_batch(r, values, FERRY_F64, at, stride);
}

/* Starts a later step's value on its way. */
INLINE void look_ahead(run r, const void *values, ferry_type type, int64_t at, int64_t stride) {
  if (FERRY_ON_GPU && r.count > PREFETCHED)
    ferry_prefetch((const char *)values + (at + PREFETCHED * stride) * value_bytes(type));
}

/* Cuts off the run's first steps: all that lie between two layers, or else one. */
INLINE run take_alike(run *r, int first, int last) {
  int index = r->up ? r->y : r->z;
  run part = *r;
  part.count = index <= first || index >= last ? 1 : (int)lesser(r->count, (int64_t)last - index);
  r->count -= part.count;
  r->y += part.count * r->up;
  r->z += part.count * r->along_z;
  return part;
}

/* Runs are numbered across a block of a row first, then over the rows of a plane, the blocks, and
 * the last axis. So a team on a GPU has a tile, whose neighbours are in its cache. */
typedef struct {
  unsigned width, height, depth, across, blocks, length, rows;
  int low[AXES], vector, is_plane;
} tiling;

INLINE run run_at(const tiling *t, unsigned row, unsigned lane) {
  unsigned j = row % t->height, rest = row / t->height;
  unsigned i = rest % t->blocks * t->across + lane, k = rest / t->blocks * t->length;
  unsigned left = t->depth - k;
  return (run){.x = t->low[0] + (int)i * t->vector,
               .y = t->low[1] + (int)(t->is_plane ? k : j),
               .z = t->low[2] + (int)(t->is_plane ? 0 : k),
               .count = i < t->width ? (int)(left < t->length ? left : t->length) : 0,
               .up = t->is_plane,
               .along_z = !t->is_plane};
}

// NOLINTBEGIN(bugprone-macro-parentheses): they declare their arguments
#if defined __NVPTX__ || defined __AMDGCN__
#define FOR_RUNS(t, block, r)                                                                      \
  for (unsigned first = block.index * TEAM; first < (t)->rows * (t)->across;                       \
       first += block.count * TEAM)                                                                \
    for (unsigned item = first + omp_get_thread_num(); item < first + TEAM;                        \
         item += omp_get_num_threads())                                                            \
      for (run r = run_at(t, item / (t)->across, item % (t)->across);                              \
           r.count && item < (t)->rows * (t)->across; r.count = 0)
#else /* a thread goes along whole blocks of a row */
#define FOR_RUNS(t, block, r)                                                                      \
  FERRY_FOR_BLOCKS_SHARE (line, (t)->rows, block)                                                  \
    for (run r = run_at(t, (unsigned)line, 0), first = r;                                          \
         r.x < first.x + (int)(t)->across * (t)->vector &&                                         \
         r.x < (t)->low[0] + (int)(t)->width * (t)->vector;                                        \
         r.x += (t)->vector)
#endif
// NOLINTEND(bugprone-macro-parentheses)

/* The kernels wait for memory, so many threads pay better than many registers. */
#define FEW_REGISTERS FERRY_MOST_REGISTERS(80)

/* Defines `static void name(walk, task, totals)`, which has body(task, run, totals) called for
 * every run. `signs` are those of a ferry_reduction. */
#define DEFINE_KERNEL(name, task_type, body, signs) DEFINE_KERNEL_(name, task_type, body, signs)
#define DEFINE_KERNEL_(name, task_type, body, signs)                                               \
  typedef struct {                                                                                 \
    tiling tiles;                                                                                  \
    task_type task;                                                                                \
  } name##_tiled;                                                                                  \
  INLINE void name##_runs(const name##_tiled *t, ferry_one_of block, double *totals) {             \
    FOR_RUNS (&t->tiles, block, r)                                                                 \
      body(&t->task, r, totals);                                                                   \
  }                                                                                                \
  FERRY_REDUCING_KERNEL(name##_kernel, name##_tiled, name##_runs, (ferry_reduction){signs},        \
                        FEW_REGISTERS)                                                             \
  static void name(walk w, const task_type *task, double *totals) {                                \
    walk_with(&w, (ferry_reducing){name##_kernel, {signs}, {0}, task, sizeof *task}, totals);      \
  }

#endif
