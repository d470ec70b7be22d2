/* The shape of a launch that suits a device. */
#ifndef FERRY_TEAMS_H
#define FERRY_TEAMS_H

#include "base/base.h"
#include "ferry/device.h"

#include <limits.h>
#include <omp.h>

/* Values for the num_teams and thread_limit clauses. */
typedef struct {
  int count, size;
} ferry_teams;

/* On a GPU, `count` teams of `size` threads, as far as the clause can hold that. On a CPU, one
 * team of the rank's threads, because its runtime would try to start them all. */
static inline ferry_teams ferry_device_teams(const ferry_device *device, int64_t count, int size) {
  if (device->kind != FERRY_GPU)
    return (ferry_teams){1, device->processors};
  int64_t most = INT_MAX / size; /* the runtime counts a launch's threads in 32 bits */
  return (ferry_teams){(int)(count < 1 ? 1 : count < most ? count : most), size};
}

/* For a plain loop's thread_limit. A CPU's threads are not worth waking for a little work, and GCC
 * would otherwise start one per core in every rank. */
static inline int ferry_loop_threads(const ferry_device *device, int64_t points) {
  return device->kind == FERRY_GPU ? 128 : (int)clamped(points / 32768, 1, device->processors);
}

/* For a kernel whose threads work together through team memory. A CPU's barriers are too dear for
 * that: there each team is one thread, which plays all the parts. */
static inline ferry_teams ferry_cooperating_teams(const ferry_device *device, int64_t count,
                                                  int size) {
  int cores = device->processors < omp_get_num_procs() ? device->processors : omp_get_num_procs();
  return device->kind == FERRY_GPU ? ferry_device_teams(device, count, size)
                                   : (ferry_teams){cores, 1};
}

#endif
