#include "ferry/timer.h"

#include <stdlib.h>
#include <time.h>

double ferry_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int ascending(const void *first, const void *second) {
  double a = *(const double *)first, b = *(const double *)second;
  return (a > b) - (a < b);
}

ferry_timing ferry_timing_of(double *seconds, int count) {
  qsort(seconds, (size_t)count, sizeof *seconds, ascending);
  ferry_timing timing = {.median = (seconds[(count - 1) / 2] + seconds[count / 2]) / 2,
                         .least = seconds[0],
                         .most = seconds[count - 1]};
  timing.spread = timing.median > 0 ? (timing.most - timing.least) / timing.median : 0;
  return timing;
}

ferry_timing ferry_time(void (*work)(void *context), void *context,
                        const ferry_timing_options *options) {
  int warmups = options && options->warmups ? options->warmups : 1;
  int repeats = options && options->repeats > 0 ? options->repeats : 5;
  if (repeats > FERRY_MOST_REPEATS)
    repeats = FERRY_MOST_REPEATS;

  for (int k = 0; k < warmups; k++)
    work(context);
  double seconds[FERRY_MOST_REPEATS];
  for (int k = 0; k < repeats; k++) {
    double start = ferry_now();
    work(context);
    seconds[k] = ferry_now() - start;
  }
  return ferry_timing_of(seconds, repeats);
}
