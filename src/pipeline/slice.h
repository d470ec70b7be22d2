/* One slice's way through the stages. */
#ifndef FERRY_PIPELINE_SLICE_H
#define FERRY_PIPELINE_SLICE_H

#include "storage.h"
#include "timeline.h"

typedef struct {
  pipeline_plan plan;
  pipeline_ring ring;
  pipeline_borders borders;
  pipeline_timeline timeline;
  double *slice_totals; /* [slices][total_count] */
} pipeline_run;

bool ferry_pipeline_process(pipeline_run *run, const pipeline_lane *lane, int64_t index,
                            ferry_error *error);

/* Sets slice->totals, and nothing else of the slice. */
void ferry_pipeline_call_kernel(const pipeline_plan *plan, int device, ferry_slice *slice);

/* Combines `count` sets of totals, `stride` apart, in order. */
void ferry_pipeline_combine(const pipeline_plan *plan, const double *parts, int64_t count,
                            int stride, double *totals);

#endif
