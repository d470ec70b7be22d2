/* The pipeline's check: every slice is run again on the CPU, on copies of its arrays. */
#ifndef FERRY_PIPELINE_CHECK_H
#define FERRY_PIPELINE_CHECK_H

#include "ring.h"

/* Before the device runs: copies an array's piece, which starts at its first neighbour. An output
 * is filled with different rubbish on the two sides, so that what is never written shows. */
void ferry_check_prepare(const pipeline_plan *plan, const pipeline_lane *lane, int array,
                         char *piece, int64_t bytes);

/* After it: `found` is the slice with the device's results. */
bool ferry_check_slice(const pipeline_plan *plan, const pipeline_lane *lane,
                       const ferry_slice *found, ferry_error *error);

/* A digest of the tables, which the whole run must leave as they are. */
uint64_t ferry_check_tables(const pipeline_plan *plan);

#endif
