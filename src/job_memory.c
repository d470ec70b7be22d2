#include "job_state.h"

#include "allocate.h"
#include "ferry/buffer.h"
#include "messages.h"
#include "numbers.h"
#include "vendor/gpu.h"

#include <stdlib.h>

bool ferry_job_check_memory(const ferry_job *job, double bytes_per_device, double bytes_on_host,
                            const char *what, ferry_error *error) {
  for (int k = 0; k < job->device_count; k++) {
    const ferry_device *device = &job->devices[k];
    double needed = bytes_per_device * device->sharers;
    if (device->kind != FERRY_GPU)
      bytes_on_host += bytes_per_device;
    else if (needed > ferry_gpu_memory_available(device->id))
      ferry_error_set(
          error, FERRY_CANNOT_RUN,
          "%s needs %s of memory on GPU %d of %s, which has %s free. Use %sa smaller size.", what,
          ferry_bytes_text(needed).text, device->id, job->host,
          ferry_bytes_text(ferry_gpu_memory_available(device->id)).text,
          job->isolated ? "" : "more GPUs, or ");
  }

  double available = ferry_host_memory_available(), needed = 0;
  double *wants = ferry_gather_on_node(job, &bytes_on_host, sizeof bytes_on_host, error);
  if (!wants)
    return false;
  for (int rank = 0; rank < job->node_ranks; rank++)
    needed += wants[rank];
  free(wants);
  if (needed > available)
    ferry_error_set(error, FERRY_CANNOT_RUN,
                    "%s needs %s of memory on %s, which has %s available. Use %sa smaller size.",
                    what, ferry_bytes_text(needed).text, job->host,
                    ferry_bytes_text(available).text, job->isolated ? "" : "more nodes, or ");
  return ferry_job_agree(job, error);
}

void *ferry_job_borrow(const ferry_job *job, const ferry_device *device, int64_t bytes,
                       ferry_error *error) {
  ferry_spare_memory *slot = &job->spares[device->id % FERRY_MOST_DEVICES], spare = *slot;
  slot->memory = NULL;
  if (spare.memory && spare.device.id == device->id && spare.bytes == bytes)
    return spare.memory;
  ferry_device_free(&spare.device, spare.memory);
  return ferry_device_alloc(device, bytes, error);
}

void ferry_job_return(const ferry_job *job, const ferry_device *device, void *memory,
                      int64_t bytes) {
  enum { MOST_KEPT = 256 << 20 };
  ferry_spare_memory *slot = &job->spares[device->id % FERRY_MOST_DEVICES];
  if (bytes <= MOST_KEPT && !slot->memory)
    *slot = (ferry_spare_memory){*device, memory, bytes};
  else
    ferry_device_free(device, memory);
}
