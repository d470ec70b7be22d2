/* The ways to run the loop. Each starts from vectors on the host, and is verified there. */
#ifndef VECADD_WAYS_H
#define VECADD_WAYS_H

#include "ferry/timer.h"
#include "vectors.h"

typedef enum {
  ONE_CORE,
  ALL_CORES,
  WITH_TRANSFERS, /* by map clauses, or as managed pages migrate */
  RESIDENT_PLAIN, /* the copies are not timed */
  RESIDENT,
  PIPELINE,
  WAYS
} way;

const char *way_name(way w);

/* The pipeline copies, which managed memory is there to avoid. */
bool way_suits(way w, const vectors *v);

bool way_measure(way w, const vectors *v, int64_t repeats, ferry_timing *timing,
                 ferry_error *error);

#endif
