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

/* What a total starts from. */
double ferry_total_identity(ferry_combination how);

#endif
