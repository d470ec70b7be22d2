/* Step 1: allocation. A GPU has memory of its own. One array lives on the host and one only on the
 * device, where the host cannot read it: it takes a second kernel to look at it.
 *
 * `target` runs the next statement on the device, and `teams distribute parallel for` spreads the
 * loop's iterations over all its threads. is_device_ptr says that a pointer is the device's own.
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
  if (n > 0 && !on_device)
    return ferry_fail(error, FERRY_CANNOT_RUN, "the device has no room for %" PRId64 " elements.",
                      n);

#pragma omp target teams distribute parallel for is_device_ptr(on_device)
  for (int64_t i = 0; i < n; i++)
    on_device[i] = 1;

  /* map(from:) brings a copy back; the next step is about that. */
#pragma omp target teams distribute parallel for is_device_ptr(on_device)                          \
    map(from : seen_on_device[0 : n])
  for (int64_t i = 0; i < n; i++)
    seen_on_device[i] = on_device[i];

  omp_target_free(on_device, device);
  return true;
}
