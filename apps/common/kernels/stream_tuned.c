/* Memory is only kept busy by many bytes in flight: every access here moves 16. */
#include "base/real.h"
#include "kernels.h"

enum { TEAM = 256, TEAMS_PER_PROCESSOR = 4, LOADS = 4, BLOCK = TEAM * LOADS };

static inline double vector_dot(vector a, vector b) {
  double sum = 0;
  for (int e = 0; e < VECTOR; e++)
    sum += (double)a[e] * b[e];
  return sum;
}

/* A thread's part of the block that starts at `first`. A whole one has all its loads up front. */
static inline double block_dot(const vector *x, const vector *y, int64_t first, int64_t count) {
  double sum = 0;
  if (first + BLOCK - TEAM < count)
    for (int load = 0; load < BLOCK; load += TEAM)
      sum += vector_dot(x[first + load], y[first + load]);
  else
    for (int64_t i = first; i < count; i += TEAM)
      sum += vector_dot(x[i], y[i]);
  return sum;
}

typedef struct {
  const vector *x, *y;
  vector *out;
  int64_t count;
  stream_operation operation;
} stream_task;

FERRY_INLINE void dot_blocks(const stream_task *t, ferry_one_of block, double *sum) {
  for (int64_t first = (int64_t)block.index * BLOCK; first < t->count;
       first += (int64_t)block.count * BLOCK) {
    FERRY_FOR_THREADS (thread, TEAM)
      *sum += block_dot(t->x, t->y, first + thread, t->count);
  }
}

FERRY_REDUCING_KERNEL(TYPED(dot), stream_task, dot_blocks, (ferry_reduction){"+"}, )

/* The operation is a constant wherever this is inlined. */
FERRY_INLINE void stream_vectors(const stream_task *t, stream_operation operation) {
  const real scale = STREAM_SCALE;
  FERRY_FOR_EACH (i, t->count) {
    vector value = t->x[i];
    if (operation == STREAM_MUL)
      value = scale * value;
    if (operation == STREAM_ADD)
      value += t->y[i];
    if (operation == STREAM_TRIAD)
      value += scale * t->y[i];
    t->out[i] = value;
  }
}

FERRY_INLINE void stream_any(const stream_task *t) {
  FERRY_PRAGMA(GCC unroll 4)
  for (stream_operation operation = 0; operation < STREAM_DOT; operation++)
    if (operation == t->operation)
      stream_vectors(t, operation);
}

FERRY_KERNEL(TYPED(streamer), stream_task, stream_any)

/* One vector per thread and array, and as many teams as that takes. */
double TYPED(stream_tuned)(const stream_arrays *arrays, stream_operation operation) {
  const ferry_device *device = arrays->device;
  stream_task t = {arrays->x, arrays->y, arrays->out, groups_of(arrays->count, VECTOR), operation};
  double sum = 0;
  if (operation == STREAM_DOT) {
    ferry_teams teams =
        ferry_device_teams(device, (int64_t)TEAMS_PER_PROCESSOR * device->processors, TEAM);
    ferry_queue_totals(arrays->queue, (ferry_reducing){TYPED(dot), {"+"}, teams, &t, sizeof t},
                       &sum);
  } else {
    ferry_teams teams = ferry_device_teams(device, groups_of(t.count, TEAM), TEAM);
    ferry_queue_launch(arrays->queue, TYPED(streamer), teams, &t, sizeof t);
    ferry_queue_wait(arrays->queue, NULL);
  }
  return sum;
}
