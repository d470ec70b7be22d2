/* One loop, out = x + y or x * y, written for the CPU and for a device. To add, out is y. */
#ifndef VECADD_KERNELS_H
#define VECADD_KERNELS_H

#include "ferry/device.h"

#include <stdbool.h>

enum { MOST_INTENSITY = 1 << 16 };

/* After the operation, each element takes `intensity` steps of value * one + one. The compiler
 * cannot know that `one` is 1, and the results are still whole numbers that a check can predict. */
typedef struct {
  const ferry_device *device;
  bool multiply;
  int intensity, team_size;
  float one;
} loop;

void loop_on_cpu(loop l, int threads, int64_t n, const float *x, const float *y, float *out);

/* This takes the host's arrays, and maps them. */
void loop_with_transfers(loop l, int64_t n, const float *x, const float *y, float *out);

/* These take arrays that the device can reach. The tuned one needs them aligned to 16 bytes, and
 * filled up to a multiple of four. */
void loop_plain(loop l, int64_t n, const float *x, const float *y, float *out);
void loop_tuned(loop l, int64_t n, const float *x, const float *y, float *out);

#endif
