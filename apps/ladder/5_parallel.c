/* Step 5: parallel. Each GPU gets a chunk of the array. A target region goes to the device that is
 * the default when it is queued, so all GPUs' slices are queued first, and awaited together.
 *
 *   ferry-ladder parallel --n 2^27
 */
#include "ladder.h"

#include <omp.h>

void ladder_parallel(const ferry_job *job, int64_t *values, int64_t n, workload work) {
  ferry_chunks shares = ferry_chunks_of_count((ferry_range){0, n}, ferry_job_device_count(job));
  int usual_device = omp_get_default_device();

  for (int k = 0; k < shares.count; k++) {
    omp_set_default_device(ferry_job_device(job, k)->id);
    ladder_queue_slices(values, ferry_chunk(shares, k), work);
  }
#pragma omp taskwait
  omp_set_default_device(usual_device);
}
