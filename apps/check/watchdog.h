/* A copy or a message that hangs cannot be taken back. So a thread of its own watches the clock,
 * says what was under way, and ends the job with exit 3. */
#ifndef CHECK_WATCHDOG_H
#define CHECK_WATCHDOG_H

#include "ferry/job.h"

/* Watches the job's start. Call watchdog_stop in any case. */
void watchdog_start(void);
void watchdog_stop(void);

/* From now on a hang is also reported on stdout, in the job's format. */
void watchdog_join(const ferry_job *job, bool tap, double seconds);

/* The activity has the job's time-out, and `grace` seconds more. */
void watch_activity(double grace, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Waiting gets far longer, so that the rank that knows the cause speaks first. */
void watch_waiting(void);

/* For a hang that the main thread has found. It does not return. */
void watchdog_end_job(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
