/* Runs a step: fills the array, times the step, and verifies every element, several times over. */
#ifndef LADDER_TRIAL_H
#define LADDER_TRIAL_H

#include "ferry/pipeline.h"
#include "ferry/timer.h"
#include "ladder.h"

typedef enum { ALLOCATION, MOVEMENT, SLICES, OVERLAP, PARALLEL, DISTRIBUTED, PIPELINE, ALL } step;
enum { PINNED, PAGEABLE };

enum { MOST_PRINTED = 40 };

typedef struct {
  const ferry_job *job;
  step step;
  int64_t n, repeats;
  int64_t seed; /* 0: ones */
  int memory;
  workload work;
  ferry_pipeline tuning; /* for the pipeline */

  int64_t *values, *seen_on_device;
  int64_t held; /* elements of `values` that are in use on this rank */
  ferry_pipeline_result stages;
  int64_t first_results[MOST_PRINTED]; /* after one run; each further run adds one again */
} trial;

/* Collective. Allocates what t->step needs, which for ALL is enough for any. */
bool trial_allocate(trial *t, ferry_error *error);
void trial_free(trial *t);

/* Collective. The steps before DISTRIBUTED run on rank 0 alone. */
bool trial_run(trial *t, ferry_timing *timing, ferry_error *error);

/* show.c: runs steps and puts them in the report. All of these are collective. */

/* t->step, with its first elements. */
bool show_step(trial *t, ferry_report *report, ferry_error *error);

/* Every step in one table, then slices against overlap as the intensity grows. */
bool show_all(trial *t, ferry_report *report, ferry_error *error);

#endif
