/* Pinned memory is ordinary huge pages that are registered with the driver, which is eight times
 * quicker than LLVM's pinned allocator. */
#include "ferry/buffer.h"

#include "base/base.h"
#include "base/config.h"
#include "vendor/gpu.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

/* LLVM's own way to pin. Where a GPU can use them, pinning ordinary pages is eight times quicker.
 */
void *llvm_omp_target_alloc_host(size_t bytes, int device);
void llvm_omp_target_free_host(void *memory, int device);

void *ferry_device_alloc(const ferry_device *device, int64_t bytes, ferry_error *error) {
  if (device->kind == FERRY_HOST)
    return ferry_allocate_pages(bytes, error);
  void *memory = bytes < 0 ? NULL : omp_target_alloc(bytes ? (size_t)bytes : 1, device->id);
  if (!memory)
    ferry_error_set(error, FERRY_CANNOT_RUN,
                    "cannot allocate %s of memory on device %d (%s) of %s. Use more devices, or a "
                    "smaller size.",
                    ferry_bytes_text((double)bytes).text, device->id, device->name, device->host);
  return memory;
}

void ferry_device_free(const ferry_device *device, void *memory) {
  if (memory && device->kind == FERRY_HOST)
    free(memory);
  else if (memory && !(device->kind == FERRY_GPU && ferry_gpu_is_lost()))
    omp_target_free(memory, device->id);
}

static void *pinned_for_gpu(const ferry_device *device, int64_t bytes, ferry_error *error) {
  size_t size = bytes ? (size_t)bytes : 1;
#if FERRY_GPU_BUILD
  if (!ferry_gpu_can_pin(device->id))
    return bytes < 0 ? NULL : llvm_omp_target_alloc_host(size, device->id);
#endif
  void *memory = ferry_allocate_pages(bytes, error);
  if (memory && ferry_gpu_pin(device->id, memory, size))
    return memory;
  free(memory);
  return NULL;
}

void *ferry_pinned_alloc(const ferry_device *device, int64_t bytes, ferry_error *error) {
  if (device->kind != FERRY_GPU)
    return ferry_allocate_pages(bytes, error);
  void *memory = pinned_for_gpu(device, bytes, error);
  if (!memory)
    ferry_error_set(error, FERRY_CANNOT_RUN,
                    "cannot pin %s of host memory on %s. Check the job's memory limit.",
                    ferry_bytes_text((double)bytes).text, device->host);
  return memory;
}

void ferry_pinned_free(const ferry_device *device, void *memory) {
  if (memory && device->kind == FERRY_GPU) {
#if FERRY_GPU_BUILD
    if (!ferry_gpu_can_pin(device->id)) {
      llvm_omp_target_free_host(memory, device->id);
      return;
    }
#endif
    ferry_gpu_unpin(device->id, memory);
  }
  free(memory);
}

static bool copy(const ferry_device *device, bool inward, void *to, const void *from, int64_t bytes,
                 ferry_error *error) {
  if (bytes == 0)
    return true;
  int host = omp_get_initial_device();
  if (bytes > 0 && omp_target_memcpy(to, (void *)from, (size_t)bytes, 0, 0,
                                     inward ? device->id : host, inward ? host : device->id) == 0)
    return true;
  return ferry_fail(error, FERRY_CANNOT_RUN, "a copy of %s %s device %d (%s) on %s failed.",
                    ferry_bytes_text((double)bytes).text, inward ? "to" : "from", device->id,
                    device->name, device->host);
}

bool ferry_copy_to_device(const ferry_device *device, void *to, const void *from, int64_t bytes,
                          ferry_error *error) {
  return copy(device, true, to, from, bytes, error);
}

bool ferry_copy_from_device(const ferry_device *device, void *to, const void *from, int64_t bytes,
                            ferry_error *error) {
  return copy(device, false, to, from, bytes, error);
}
