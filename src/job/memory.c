#include "state.h"

#include "device/vendor/gpu.h"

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
          ferry_bytes_text(needed).text, device->id, job->node.host,
          ferry_bytes_text(ferry_gpu_memory_available(device->id)).text,
          job->parent ? "" : "more GPUs, or ");
  }

  double available = ferry_host_memory_available(), needed = 0;
  double *wants = ferry_gather_on_node(job, &bytes_on_host, sizeof bytes_on_host, error);
  if (!wants)
    return false;
  for (int rank = 0; rank < job->node.ranks; rank++)
    needed += wants[rank];
  free(wants);
  if (needed > available)
    ferry_error_set(error, FERRY_CANNOT_RUN,
                    "%s needs %s of memory on %s, which has %s available. Use %sa smaller size.",
                    what, ferry_bytes_text(needed).text, job->node.host,
                    ferry_bytes_text(available).text, job->parent ? "" : "more nodes, or ");
  return ferry_job_agree(job, error);
}
