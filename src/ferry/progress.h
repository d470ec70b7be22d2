/* What a long run needs: a sign of progress, and a clean stop on a signal or at a time limit. */
#ifndef FERRY_PROGRESS_H
#define FERRY_PROGRESS_H

#include "job.h"

FERRY_API_BEGIN

/* Shown by rank 0 once the work has lasted a few seconds: a bar on a terminal, and otherwise an
 * occasional notice. None of these can fail, or waits for another rank. */
typedef struct ferry_progress ferry_progress;

ferry_progress *ferry_progress_start(const ferry_job *job);

/* `fraction` runs from 0 to 1. Cheap when nothing is due. */
void ferry_progress_update(ferry_progress *progress, double fraction, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Clears the bar, and frees it. */
void ferry_progress_end(ferry_progress *progress);

/* Stops all ranks at the same step. These are collective. */
typedef struct ferry_stop ferry_stop;

/* `time_limit` is in seconds from the job's start; 0 is none. TERM and USR1 count only in a program
 * that has set `catches_signals`. */
ferry_stop *ferry_stop_create(const ferry_job *job, double time_limit, ferry_error *error);

/* Call it once per step. Whether any rank wanted to stop at the previous call: the answer comes a
 * call late, so that the ranks need not wait for each other. */
bool ferry_stop_requested(ferry_stop *stop);

/* Sets the error that gives exit 5: why the run stopped `when` ("after 12 steps"), and unless
 * `checkpoint` is NULL, the same command line with --restart and that file. A command that is too
 * long for the message is left out of it, and ferry_job_finish prints it. */
void ferry_stop_explain(const ferry_stop *stop, const char *when, const char *checkpoint,
                        ferry_error *error);

/* Accepts NULL. */
void ferry_stop_destroy(ferry_stop *stop);

FERRY_API_END

#endif
