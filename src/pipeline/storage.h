/* Where an array's elements live: in a file, in this rank's memory, or as neighbours in another
 * rank's. Ranges count within all n elements. */
#ifndef FERRY_PIPELINE_STORAGE_H
#define FERRY_PIPELINE_STORAGE_H

#include "plan.h"

/* Per array: the neighbours before this rank's share, then those after it; or NULL. */
typedef struct {
  char *elements[FERRY_MOST_ARRAYS];
} pipeline_borders;

/* Collective. Fetches them from as many ranks as they span. Free them even if this fails. */
bool ferry_borders_fetch(pipeline_borders *borders, const pipeline_plan *plan, ferry_error *error);
void ferry_borders_free(pipeline_borders *borders);

/* The user's memory for an element of this rank's share. */
char *ferry_storage_address(const pipeline_plan *plan, int array, int64_t index);

bool ferry_storage_load(const pipeline_plan *plan, const pipeline_borders *borders, int array,
                        ferry_range range, char *to, ferry_error *error);
bool ferry_storage_store(const pipeline_plan *plan, int array, ferry_range range, const char *from,
                         ferry_error *error);

#endif
