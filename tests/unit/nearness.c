/* A rank's distance from its GPU, from placement to ferry-check's verdict, on a made-up machine.
 * Each of its sockets has two NUMA nodes of two cores, and the GPU hangs on that of cores 6 and 7.
 * The linker wraps the two functions that would look at the real machine. */
#include "../../apps/check/judge.h"
#include "base/config.h"
#include "job/state.h"
#include "tap.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static int bound_core;

// NOLINTBEGIN(bugprone-reserved-identifier)
cpu_set_t __wrap_ferry_own_cores(void);
int __real_ferry_discover_devices(ferry_job *job, ferry_device *devices, ferry_error *error);
int __wrap_ferry_discover_devices(ferry_job *job, ferry_device *devices, ferry_error *error);

cpu_set_t __wrap_ferry_own_cores(void) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(bound_core, &cores);
  return cores;
}

int __wrap_ferry_discover_devices(ferry_job *job, ferry_device *devices, ferry_error *error) {
  int count = __real_ferry_discover_devices(job, devices, error);
  snprintf(devices->pci, sizeof devices->pci, "0000:1b:00.0");
  return count;
}
// NOLINTEND(bugprone-reserved-identifier)

static void count_warning(void *warnings, const char *text) {
  *(int *)warnings += strstr(text, "far") != NULL;
}

static void expect(const char *name, int core, ferry_status status, int notes) {
  int warnings = 0;
  bound_core = core;
  ferry_job_options options = {
      .on_host = true, .one_device_per_rank = true, .notice = count_warning, .context = &warnings};
  ferry_job *job = ferry_job_create(MPI_COMM_SELF, &options, &(ferry_error){0});
  if (!job) {
    check(false, name);
    return;
  }
  placement own = {.device = *ferry_job_device(job, 0), .core_sharer = -1};
  verdict_list verdicts = {0};
  judge_setup((placement_list){&own, 1}, (expectations){-1, -1, -1}, &verdicts);
  for (int k = 0; k < verdicts.count; k++)
    notes -= verdicts.items[k].note != NULL;
  const verdict *worst = verdict_worst(&verdicts);
  check(own.device.numa_node == 3 && (worst ? worst->status : FERRY_OK) == status && notes == 0 &&
            warnings == (status != FERRY_OK),
        name);
  verdicts_free(&verdicts);
  ferry_job_destroy(job);
}

int main(void) {
  if (!HAVE_HWLOC) {
    check(true, "distances # SKIP built without hwloc");
    return finish();
  }
  int level;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
  const char *source = getenv("FERRY_SOURCE");
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/tests/data/two-sockets.xml", source ? source : ".");
  setenv("HWLOC_XMLFILE", path, 1);

  expect("nothing is said on the GPU's NUMA node", 6, FERRY_OK, 0);
  expect("another NUMA node of its socket is a note", 4, FERRY_OK, 1);
  expect("another socket is a warning and a finding", 0, FERRY_TOO_SLOW, 0);
  MPI_Finalize();
  return finish();
}
