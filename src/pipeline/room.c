#include "state.h"

#include "device/vendor/gpu.h"

#include <math.h>

/* What a budget must leave to the slices, if any array is streamed. */
static double room_for_slices(const pipeline_plan *plan, double budget) {
  double least = 0;
  for (const planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++)
    if (a->is_sliced)
      least += (double)(greater(lesser(plan->given->slice_size, plan->share.size), 1) +
                        2 * a->given->neighbours) *
                   (double)a->element_size +
               2 * ALIGNMENT + FERRY_GUARD_BYTES;
  return fmax(least * (double)greater(plan->given->depth, 1), fmin(budget / 8, 256.0 * MIB));
}

/* A tenth is left to the runtime and the user. Emulated devices take half of the host's memory. */
double ferry_free_on_devices(const pipeline_plan *plan) {
  if (plan->devices[0].kind != FERRY_GPU)
    return 0.5 * ferry_host_memory_available() / ferry_job_node(plan->job)->ranks /
           plan->device_count;
  double least = INFINITY;
  for (int k = 0; k < plan->device_count; k++)
    least = fmin(least,
                 0.9 * ferry_gpu_memory_available(plan->devices[k].id) / plan->devices[k].sharers);
  return least;
}

/* The bytes on a device for resident arrays: all that the budget has beside the other buffers. */
static double room_for_residents(const pipeline_plan *plan) {
  double held = 0, wanted = 0, others = 0, budget = (double)plan->given->device_budget;
  bool streams = false, all_held = true;
  for (const planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++) {
    double bytes = a->given->resident ? (double)ferry_resident_size(plan, a) : 0;
    held += a->resident ? bytes : 0;
    wanted += a->is_sliced ? bytes : 0;
    streams |= a->is_sliced && !a->given->resident;
    all_held &= !a->given->resident || a->resident;
    if (a->is_table)
      others += (double)aligned(whole_bytes(a));
    if (a->is_total)
      others += (double)(aligned(a->copies * whole_bytes(a)) + 2 * (int64_t)FERRY_GUARD_BYTES) *
                (double)greater(plan->given->depth, 1);
  }
  if (!budget)
    budget = INFINITY;
  if (!all_held) /* asking costs as much as a few launches */
    budget = fmin(budget, held + ferry_free_on_devices(plan));
  return budget - others -
         (streams || others + wanted > budget ? room_for_slices(plan, budget) : 0);
}

/* In their order, as far as they fit. A table is on the devices in any case. */
bool ferry_choose_residents(pipeline_plan *plan, ferry_error *error) {
  double room = room_for_residents(plan);
  for (planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++) {
    if (!a->given->resident)
      continue;
    int64_t bytes = ferry_resident_size(plan, a);
    bool fits = a->is_table || (double)bytes <= room;
    if (fits && !a->resident)
      ferry_resident_add(plan, a);
    if (!fits && a->resident && !ferry_resident_remove(plan, a, error))
      return false;
    room -= a->resident && a->is_sliced ? (double)bytes : 0;
    plan->resident_device_bytes += a->resident ? bytes : 0;
    plan->parts = a->resident && a->is_sliced ? (int)lesser(plan->device_count, plan->share.size)
                                              : plan->parts;
  }
  return true;
}
