/* A copy or a message that hangs cannot be taken back. So a thread of its own watches the clock,
 * and ends the job with a finding that says what was under way. */
#ifndef CHECK_WATCHDOG_H
#define CHECK_WATCHDOG_H

#include "ferry/job.h"

enum { FOLLOWER_GRACE = 5 }; /* seconds: the leader of a link speaks for both ends */

/* Watches the job's start. Call watchdog_stop in any case. */
void watchdog_start(void);
void watchdog_stop(void);

/* Sets the job's time-out. */
void watchdog_join(const ferry_job *job, double seconds);

/* The activity has the job's time-out, and `grace` seconds more. */
void watch_activity(double grace, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Waiting gets far longer, so that the rank that knows the cause speaks first. */
void watch_waiting(void);

/* For the main thread, between polls: after a time-out it must leave MPI to the watchdog. */
void watchdog_halt_if_overdue(void);

#endif
