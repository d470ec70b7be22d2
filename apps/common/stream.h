/* Memory bandwidth, by the kernels of McCalpin's STREAM and a dot product. */
#ifndef COMMON_STREAM_H
#define COMMON_STREAM_H

#include "device/queue.h"
#include "ferry/timer.h"

typedef enum {
  STREAM_COPY,  /* out = x */
  STREAM_MUL,   /* out = s x */
  STREAM_ADD,   /* out = x + y */
  STREAM_TRIAD, /* out = x + s y */
  STREAM_DOT,   /* the sum of x y */
  STREAM_OPERATIONS
} stream_operation;

typedef struct {
  const ferry_device *device;
  bool single;
  int64_t count;
  void *x, *y, *out; /* on the device, filled up with zeros to whole vectors */
  ferry_queue *queue;
} stream_arrays;

const char *stream_name(stream_operation operation);

/* Call stream_destroy in any case. */
bool stream_create(stream_arrays *arrays, const ferry_device *device, bool single, int64_t count,
                   ferry_error *error);
void stream_destroy(stream_arrays *arrays);

/* Times an operation on random values, and verifies every element. `repeats` may be 0. */
bool stream_measure(const stream_arrays *arrays, stream_operation operation, bool tuned,
                    int64_t repeats, ferry_timing *timing, ferry_error *error);

/* What one run reads and writes, and computes. */
double stream_bytes(const stream_arrays *arrays, stream_operation operation);
double stream_flops(const stream_arrays *arrays, stream_operation operation);

#endif
