/* Six steps from one array on one GPU to slices on every GPU of every node. Each adds one to every
 * element, and differs from the last by one idea. */
#ifndef LADDER_H
#define LADDER_H

#include "ferry/pipeline.h"

/* Returns value + 1, after `intensity` multiply-adds that leave it as it is. The compiler cannot
 * know that they do, because it may not rearrange floating-point arithmetic. */
static inline int64_t increment(int64_t value, int64_t intensity) {
  double x = (double)value, half = 0.5 * x;
  for (int64_t k = 0; k < intensity; k++)
    x = 0.5 * x + half;
  return (int64_t)x + 1;
}

enum { QUEUES = 4 }; /* per device, from step 4 on; each has one slice under way */

typedef struct {
  int64_t slice_size, intensity;
} workload;

bool ladder_allocation(int64_t *on_host, int64_t *seen_on_device, int64_t n, ferry_error *error);
void ladder_movement(int64_t *values, int64_t n, workload work);
void ladder_slices(int64_t *values, int64_t n, workload work);
void ladder_overlap(int64_t *values, int64_t n, workload work);
void ladder_parallel(const ferry_job *job, int64_t *values, int64_t n, workload work);
void ladder_distributed(const ferry_job *job, int64_t *values, int64_t n, workload work);

/* The loop of step 4, which returns before its slices are done. */
void ladder_queue_slices(int64_t *values, ferry_range range, workload work);

/* tuned.c. `pipeline` holds n and any tuning; `values` is this rank's share. */
bool ladder_pipeline(const ferry_job *job, ferry_pipeline pipeline, int64_t *values,
                     int64_t intensity, ferry_pipeline_result *result, ferry_error *error);

#endif
