/* When each slice was in each stage: summed up for the result, and kept for a trace. */
#ifndef FERRY_PIPELINE_TIMELINE_H
#define FERRY_PIPELINE_TIMELINE_H

#include "ring.h"

#include <pthread.h>

enum { FERRY_TRACED_SLICES = 20000 }; /* per rank; more would swamp a viewer */

typedef struct {
  int rank, lane, device;
  ferry_range elements;
  double times[FERRY_STAGES + 1]; /* each stage's start, then the end */
} traced_slice;

typedef struct {
  pthread_mutex_t lock;
  double start;
  struct {
    int slices;
    double since, busy;
  } stages[FERRY_MOST_DEVICES][FERRY_STAGES];
  double slice_seconds[FERRY_STAGES]; /* summed over slices: they queue where the run is limited */
  traced_slice *traced;
  int traced_count;
} pipeline_timeline;

/* Moves a slice on to `stage` from the one before; FERRY_STAGES is the end. */
void ferry_timeline_advance(pipeline_timeline *timeline, const pipeline_lane *lane,
                            traced_slice *slice, int stage);

/* These are collective. */
void ferry_timeline_summarise(const pipeline_timeline *timeline, const pipeline_plan *plan,
                              ferry_pipeline_result *result);
bool ferry_timeline_write(const pipeline_timeline *timeline, const pipeline_plan *plan,
                          ferry_error *error);

extern const char *const ferry_stage_names[FERRY_STAGES];

#endif
