/* Step 2: movement. map(tofrom:) makes room on the device, copies the array in before the loop,
 * and copies it out afterwards.
 *
 *   ferry-ladder movement
 */
#include "ladder.h"

void ladder_movement(int64_t *values, int64_t n, workload work) {
  int64_t intensity = work.intensity;
#pragma omp target teams distribute parallel for map(tofrom : values[0 : n])
  for (int64_t i = 0; i < n; i++)
    values[i] = increment(values[i], intensity);
}
