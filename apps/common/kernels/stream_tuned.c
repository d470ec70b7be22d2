/* Memory is only kept busy by many bytes in flight: every access here moves 16. */
#include "base/real.h"
#include "kernels.h"

enum { TEAM = SUMMING_TEAM, TEAMS_PER_PROCESSOR = 4, LOADS = 4, BLOCK = TEAM * LOADS };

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

static double TYPED(dot)(const stream_arrays *arrays, int64_t count) {
  const ferry_device *device = arrays->device;
  const vector *x = arrays->x, *y = arrays->y;
  double *part_sums = arrays->sums.on_device, total;
  ferry_teams teams =
      ferry_cooperating_teams(device, (int64_t)TEAMS_PER_PROCESSOR * device->processors, TEAM);
  int parts = teams.count;

#pragma omp target teams device(device->id) is_device_ptr(x, y, part_sums) num_teams(parts)        \
    thread_limit(teams.size)
  {
    double shared[1][TEAM];
#if defined __NVPTX__ || defined __AMDGCN__ /* a CPU has no such memory, and would say so */
#pragma omp allocate(shared) allocator(omp_pteam_mem_alloc)
#endif
#pragma omp parallel
    for (int part = omp_get_team_num(); part < parts; part += omp_get_num_teams()) {
      double sum = 0;
      for (int64_t block = (int64_t)part * BLOCK; block < count; block += (int64_t)parts * BLOCK)
        for (int thread = omp_get_thread_num(); thread < TEAM; thread += omp_get_num_threads())
          sum += block_dot(x, y, block + thread, count);
      team_sums_leave(shared, &sum, 1, part_sums + part);
    }
  }
  team_sums_collect(&arrays->sums, device, parts, 1, &total);
  return total;
}

/* One vector per thread and array, and as many teams as that takes. */
double TYPED(stream_tuned)(const stream_arrays *arrays, stream_operation operation) {
  const vector *x = arrays->x, *y = arrays->y;
  const real scale = STREAM_SCALE;
  vector *out = arrays->out;
  int64_t count = (arrays->count + VECTOR - 1) / VECTOR;
  ferry_teams teams = ferry_device_teams(arrays->device, (count + TEAM - 1) / TEAM, TEAM);
  int device = arrays->device->id;
  switch (operation) {
  case STREAM_COPY:
#pragma omp target teams distribute parallel for device(device) is_device_ptr(out, x)              \
    num_teams(teams.count) thread_limit(teams.size)
    for (int64_t i = 0; i < count; i++)
      out[i] = x[i];
    return 0;
  case STREAM_MUL:
#pragma omp target teams distribute parallel for device(device) is_device_ptr(out, x)              \
    num_teams(teams.count) thread_limit(teams.size)
    for (int64_t i = 0; i < count; i++)
      out[i] = scale * x[i];
    return 0;
  case STREAM_ADD:
#pragma omp target teams distribute parallel for device(device) is_device_ptr(out, x, y)           \
    num_teams(teams.count) thread_limit(teams.size)
    for (int64_t i = 0; i < count; i++)
      out[i] = x[i] + y[i];
    return 0;
  case STREAM_TRIAD:
#pragma omp target teams distribute parallel for device(device) is_device_ptr(out, x, y)           \
    num_teams(teams.count) thread_limit(teams.size)
    for (int64_t i = 0; i < count; i++)
      out[i] = x[i] + scale * y[i];
    return 0;
  default: /* the host's reduction clause costs nothing */
    return arrays->device->kind == FERRY_HOST ? TYPED(stream_plain)(arrays, operation)
                                              : TYPED(dot)(arrays, count);
  }
}
