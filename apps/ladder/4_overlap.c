/* Step 4: overlap. A GPU can copy in, compute and copy out at the same time, if the host's memory
 * is pinned. With nowait, the host queues a slice and goes on to the next. With depend, each slice
 * waits for the last one in its queue, so that no more than QUEUES are on the device at once.
 *
 *   ferry-ladder overlap --n 2^27 --intensity 1000
 */
#include "ladder.h"

void ladder_queue_slices(int64_t *values, ferry_range range, workload work) {
  ferry_chunks slices = ferry_chunks_of_size(range, work.slice_size);
  int64_t intensity = work.intensity;

  for (int64_t k = 0; k < slices.count; k++) {
    int64_t *slice = values + ferry_chunk(slices, k).begin, size = ferry_chunk(slices, k).size;
    int64_t queue = ferry_chunk(slices, k % QUEUES).begin; /* its first element stands for it */
#pragma omp target teams distribute parallel for nowait depend(inout : values[queue])              \
    map(tofrom : slice[0 : size])
    for (int64_t i = 0; i < size; i++)
      slice[i] = increment(slice[i], intensity);
  }
}

void ladder_overlap(int64_t *values, int64_t n, workload work) {
  ladder_queue_slices(values, (ferry_range){0, n}, work);
#pragma omp taskwait
}
