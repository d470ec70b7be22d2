#include "discovery.h"

#include "config.h"
#include "numbers.h"
#include "vendor/gpu.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static ferry_device describe(const ferry_job *job, ferry_device_kind kind, int id) {
  ferry_device device = {.id = id, .kind = kind, .rank = job->rank, .sharers = 1, .numa_node = -1};
  memcpy(device.host, job->host, sizeof device.host);
  if (kind == FERRY_GPU) {
    ferry_gpu_identity gpu = ferry_gpu_identify(id);
    memcpy(device.name, gpu.name, sizeof device.name);
    memcpy(device.uuid, gpu.uuid, sizeof device.uuid);
    memcpy(device.pci, gpu.pci, sizeof device.pci);
    device.processors = gpu.multiprocessors;
    device.memory = gpu.memory;
  } else {
    snprintf(device.name, sizeof device.name, kind == FERRY_HOST ? "host CPU" : "emulated device");
    device.processors = job->threads;
  }
  return device;
}

/* The runtime still counts its devices then, but runs their regions on the host. */
static bool offload_is_disabled(void) {
  const char *setting = getenv("OMP_TARGET_OFFLOAD");
  return setting && strcasecmp(setting, "disabled") == 0;
}

static void refuse_no_devices(const ferry_job *job, ferry_error *error) {
  char cause[512] = "The OpenMP runtime found none; is its offload library (libomptarget) whole?";
  if (!FERRY_OFFLOAD)
    snprintf(cause, sizeof cause, "This is a host build; see ./configure --with-offload.");
  else if (offload_is_disabled())
    snprintf(cause, sizeof cause, "OMP_TARGET_OFFLOAD=disabled hides them; unset it.");
  else if (FERRY_GPU_BUILD)
    ferry_gpu_explain_absence(cause, sizeof cause);
  ferry_error_set(error, FERRY_CANNOT_RUN, "no %s on %s. %s\nTo run on the CPU, add --device host.",
                  FERRY_GPU_BUILD ? "GPU"
                  : FERRY_OFFLOAD ? "emulated device"
                                  : "device",
                  job->host, cause);
}

static bool check_list(const ferry_job *job, const int64_t *ids, int count, int visible,
                       ferry_error *error) {
  for (int k = 0; k < count; k++) {
    if (ids[k] >= visible)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "--device %s: rank %d on %s sees only devices 0 to %d. Numbers count the "
                        "devices that a rank can see.",
                        job->device_option, job->rank, job->host, visible - 1);
    for (int earlier = 0; earlier < k; earlier++)
      if (ids[earlier] == ids[k])
        return ferry_fail(error, FERRY_BAD_INPUT, "--device %s names device %d twice.",
                          job->device_option, (int)ids[k]);
  }
  return true;
}

int ferry_discover_devices(ferry_job *job, ferry_device *devices, ferry_error *error) {
  bool automatic = strcmp(job->device_option, "auto") == 0;
  if (strcmp(job->device_option, "host") == 0 || (automatic && !FERRY_OFFLOAD)) {
    devices[0] = describe(job, FERRY_HOST, omp_get_initial_device());
    return 1;
  }

  int64_t ids[FERRY_MOST_DEVICES];
  int visible = FERRY_OFFLOAD && !offload_is_disabled() ? omp_get_num_devices() : 0, count = 0;
  for (; automatic && count < visible && count < FERRY_MOST_DEVICES; count++)
    ids[count] = count;
  if (!automatic &&
      !(count = ferry_parse_list(job->device_option, ',', 0, ids, FERRY_MOST_DEVICES)))
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "--device '%s' is not auto, host or a list such as 0,2.", job->device_option);
  if (visible == 0)
    refuse_no_devices(job, job->survives_absence ? &job->absence : error);
  if (job->absence.status && !error->status) {
    devices[0] = describe(job, FERRY_HOST, omp_get_initial_device());
    return 1;
  }
  if (error->status || !check_list(job, ids, count, visible, error))
    return 0;

  for (int k = 0; k < count; k++)
    devices[k] = describe(job, FERRY_GPU_BUILD ? FERRY_GPU : FERRY_EMULATED, (int)ids[k]);
  return count;
}

bool ferry_open_device(const ferry_job *job, const ferry_device *device, ferry_error *error) {
  if (device->kind == FERRY_GPU)
    ferry_gpu_wait_actively(device->id, job->crowded);
  if (device->kind == FERRY_HOST)
    return true;

  int on_host = 1;
#pragma omp target device(device->id) map(from : on_host)
  on_host = omp_is_initial_device();
  return !on_host ||
         ferry_fail(error, FERRY_CANNOT_RUN,
                    "a target region for device %d (%s) on %s ran on the CPU instead. Was the "
                    "program built for this device? See ./configure --with-gpu-arch.",
                    device->id, device->name, job->host);
}
