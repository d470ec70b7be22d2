/* Asks the stand-in driver's GPU for what a job and a queue need of it, as a guest would. */
#include "device/vendor/gpu.h"
#include "ferry/buffer.h"

#include <stdio.h>
#include <stdlib.h>

int main(void) {
  ferry_device gpu = {.kind = FERRY_GPU};
  static char segment[64];
  ferry_gpu_wait_actively(gpu.id, getenv("CROWDED"));
  void *memory = ferry_pinned_alloc(&gpu, 100, &(ferry_error){0});
  ferry_pinned_free(&gpu, memory);
  puts(ferry_gpu_pin(gpu.id, segment, sizeof segment) ? "shared" : "not shared");
  return !memory;
}
