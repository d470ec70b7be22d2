/* The memory bandwidth that a job's devices reach: the roof over a memory-bound kernel. */
#ifndef COMMON_ROOFLINE_H
#define COMMON_ROOFLINE_H

#include "ferry/job.h"

/* Collective. Bytes per second of a triad, summed over the ranks' first devices; a shared GPU
 * counts once. Its three arrays have about `array_bytes` each, and are freed on return. */
bool measure_job_bandwidth(const ferry_job *job, int64_t array_bytes, double *bandwidth,
                           ferry_error *error);

#endif
