#include "ring.h"

#include "allocate.h"
#include "ferry/buffer.h"
#include "job_state.h"

#include <omp.h>
#include <stdlib.h>

bool ferry_ring_attach(const ferry_device *device, const planned_array *a, void *host,
                       void *on_device, int64_t bytes, ferry_error *error) {
  return (!omp_target_is_present(host, device->id) &&
          omp_target_associate_ptr(host, on_device, (size_t)bytes, 0, device->id) == 0) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "the pipeline's array '%s' is already mapped to device %d. Call the pipeline "
                    "outside any `target data` region that holds it.",
                    a->given->name, device->id);
}

static bool prepare_device(pipeline_ring *ring, const pipeline_plan *plan, int index,
                           ferry_error *error) {
  const ferry_device *device = &plan->devices[index];
  char *memory = ring->device_memory[index] =
      ferry_job_borrow(plan->job, device, plan_device_bytes(plan), error);
  for (int k = 0; memory && k < plan->array_count; k++) {
    const planned_array *a = &plan->arrays[k];
    int64_t bytes = a->given->table_size * a->element_size;
    if (a->is_table &&
        !(ferry_copy_to_device(device, memory + a->device_offset, a->given->data, bytes, error) &&
          ferry_ring_attach(device, a, a->given->data, memory + a->device_offset, bytes, error)))
      return false;
    ring->tables_attached[index] = k + 1;
  }
  return memory != NULL;
}

bool ferry_ring_create(pipeline_ring *ring, const pipeline_plan *plan, ferry_error *error) {
  int64_t lanes = (int64_t)plan->depth * plan->device_count;
  lanes = lanes < plan->slices ? lanes : plan->slices;
  ring->lanes = ferry_allocate(lanes, sizeof *ring->lanes, error);
  ring->lane_count = ring->lanes ? (int)lanes : 0;
  if (lanes && plan->lane_host_bytes)
    ring->staging = ferry_pinned_alloc(plan->devices, lanes * plan->lane_host_bytes, error);
  for (int k = 0; k < ring->lane_count && !error->status; k++) {
    int index = k % plan->device_count;
    pipeline_lane *lane = &ring->lanes[k];
    *lane = (pipeline_lane){k, index, &plan->devices[index]};
    if (!plan->on_host && (k > index || prepare_device(ring, plan, index, error)))
      lane->on_device = ring->device_memory[index] + plan->table_bytes +
                        k / plan->device_count * plan->lane_device_bytes;
    lane->staging = ring->staging ? ring->staging + k * plan->lane_host_bytes : NULL;
    if (plan->lane_check_bytes)
      lane->expected = ferry_allocate_pages(plan->lane_check_bytes, error);
  }
  return !error->status;
}

void ferry_ring_destroy(pipeline_ring *ring, const pipeline_plan *plan) {
  for (int k = 0; k < ring->lane_count; k++)
    free(ring->lanes[k].expected);
  ferry_pinned_free(plan->devices, ring->staging);
  free(ring->lanes);
  for (int index = 0; index < plan->device_count; index++) {
    for (int k = 0; k < ring->tables_attached[index]; k++)
      if (plan->arrays[k].is_table)
        omp_target_disassociate_ptr(plan->arrays[k].given->data, plan->devices[index].id);
    if (ring->device_memory[index])
      ferry_job_return(plan->job, &plan->devices[index], ring->device_memory[index],
                       plan_device_bytes(plan));
  }
}
