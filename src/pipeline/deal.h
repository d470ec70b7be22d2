#ifndef FERRY_PIPELINE_DEAL_H
#define FERRY_PIPELINE_DEAL_H

#include "slice.h"

/* Collective. Gives each lane the next slice whenever it is free, until all are done or one fails
 * on any rank. The error is that of the earliest slice that failed. */
bool ferry_pipeline_deal(pipeline_run *run, ferry_error *error);

#endif
