/* Step 3: slices. The array may be larger than the GPU's memory, so each slice is copied in,
 * worked on and copied out before the next one starts.
 *
 *   ferry-ladder slices --n 2_000_000 --slice-size 1000
 */
#include "ladder.h"

void ladder_slices(int64_t *values, int64_t n, workload work) {
  ferry_chunks slices = ferry_chunks_of_size((ferry_range){0, n}, work.slice_size);
  int64_t intensity = work.intensity;

  for (int64_t k = 0; k < slices.count; k++) {
    int64_t *slice = values + ferry_chunk(slices, k).begin, size = ferry_chunk(slices, k).size;
#pragma omp target teams distribute parallel for map(tofrom : slice[0 : size])
    for (int64_t i = 0; i < size; i++)
      slice[i] = increment(slice[i], intensity);
  }
}
