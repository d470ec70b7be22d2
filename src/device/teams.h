/* The shape of a launch that suits a device. */
#ifndef FERRY_TEAMS_H
#define FERRY_TEAMS_H

#include "base/base.h"
#include "ferry/device.h"
#include "ferry/device/kernel.h"

#include <limits.h>

/* For `count` blocks, which on a GPU have `size` threads. */
static inline ferry_teams ferry_device_teams(const ferry_device *device, int64_t count, int size) {
  if (device->kind != FERRY_GPU)
    return (ferry_teams){1, (int)clamped(count, 1, device->processors)};
  int64_t most = INT_MAX / size; /* the runtime counts a launch's threads in 32 bits */
  return (ferry_teams){(int)clamped(count, 1, most), size};
}

static inline int ferry_blocks_of(const ferry_device *device, ferry_teams teams) {
  return device->kind == FERRY_GPU ? teams.count : teams.size;
}

/* For a plain loop's thread_limit. A CPU's threads are not worth waking for a little work, and GCC
 * would otherwise start one per core in every rank. */
static inline int ferry_loop_threads(const ferry_device *device, int64_t points) {
  return device->kind == FERRY_GPU ? 128 : (int)clamped(points / 32768, 1, device->processors);
}

/* For FERRY_FOR_EACH, with `items` that have so many points in all. */
static inline ferry_teams ferry_loop_teams(const ferry_device *device, int64_t items,
                                           int64_t points) {
  int threads = ferry_loop_threads(device, points);
  return ferry_device_teams(device, device->kind == FERRY_GPU ? groups_of(items, threads) : threads,
                            threads);
}

#endif
