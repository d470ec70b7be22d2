#include "check.h"

#include "base/base.h"
#include "device/topology.h"
#include "job/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  int rank;
  cpu_set_t cores;
} binding;

static int find_core_sharer(const ferry_job *job, const binding *on_node) {
  const cpu_set_t *mine = &on_node[ferry_job_node(job)->rank].cores;
  int sharer = -1;
  for (int k = 0; k < ferry_job_node(job)->ranks && sharer < 0; k++) {
    cpu_set_t common;
    CPU_AND(&common, mine, &on_node[k].cores);
    if (k != ferry_job_node(job)->rank && CPU_COUNT(&common) > 0)
      sharer = on_node[k].rank;
  }
  return sharer >= 0 && ferry_is_confined_to_a_core(mine) ? sharer : -1;
}

bool placements_gather(const ferry_job *job, placement_list *placements, ferry_error *error) {
  binding me = {ferry_job_rank(job), ferry_own_cores()};
  binding *on_node = ferry_gather_on_node(job, &me, sizeof me, error);
  if (!on_node)
    return false;
  placement model = {.node = on_node[0].rank,
                     .idle_devices = ferry_job_node(job)->idle_devices,
                     .core_sharer = find_core_sharer(job, on_node),
                     .software = software_in_use()};
  free(on_node);
  snprintf(model.absence, sizeof model.absence, "%.*s",
           (int)strcspn(ferry_job_absence(job)->message, "\n"), ferry_job_absence(job)->message);

  placement *mine = ferry_allocate(ferry_job_device_count(job), sizeof *mine, error);
  for (int k = 0; mine && k < ferry_job_device_count(job); k++) {
    mine[k] = model;
    mine[k].device = *ferry_job_device(job, k);
  }
  void *all;
  bool gathered = ferry_gather(job, mine, ferry_job_device_count(job), sizeof model, &all,
                               &placements->count, error);
  placements->items = all;
  free(mine);
  return gathered;
}
