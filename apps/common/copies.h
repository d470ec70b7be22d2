/* Times copies between the host and devices, and verifies them. */
#ifndef COMMON_COPIES_H
#define COMMON_COPIES_H

#include "ferry/job.h"
#include "ferry/timer.h"
#include "pattern.h"

/* Both sides have the same size. */
typedef struct {
  memory_area to, from;
} copy_order;

/* Makes `count` copies at the same time, each from a thread and so on a stream of its own. */
bool measure_copies(const ferry_job *job, const copy_order *orders, int count, ferry_timing *timing,
                    ferry_error *error);

/* How often to repeat a transfer: small ones are quick, and noisy. */
int repeats_for(int64_t bytes);

#endif
