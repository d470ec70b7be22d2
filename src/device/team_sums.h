/* Sums without a reduction clause, which allocates memory at every launch. Each team leaves its
 * part on the device, and the host adds those up, always in the same order. */
#ifndef FERRY_DEVICE_TEAM_SUMS_H
#define FERRY_DEVICE_TEAM_SUMS_H

#include "ferry/buffer.h"
#include "teams.h"

#include <math.h>
#include <omp.h>

/* Parts come in whole waves if one, two, three, four or six teams fit on a multiprocessor. */
enum { SUMMING_TEAM = 256, PARTS_PER_PROCESSOR = 12, MOST_SUMS = 3 };

typedef struct {
  double *on_device, *on_host; /* [part][sum] */
} team_sums;

/* Call team_sums_destroy in any case. */
static inline bool team_sums_create(team_sums *sums, const ferry_device *device,
                                    ferry_error *error) {
  int64_t bytes = (int64_t)sizeof(double) * MOST_SUMS * PARTS_PER_PROCESSOR * device->processors;
  return (sums->on_device = ferry_device_alloc(device, bytes, error)) &&
         (sums->on_host = ferry_pinned_alloc(device, bytes, error));
}

static inline void team_sums_destroy(team_sums *sums, const ferry_device *device) {
  ferry_device_free(device, sums->on_device);
  ferry_pinned_free(device, sums->on_host);
}

static inline double larger_or_nan(double a, double b) {
  return a < b || b != b ? b : a;
}

/* Called by all threads of a team, each with `count` values. The first `sums` of them are added up,
 * and of the others the largest is kept. `shared` is in team memory. */
static inline void team_totals_leave(double shared[][SUMMING_TEAM], const double *mine, int count,
                                     int sums, double *part) {
  for (int k = 0; k < count; k++)
    shared[k][omp_get_thread_num()] = mine[k];
#pragma omp barrier
  for (int k = omp_get_thread_num(); k < count; k += omp_get_num_threads()) {
    double total = k < sums ? 0 : -INFINITY;
#pragma GCC unroll 4
    for (int thread = 0; thread < omp_get_num_threads(); thread++)
      total = k < sums ? total + shared[k][thread] : larger_or_nan(total, shared[k][thread]);
    part[k] = total;
  }
#pragma omp barrier
}

/* The totals are NaN if the copy fails. */
static inline void team_totals_collect(const team_sums *room, const ferry_device *device, int parts,
                                       int count, int sums, double *totals) {
  bool copied = ferry_copy_from_device(device, room->on_host, room->on_device,
                                       (int64_t)sizeof(double) * parts * count, &(ferry_error){0});
  for (int k = 0; k < count; k++) {
    totals[k] = !copied ? NAN : k < sums ? 0 : -INFINITY;
    for (const double *part = room->on_host;
         copied && part < room->on_host + (int64_t)parts * count; part += count)
      totals[k] = k < sums ? totals[k] + part[k] : larger_or_nan(totals[k], part[k]);
  }
}

/* The same two, for sums alone. */
static inline void team_sums_leave(double shared[][SUMMING_TEAM], const double *mine, int count,
                                   double *part) {
  team_totals_leave(shared, mine, count, count, part);
}

static inline void team_sums_collect(const team_sums *sums, const ferry_device *device, int parts,
                                     int count, double *totals) {
  team_totals_collect(sums, device, parts, count, count, totals);
}

#endif
