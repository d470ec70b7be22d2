/* The buffers of a run, allocated once. A lane is a host thread with one slot of a device's ring;
 * it takes a slice through all its stages, and the lanes' stages overlap. */
#ifndef FERRY_PIPELINE_RING_H
#define FERRY_PIPELINE_RING_H

#include "job_state.h"
#include "plan.h"

typedef struct {
  int index, device_index;
  const ferry_device *device;
  char *on_device, *staging;
  char *expected; /* what the CPU computes, laid out like on_device */
} pipeline_lane;

typedef struct {
  pipeline_lane *lanes; /* neighbouring lanes are on different devices */
  int lane_count;
  char *staging, *device_memory[FERRY_MOST_DEVICES];
  int tables_attached[FERRY_MOST_DEVICES]; /* the arrays before this index */
} pipeline_ring;

/* Also copies the tables to every device. Destroy the ring even if this fails. */
bool ferry_ring_create(pipeline_ring *ring, const pipeline_plan *plan, ferry_error *error);

void ferry_ring_destroy(pipeline_ring *ring, const pipeline_plan *plan);

/* Makes map clauses find `host` at `on_device`, until omp_target_disassociate_ptr. */
bool ferry_ring_attach(const ferry_device *device, const planned_array *a, void *host,
                       void *on_device, int64_t bytes, ferry_error *error);

#endif
