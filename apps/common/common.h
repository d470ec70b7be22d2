/* Small things that all measuring programs use. None of them needs a job. */
#ifndef COMMON_H
#define COMMON_H

#include "base/hash.h"
#include "ferry/device.h"
#include "ferry/timer.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

/* Compiles a function for each width of x86 vectors, of which the loader takes the best. A CPU
 * that is held to its oldest instructions would flatter the GPU beside it. */

#if defined __x86_64__ && defined __GLIBC__ && !defined __NVPTX__ && !defined __AMDGCN__
#define CPU_CLONES __attribute__((target_clones("avx512f", "fma", "default")))
#else
#define CPU_CLONES
#endif

/* Seeded random values that depend only on their index, so that the host and any device can
 * make or check any part of an array. */

static inline uint64_t noise_bits(uint64_t seed, int64_t index) {
  return ferry_hash(((uint64_t)index + (seed << 48) + 1) * 0x9e3779b97f4a7c15U);
}

/* From 0 up to 1. */
static inline double noise_fraction(uint64_t seed, int64_t index) {
  return 0x1p-52 * (double)(int64_t)(noise_bits(seed, index) >> 12);
}

/* A device's name in a sentence: "GPU 0 of node7", "emulated device 2 of node7". */

typedef struct {
  char text[288];
} device_label;

static inline device_label label_of(const ferry_device *device) {
  device_label label;
  if (device->kind == FERRY_HOST)
    snprintf(label.text, sizeof label.text, "the CPU of %s", device->host);
  else
    snprintf(label.text, sizeof label.text, "%s %d of %s",
             device->kind == FERRY_GPU ? "GPU" : "emulated device", device->id, device->host);
  return label;
}

/* timing.c: timing for work whose length is not known beforehand. */

typedef struct {
  void (*run)(void *context);
  void *context;
  void (*prepare)(void *context); /* before each run, and not timed; may be NULL */
} timed_work;

/* Of work that did not run. */
static inline ferry_timing no_timing(void) {
  return (ferry_timing){.median = NAN, .least = NAN, .most = NAN, .spread = NAN};
}

/* Whether every run of `a` was over `factor` times as fast as every run of `b`. A single run has no
 * spread, and supports no claim. */
static inline bool is_clearly_faster(ferry_timing a, ferry_timing b, double factor) {
  return a.spread > 0 && b.spread > 0 && factor * a.most < b.least;
}

/* One warm-up, then `repeats` runs. With 0: 20, or as few as 3 in half a second, or as few as 1 in
 * two seconds. */
ferry_timing measure_time(timed_work work, int64_t repeats);

/* software.c: the software that this process runs on. */

/* The runtime and the driver are named by their libraries' files, which hold the version.
 * `driver` is empty if there is none. */
typedef struct {
  char compiler[64], runtime[64], driver[64], mpi[64];
} software;

software software_in_use(void);

#endif
