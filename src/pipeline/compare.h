/* A device's slice against the CPU's. */
#ifndef FERRY_PIPELINE_COMPARE_H
#define FERRY_PIPELINE_COMPARE_H

#include "plan.h"

/* Fails at the first element, or else total, in which the two differ too much. */
bool ferry_pipeline_compare(const pipeline_plan *plan, const ferry_device *device,
                            const ferry_slice *found, const ferry_slice *expected,
                            ferry_error *error);

#endif
