#include "kernel.h"

#include <ferry/timer.h>
#include <omp.h>

void run_on_devices(const ferry_job *job, const double *x, double *y, int64_t size,
                    int64_t slice_size) {
  ferry_chunks shares = ferry_chunks_of_count((ferry_range){0, size}, ferry_job_device_count(job));
  char queues[ferry_job_device_count(job)][QUEUES];

  for (int device = 0; device < shares.count; device++) {
    omp_set_default_device(ferry_job_device(job, device)->id);
    ferry_chunks slices = ferry_chunks_of_size(ferry_chunk(shares, device), slice_size);
    for (int64_t k = 0; k < slices.count; k++) {
      ferry_range slice = ferry_chunk(slices, k);
      queue_slice(x + slice.begin, y + slice.begin, slice.size, &queues[device][k % QUEUES]);
    }
  }
#pragma omp taskwait
}

/* Inside `target data`, the kernel's map clauses find the arrays present, and copy nothing. One
 * slice on one device stands for all. */
double time_without_transfers(const ferry_job *job, const double *x, double *y, int64_t size,
                              int64_t slice_size) {
  int64_t sample = size < slice_size ? size : slice_size;
  double seconds[5] = {0};
  char queue;
  if (size == 0)
    return 0;
#pragma omp target data map(to : x[0 : sample], y[0 : sample])
  for (int k = 0; k < 5; k++) {
    double start = ferry_now();
    queue_slice(x, y, sample, &queue);
#pragma omp taskwait
    seconds[k] = ferry_now() - start;
  }
  return ferry_timing_of(seconds, 5).median * (double)size / (double)sample /
         ferry_job_device_count(job);
}
