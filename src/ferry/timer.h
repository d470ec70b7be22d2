/* Timing: warm up, repeat, and give the median with its spread. */
#ifndef FERRY_TIMER_H
#define FERRY_TIMER_H

#include "version.h"

FERRY_API_BEGIN

enum { FERRY_MOST_REPEATS = 1000 };

typedef struct {
  int warmups; /* 0: one; negative: none */
  int repeats; /* 0: five; at most FERRY_MOST_REPEATS */
} ferry_timing_options;

typedef struct {
  double median, least, most; /* seconds */
  double spread;              /* (most - least) / median */
} ferry_timing;

/* Seconds on a clock that never steps. */
double ferry_now(void);

/* Times work(context), which must not return before the device is done. `options` may be NULL. */
ferry_timing ferry_time(void (*work)(void *context), void *context,
                        const ferry_timing_options *options);

/* Sorts `seconds`, which holds at least one sample, and sums it up. */
ferry_timing ferry_timing_of(double *seconds, int count);

FERRY_API_END

#endif
