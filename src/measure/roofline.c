#include "roofline.h"

#include "ferry/buffer.h"
#include "ferry/timer.h"
#include "messages.h"
#include "triad.h"
#include "vendor/gpu.h"

#include <math.h>

enum { MIB = 1 << 20 };

typedef struct {
  const ferry_device *device;
  int64_t count;
  double *a, *b, *c;
} triad_arrays;

static void run_triad(void *context) {
  const triad_arrays *arrays = context;
  triad_tuned(arrays->device, arrays->count, arrays->a, arrays->b, arrays->c, 3);
}

static void fill(const triad_arrays *arrays) {
  int64_t count = arrays->count;
  double *b = arrays->b, *c = arrays->c;
#pragma omp target teams distribute parallel for device(arrays->device->id) is_device_ptr(b, c)    \
    thread_limit(ferry_device_teams(arrays->device, 1, 256).size)
  for (int64_t i = 0; i < count; i++) {
    b[i] = (double)i;
    c[i] = (double)(i % 1021);
  }
}

static bool check_last(const triad_arrays *arrays, ferry_error *error) {
  int64_t last = arrays->count - 1;
  double found = NAN, expected = (double)(last + 3 * (last % 1021));
  return ferry_copy_from_device(arrays->device, &found, arrays->a + last, sizeof found, error) &&
         (found == expected ||
          ferry_fail(error, FERRY_WRONG_RESULT, "a triad on device %d of %s gave %g, not %g.",
                     arrays->device->id, arrays->device->host, found, expected));
}

/* Larger than the caches if memory allows, and no larger than a steady figure needs. */
static int64_t choose_count(const ferry_device *device, double wanted, int ranks) {
  double bytes = fmin(fmax(wanted, 24.0 * MIB / ranks), 256 * MIB);
  if (device->kind == FERRY_GPU)
    bytes =
        fmin(fmin(fmax(wanted, 128 * MIB), 1024 * MIB), ferry_gpu_memory_available(device->id) / 4);
  return (int64_t)fmax(bytes / sizeof(double) / 32, 1) * 32;
}

bool measure_job_bandwidth(const ferry_job *job, int64_t array_bytes, double *bandwidth,
                           ferry_error *error) {
  const ferry_device *device = ferry_job_device(job, 0);
  triad_arrays arrays = {device, choose_count(device, (double)array_bytes, ferry_job_ranks(job))};
  int64_t bytes = 3 * arrays.count * (int64_t)sizeof(double);
  if (device->kind != FERRY_GPU || device->sharer_index == 0)
    arrays.a = ferry_device_alloc(device, bytes, error);
  if (arrays.a) {
    arrays.b = arrays.a + arrays.count;
    arrays.c = arrays.b + arrays.count;
    fill(&arrays);
    run_triad(&arrays);
  }

  double mine = 0;
  if (ferry_job_agree(job, error) && arrays.a) { /* CPU ranks must load their memory together */
    mine = (double)bytes / ferry_time(run_triad, &arrays, NULL).median;
    check_last(&arrays, error);
  }
  ferry_device_free(device, arrays.a);
  *bandwidth = ferry_sum(job, mine);
  return ferry_job_agree(job, error);
}
