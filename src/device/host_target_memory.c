/* OpenMP's device memory routines, for a host build whose runtime has none: Clang keeps them in
 * its offload library. The host is the only device. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *omp_target_alloc(size_t bytes, int device) {
  return device == omp_get_initial_device() ? malloc(bytes) : NULL;
}

void omp_target_free(void *memory, int device) {
  (void)device;
  free(memory);
}

int omp_target_memcpy(void *to, const void *from, size_t bytes, size_t to_offset,
                      size_t from_offset, int to_device, int from_device) {
  if (to_device != omp_get_initial_device() || from_device != to_device)
    return 1;
  memcpy((char *)to + to_offset, (const char *)from + from_offset, bytes);
  return 0;
}

int omp_target_is_present(const void *memory, int device) {
  (void)memory;
  return device == omp_get_initial_device();
}

int omp_target_associate_ptr(const void *host, const void *on_device, size_t bytes, size_t offset,
                             int device) {
  (void)host, (void)on_device, (void)bytes, (void)offset, (void)device;
  return 1;
}

int omp_target_disassociate_ptr(const void *host, int device) {
  (void)host, (void)device;
  return 1;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
