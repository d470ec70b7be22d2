/* The verdicts as a report, or as TAP. */
#ifndef CHECK_OUTPUT_H
#define CHECK_OUTPUT_H

#include "ferry/job.h"
#include "verdict.h"

/* For rank 0. */
void print_verdicts(const ferry_job *job, bool tap, const verdict_list *verdicts,
                    ferry_error *error);

/* For any rank, in place of the verdicts. Only the rank and host of `suspect` count. */
void print_hang(const ferry_job *job, bool tap, const ferry_device *suspect, const char *finding);
void print_bail_out(const char *reason);

#endif
