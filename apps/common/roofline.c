#include "roofline.h"

#include "device/vendor/gpu.h"
#include "job/job.h"
#include "stream.h"

#include <math.h>

enum { MIB = 1 << 20, REPEATS = 5 };

/* Larger than the caches if memory allows, and no larger than a steady figure needs. An emulated
 * device's speed means little, and is not worth most of a small run's time. */
static int64_t choose_count(const ferry_device *device, double wanted, int ranks) {
  double least = device->kind == FERRY_HOST ? 24.0 * MIB / ranks : MIB;
  double bytes = fmin(fmax(wanted, least), 256 * MIB);
  if (device->kind == FERRY_GPU)
    bytes =
        fmin(fmin(fmax(wanted, 128 * MIB), 1024 * MIB), ferry_gpu_memory_available(device->id) / 4);
  return (int64_t)fmax(bytes / sizeof(double), 1);
}

bool measure_job_bandwidth(const ferry_job *job, int64_t array_bytes, double *bandwidth,
                           ferry_error *error) {
  const ferry_device *device = ferry_job_device(job, 0);
  bool takes_part = device->kind != FERRY_GPU || device->sharer_index == 0;
  stream_arrays arrays = {.device = device};
  if (takes_part)
    stream_create(&arrays, device, false,
                  choose_count(device, (double)array_bytes, ferry_job_ranks(job)), error);

  double mine = 0;
  ferry_timing timing;
  if (ferry_job_agree(job, error) && takes_part && /* CPU ranks must load their memory together */
      stream_measure(&arrays, STREAM_TRIAD, true, REPEATS, &timing, error))
    mine = stream_bytes(&arrays, STREAM_TRIAD) / timing.median;
  stream_destroy(&arrays);
  *bandwidth = ferry_job_sum(job, mine);
  return ferry_job_agree(job, error);
}
