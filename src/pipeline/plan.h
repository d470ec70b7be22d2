/* A pipeline's arguments, checked, and the sizes that follow from them on this rank. */
#ifndef FERRY_PIPELINE_PLAN_H
#define FERRY_PIPELINE_PLAN_H

#include "ferry/pipeline.h"

enum { FERRY_GUARD_BYTES = 256 }; /* after each array of a slice that is checked */

typedef struct {
  const ferry_pipeline_array *given;
  int64_t element_size;
  bool is_table, read, written;
  /* Whether the kernel is shown the user's memory or the lane's. The runtime maps an address only
   * once per device, so slices that overlap anything need addresses of their own. */
  bool shown_in_place;
  bool staged;                        /* goes through the lane's pinned buffer */
  int64_t device_offset, host_offset; /* within a lane's buffers, or for a table, the device's */
} planned_array;

typedef struct {
  const ferry_job *job;
  const ferry_pipeline *given;
  ferry_range share;
  planned_array arrays[FERRY_MOST_ARRAYS];
  int array_count, total_count;

  ferry_device host; /* for on_host */
  const ferry_device *devices;
  int device_count, depth;
  bool on_host;

  int64_t slice_size, slices;
  int64_t table_bytes, lane_device_bytes, lane_host_bytes, lane_check_bytes;
} pipeline_plan;

/* Fills in the members up to total_count. */
bool ferry_pipeline_check_arguments(pipeline_plan *plan, ferry_error *error);

/* Fills in the rest. */
bool ferry_pipeline_choose_sizes(pipeline_plan *plan, ferry_error *error);

static inline int64_t plan_device_bytes(const pipeline_plan *plan) {
  return plan->on_host ? 0 : plan->table_bytes + plan->depth * plan->lane_device_bytes;
}

#endif
