#include "state.h"

#include "base/config.h"
#include "device/images.h"
#include "device/vendor/gpu.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* As the library is loaded, since a program may run target regions before it makes a job. */
__attribute__((constructor)) static void prepare_emulated_devices(void) {
  ferry_keep_images_in_memory();
}

static ferry_device describe(const ferry_job *job, ferry_device_kind kind, int id) {
  ferry_device device = {.id = id, .kind = kind, .rank = job->rank, .sharers = 1, .numa_node = -1};
  memcpy(device.host, job->node.host, sizeof device.host);
  if (kind == FERRY_GPU) {
    ferry_gpu_identity gpu = ferry_gpu_identify(id);
    memcpy(device.name, gpu.name, sizeof device.name);
    memcpy(device.uuid, gpu.uuid, sizeof device.uuid);
    memcpy(device.pci, gpu.pci, sizeof device.pci);
    device.processors = gpu.multiprocessors;
    device.memory = gpu.memory;
  } else {
    snprintf(device.name, sizeof device.name, kind == FERRY_HOST ? "host CPU" : "emulated device");
    device.processors = job->node.threads;
  }
  return device;
}

/* The runtime still counts its devices then, but runs their regions on the host. */
static bool offload_is_disabled(void) {
  const char *setting = getenv("OMP_TARGET_OFFLOAD");
  return setting && strcasecmp(setting, "disabled") == 0;
}

static void refuse_no_devices(const ferry_job *job, ferry_error *error) {
  char cause[1024] = "The OpenMP runtime found none; is its offload library (libomptarget) whole?";
  if (!FERRY_OFFLOAD)
    snprintf(cause, sizeof cause, "This is a host build; see ./configure --with-offload.");
  else if (offload_is_disabled())
    snprintf(cause, sizeof cause, "OMP_TARGET_OFFLOAD=disabled hides them; unset it.");
  else if (FERRY_GPU_BUILD)
    ferry_gpu_explain_absence(cause, sizeof cause);
  ferry_error_set(error, FERRY_CANNOT_RUN, "no %s on %s. %s\nTo run on the CPU, %s.",
                  FERRY_GPU_BUILD ? "GPU"
                  : FERRY_OFFLOAD ? "emulated device"
                                  : "device",
                  job->node.host, cause,
                  job->setup.is_program ? "add --device host" : "set on_host in the job's options");
}

static bool check_list(const ferry_job *job, int visible, ferry_error *error) {
  const ferry_job_options *options = &job->setup.options;
  const char *list = job->setup.is_program ? "--device" : "the job's list of devices";
  if (options->device_count < 0 || options->device_count > FERRY_MOST_DEVICES ||
      !options->devices != !options->device_count)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "give the job both `devices` and a device_count from 1 to %d, or neither.",
                      FERRY_MOST_DEVICES);
  for (int k = 0; k < options->device_count; k++) {
    int id = options->devices[k];
    if (id < 0 || id >= visible)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s names device %d, but rank %d on %s sees only devices 0 to %d. Numbers "
                        "count the devices that a rank can see.",
                        list, id, job->rank, job->node.host, visible - 1);
    for (int earlier = 0; earlier < k; earlier++)
      if (options->devices[earlier] == id)
        return ferry_fail(error, FERRY_BAD_INPUT, "%s names device %d twice.", list, id);
  }
  return true;
}

int ferry_discover_devices(ferry_job *job, ferry_device *devices, ferry_error *error) {
  const ferry_job_options *options = &job->setup.options;
  bool on_host = options->on_host || (!options->devices && !FERRY_OFFLOAD);
  int visible = FERRY_OFFLOAD && !on_host && !offload_is_disabled() ? omp_get_num_devices() : 0;
  if (!on_host && visible == 0)
    refuse_no_devices(job, job->setup.survives_absence ? &job->absence : error);
  if (on_host || job->absence.status) {
    devices[0] = describe(job, FERRY_HOST, omp_get_initial_device());
    return 1;
  }
  if (error->status || !check_list(job, visible, error))
    return 0;

  int count = options->devices ? options->device_count : (int)lesser(visible, FERRY_MOST_DEVICES);
  for (int k = 0; k < count; k++)
    devices[k] = describe(job, FERRY_GPU_BUILD ? FERRY_GPU : FERRY_EMULATED,
                          options->devices ? options->devices[k] : k);
  return count;
}

bool ferry_open_device(const ferry_job *job, const ferry_device *device, ferry_error *error) {
  if (device->kind == FERRY_GPU)
    ferry_gpu_wait_actively(device->id, job->node.crowded);
  if (device->kind == FERRY_HOST)
    return true;

  int on_host = 1;
#pragma omp target device(device->id) map(from : on_host)
  on_host = omp_is_initial_device();
  return !on_host ||
         ferry_fail(error, FERRY_CANNOT_RUN,
                    "a target region for device %d (%s) on %s ran on the CPU instead. Was the "
                    "program built for this device? See ./configure --with-gpu-arch.",
                    device->id, device->name, job->node.host);
}
