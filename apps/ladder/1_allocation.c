/* Step 1: allocation. A GPU has memory of its own. One array lives on the host and one only on the
 * device, where the host cannot read it: it takes a second kernel to look at it.
 *
 *   ferry-ladder allocation
 */
#include "ladder.h"

#include <inttypes.h>
#include <omp.h>

bool ladder_allocation(int64_t *on_host, int64_t *seen_on_device, int64_t n, ferry_error *error) {
  for (int64_t i = 0; i < n; i++)
    on_host[i] = 1;

  int device = omp_get_default_device();
  int64_t *on_device = omp_target_alloc((size_t)n * sizeof *on_device, device);
  if (!on_device)
    return n == 0 || ferry_fail(error, FERRY_CANNOT_RUN,
                                "the device has no room for %" PRId64 " elements. Lower --n.", n);

#pragma omp target teams distribute parallel for is_device_ptr(on_device)
  for (int64_t i = 0; i < n; i++)
    on_device[i] = 1;

#pragma omp target teams distribute parallel for is_device_ptr(on_device)                          \
    map(from : seen_on_device[0 : n])
  for (int64_t i = 0; i < n; i++)
    seen_on_device[i] = on_device[i];

  omp_target_free(on_device, device);
  return true;
}
