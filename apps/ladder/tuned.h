#ifndef LADDER_TUNED_H
#define LADDER_TUNED_H

#include "ferry/pipeline.h"

/* `pipeline` holds n and any tuning; `values` is this rank's share. */
bool ladder_pipeline(const ferry_job *job, ferry_pipeline pipeline, int64_t *values,
                     int64_t intensity, ferry_pipeline_result *result, ferry_error *error);

#endif
