/* Timing for work whose length is not known beforehand. */
#ifndef COMMON_TIMING_H
#define COMMON_TIMING_H

#include "ferry/timer.h"

#include <stdint.h>

typedef struct {
  void (*run)(void *context);
  void *context;
  void (*prepare)(void *context); /* before each run, and not timed; may be NULL */
} timed_work;

/* One warm-up, then `repeats` runs. With 0: 20, or as few as 3 in half a second, or as few as 1 in
 * two seconds. */
ferry_timing measure_time(timed_work work, int64_t repeats);

#endif
