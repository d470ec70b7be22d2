/* The solver's kernels are functions for a run of points, on one skeleton. It hands them a struct
 * as scalars, which travel with the launch, and leaves their totals in pinned memory: a `map` or a
 * `reduction` clause would each double the cost of a launch. */
#ifndef POISSON_LAUNCH_H
#define POISSON_LAUNCH_H

#include "base/config.h"
#include "ferry/stencil/lanes.h"
#include "grid/grid.h"

#include <string.h>

#if defined __NVPTX__ || defined __AMDGCN__
#define ON_GPU 1
#else
#define ON_GPU 0
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 9") for

enum { TEAM = 128, MOST_TOTALS = 7, MOST_PARTS = 16384 };
enum { PREFETCHED = 3 }; /* steps of a run that are on their way into a GPU's L2 cache */

typedef struct {
  const ferry_device *device;
  double *parts; /* pinned: [MOST_PARTS][MOST_TOTALS] */
} launch_site;

/* A thread's work: `count` steps along the grid's last axis, from a point or vector of the box. */
typedef struct {
  int x, y, z, count;
  int up, along_z; /* a step, in y and z */
} run;

#define ALONG(r) for (; (r).count > 0; (r).count--, (r).y += (r).up, (r).z += (r).along_z)

/* Starts a later step's value on its way. */
INLINE void look_ahead(run r, const void *values, ferry_type type, int64_t at, int64_t stride) {
  if (ON_GPU && r.count > PREFETCHED)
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
  unsigned width, height, depth, across, blocks, length, rows, parts;
  int low[AXES];
  short vector, is_plane;
} tiling;

/* `box` counts from the share's first point. Runs are about `length` long, if that leaves the
 * device enough of them. */
tiling tile(const launch_site *site, ferry_box box, int axes, int vector, int length);

/* The first `sums` of the totals are added up, and of the others the largest is kept. */
void collect_totals(const launch_site *site, const tiling *t, int count, int sums, double *totals);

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

INLINE double joined(double total, double value, bool is_sum) {
  return is_sum ? total + value : larger_or_nan(total, value);
}

INLINE void start_totals(double *mine, int sums) {
  UNROLLED(int k = 0; k < MOST_TOTALS; k++)
  mine[k] = k < sums ? 0 : -INFINITY;
}

#if ON_GPU
/* On NVIDIA, each warp first gathers its own. OMP_TEAMS_THREAD_LIMIT may cut the last one short. */
INLINE void leave_totals(const double *mine, int count, int sums, double *part) {
  enum { GROUP = FERRY_ON_WARPS ? 32 : 1, GROUPS = TEAM / GROUP };
  static __attribute__((address_space(3), loader_uninitialized)) double shared[MOST_TOTALS][GROUPS];
  int thread = omp_get_thread_num(), threads = omp_get_num_threads();
  UNROLLED(int k = 0; k < count; k++) {
    double total = mine[k];
    UNROLLED(int distance = GROUP / 2; distance > 0; distance /= 2) {
      double both = joined(total, ferry_lane_f64(total, distance), k < sums);
      total = thread + distance < threads ? both : total;
    }
    if (thread % GROUP == 0)
      shared[k][thread / GROUP] = total;
  }
#pragma omp barrier
  for (int k = thread; k < count; k += threads) {
    double total = shared[k][0];
    for (int group = 1; group * GROUP < threads; group++)
      total = joined(total, shared[k][group], k < sums);
    part[k] = total;
  }
#pragma omp barrier
}

/* A part is a team's. */
#define FOR_PARTS(t, part)                                                                         \
  for (unsigned part = omp_get_team_num(); part < (t)->parts; part += omp_get_num_teams())
#define FOR_RUNS(t, part, r)                                                                       \
  for (unsigned first = (part) * TEAM; first < (t)->rows * (t)->across;                            \
       first += (t)->parts * TEAM)                                                                 \
    for (unsigned item = first + omp_get_thread_num(); item < first + TEAM;                        \
         item += omp_get_num_threads())                                                            \
      for (run r = run_at(t, item / (t)->across, item % (t)->across);                              \
           r.count && item < (t)->rows * (t)->across; r.count = 0)
