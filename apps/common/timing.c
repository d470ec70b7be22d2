#include "common.h"

#include <stdbool.h>

static double run_once(timed_work work) {
  if (work.prepare)
    work.prepare(work.context);
  double start = ferry_now();
  work.run(work.context);
  return ferry_now() - start;
}

static bool is_enough(int count, double elapsed) {
  return count >= 20 || (count >= 3 && elapsed > 0.5) || elapsed > 2;
}

ferry_timing measure_time(timed_work work, int64_t repeats) {
  double seconds[FERRY_MOST_REPEATS];
  int count = 0;
  run_once(work);
  double start = ferry_now();
  do
    seconds[count++] = run_once(work);
  while (count < FERRY_MOST_REPEATS &&
         (repeats ? count < repeats : !is_enough(count, ferry_now() - start)));
  return ferry_timing_of(seconds, count);
}
