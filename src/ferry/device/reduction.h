/* The one reduction. Each block leaves its totals on the device, and a second kernel joins them,
 * always in the same order. A `reduction` clause allocates memory at every launch, has no fixed
 * order, and reaches a third of the bandwidth. */
#ifndef FERRY_DEVICE_REDUCTION_H
#define FERRY_DEVICE_REDUCTION_H

#include "kernel.h"
#include "lanes.h"

enum { FERRY_MOST_REDUCED = 8, FERRY_MOST_REDUCING_THREADS = 256 /* in a block */ };

/* A sign for each total: '+' for a sum, '<' for a minimum and '>' for a maximum, as in {"++>"}.
 * A NaN anywhere makes its total NaN. */
typedef struct {
  char signs[FERRY_MOST_REDUCED];
} ferry_reduction;

#define FERRY_FOR_TOTALS(k, reduction) /* NOLINTBEGIN(bugprone-macro-parentheses) */               \
  FERRY_PRAGMA(GCC unroll 8)                                                                       \
  for (int k = 0; k < FERRY_MOST_REDUCED; k++)                                                     \
    if ((reduction).signs[k]) /* NOLINTEND(bugprone-macro-parentheses) */

FERRY_INLINE double ferry_empty_total(char sign) {
  return sign == '+' ? 0 : sign == '<' ? __builtin_inf() : -__builtin_inf();
}

FERRY_INLINE double ferry_joined(char sign, double total, double value) {
  bool wins = (sign == '<' ? value < total : value > total) | (value != value);
  return sign == '+' ? total + value : wins ? value : total;
}

/* For the first of a warp's lanes. OMP_TEAMS_THREAD_LIMIT may leave it fewer than 32. */
FERRY_INLINE double ferry_warp_total(char sign, double value, int lanes_from_here) {
  FERRY_PRAGMA(GCC unroll 5)
  for (int distance = 16; distance > 0; distance /= 2) {
    double both = ferry_joined(sign, value, ferry_lane_f64(value, distance));
    value = distance < lanes_from_here ? both : value;
  }
  return value;
}

/* All threads of a block call it, and the first gets the total. */
FERRY_INLINE double ferry_block_total(char sign, double value) {
  enum { GROUP = FERRY_ON_WARPS ? 32 : 1 };
  if (!FERRY_ON_GPU)
    return value;
  FERRY_BLOCK_MEMORY double of_groups[FERRY_MOST_REDUCING_THREADS / GROUP];
  ferry_one_of thread = ferry_this_thread();
  if (GROUP > 1)
    value = ferry_warp_total(sign, value, thread.count - thread.index);
  if (thread.index % GROUP == 0)
    of_groups[thread.index / GROUP] = value;
  FERRY_BLOCK_BARRIER
  for (int group = 1; thread.index == 0 && group * GROUP < thread.count; group++)
    value = ferry_joined(sign, value, of_groups[group]);
  FERRY_BLOCK_BARRIER
  return value;
}

/* It comes before the task of a reducing kernel. */
typedef struct {
  double *totals; /* [total][block] */
  int64_t blocks; /* that were asked for, on which the order depends */
} ferry_block_totals;

/* Defines a kernel that calls body(&task, block, totals) on every thread of every block. The totals
 * start empty, and the body adds to them. */
#define FERRY_REDUCING_KERNEL(name, task_type, body, reduction, clauses)                           \
  FERRY_REDUCING_KERNEL_(name, task_type, body, reduction, clauses)
#define FERRY_REDUCING_KERNEL_(name, task_type, body, reduction, clauses)                          \
  typedef struct {                                                                                 \
    ferry_block_totals room;                                                                       \
    task_type task;                                                                                \
  } name##_parcel;                                                                                 \
  FERRY_INLINE void name##_blocks(const name##_parcel *parcel) {                                   \
    const ferry_reduction how = reduction;                                                         \
    FERRY_FOR_BLOCKS (block, (int)parcel->room.blocks) {                                           \
      double totals[FERRY_MOST_REDUCED];                                                           \
      FERRY_FOR_TOTALS (k, how)                                                                    \
        totals[k] = ferry_empty_total(how.signs[k]);                                               \
      body(&parcel->task, (ferry_one_of){block, (int)parcel->room.blocks}, totals);                \
      FERRY_FOR_TOTALS (k, how) {                                                                  \
        double total = ferry_block_total(how.signs[k], totals[k]);                                 \
        if (ferry_this_thread().index == 0)                                                        \
          parcel->room.totals[k * parcel->room.blocks + block] = total;                            \
      }                                                                                            \
    }                                                                                              \
  }                                                                                                \
  FERRY_KERNEL_WITH(name, name##_parcel, name##_blocks, clauses)

#endif