#else
INLINE void leave_totals(const double *mine, int count, int sums, double *part) {
  memcpy(part, mine, (size_t)count * sizeof *mine);
  (void)sums;
}

// NOLINTBEGIN(bugprone-macro-parentheses): they declare their arguments
/* A part is a thread's, which goes along whole blocks. */
#define FOR_PARTS(t, part)                                                                         \
  for (unsigned part = omp_get_thread_num(); part < (t)->parts; part += omp_get_num_threads())
#define FOR_RUNS(t, part, r)                                                                       \
  for (uint64_t line = (uint64_t)(t)->rows * (part) / (t)->parts;                                  \
       line < (uint64_t)(t)->rows * ((part) + 1) / (t)->parts; line++)                             \
    for (run r = run_at(t, (unsigned)line, 0), first = r;                                          \
         r.x < first.x + (int)(t)->across * (t)->vector &&                                         \
         r.x < (t)->low[0] + (int)(t)->width * (t)->vector;                                        \
         r.x += (t)->vector)
// NOLINTEND(bugprone-macro-parentheses)
#endif

/* The kernels wait for memory, so many threads pay better than many registers. A bound of 768
 * threads leaves each 80. */
#if FERRY_NVPTX
#define FEW_REGISTERS ompx_attribute(__attribute__((launch_bounds(768))))
#else
#define FEW_REGISTERS
#endif
#define ON_TEAMS(...) FERRY_PRAGMA(omp target teams __VA_ARGS__)

/* LLVM's runtime passes at most 32 scalars to a parallel region. */
enum { LAUNCH_WORDS = 30 };
#define TEN_WORDS(f, n)                                                                            \
  f(n, 0), f(n, 1), f(n, 2), f(n, 3), f(n, 4), f(n, 5), f(n, 6), f(n, 7), f(n, 8), f(n, 9)
#define ALL_WORDS(f) TEN_WORDS(f, 0), TEN_WORDS(f, 1), TEN_WORDS(f, 2)
#define WORD_NAME(tens, ones) word##tens##ones
#define WORD_COPY(tens, ones) WORD_NAME(tens, ones) = sent.words[10 * (tens) + (ones)]

/* Defines `static void name(site, task, tiles, totals)`, which calls body(task, run, totals) for
 * every run, and returns when all is done. The `count` totals are this rank's. */
#define DEFINE_KERNEL(name, task_type, body, count, sums)                                          \
  static void name(const launch_site *site, const task_type *task, tiling tiles, double *totals) { \
    typedef union {                                                                                \
      uint64_t words[LAUNCH_WORDS];                                                                \
      struct {                                                                                     \
        task_type task;                                                                            \
        tiling tiles;                                                                              \
        double *parts;                                                                             \
      };                                                                                           \
    } parcel;                                                                                      \
    _Static_assert(sizeof(parcel) == LAUNCH_WORDS * sizeof(uint64_t), "the task is too large");    \
    parcel sent = {{0}};                                                                           \
    sent.task = *task;                                                                             \
    sent.tiles = tiles;                                                                            \
    sent.parts = site->parts;                                                                      \
    uint64_t ALL_WORDS(WORD_COPY);                                                                 \
    bool on_gpu = site->device->kind == FERRY_GPU;                                                 \
    int teams = on_gpu ? (int)tiles.parts : 1, threads = on_gpu ? TEAM : (int)tiles.parts;         \
    if (tiles.parts) {                                                                             \
      ON_TEAMS(device(site->device->id) num_teams(teams) thread_limit(threads) FEW_REGISTERS)      \
      FERRY_PRAGMA(omp parallel) {                                                                 \
        const parcel got = {{ALL_WORDS(WORD_NAME)}};                                               \
        FOR_PARTS(&got.tiles, part) {                                                              \
          double mine[MOST_TOTALS];                                                                \
          start_totals(mine, sums);                                                                \
          FOR_RUNS(&got.tiles, part, r) body(&got.task, r, mine);                                  \
          if (count)                                                                               \
            leave_totals(mine, count, sums, got.parts + (size_t)part * (count));                   \
        }                                                                                          \
      }                                                                                            \
    }                                                                                              \
    collect_totals(site, &tiles, count, sums, totals);                                             \
  }

#endif
