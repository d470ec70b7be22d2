/* The part of ferry-check that runs on the job, in the order in which its files build on each
 * other. */
#ifndef CHECK_H
#define CHECK_H

#include "ferry/job.h"
#include "judge.h"

/* output.c: the verdicts as a report, or as TAP. */

/* For rank 0. */
void print_verdicts(const ferry_job *job, bool tap, const verdict_list *verdicts,
                    ferry_error *error);

/* For any rank, in place of the verdicts. Only the rank and host of `suspect` count. */
void print_hang(const ferry_job *job, bool tap, const ferry_device *suspect, const char *finding);
void print_bail_out(const char *reason);

/* timeout_report.c: ends a job in which something hangs, with one finding and exit 3, however many
 * ranks find one. */

/* For the messages about hangs, on a communicator of their own. */
enum { HEARTBEAT_TAG, FINDING_TAG };

/* For the main thread. From now on a finding also goes to stdout, in the job's format. */
void timeout_report_start(const ferry_job *job, MPI_Comm comm, bool tap);

/* Prints the finding on this rank. `suspect` gives the rank and host at fault, or is NULL. */
_Noreturn void timeout_report_print(const ferry_device *suspect, const char *finding);

/* Leaves the printing to rank 0, unless that has not happened after `timeout` seconds, or MPI
 * has not granted MPI_THREAD_MULTIPLE. */
_Noreturn void timeout_report_forward(const ferry_device *suspect, const char *finding,
                                      double timeout);

/* For rank 0's main thread, while it waits. It returns only if nothing was passed on. */
void timeout_report_poll(void);

/* watchdog.c: a copy or a message that hangs cannot be taken back. So a thread of its own watches
 * the clock, and ends the job with a finding that says what was under way. */

enum { RESPONDER_GRACE = 5 }; /* seconds: a link's initiator reports for both ends */

/* Watches the job's start. Call watchdog_stop in any case. */
void watchdog_start(void);
void watchdog_stop(void);

/* Sets the job's time-out. */
void watchdog_set_timeout(const ferry_job *job, double seconds);

/* The activity has the job's time-out, and `grace` seconds more. */
void watch_activity(double grace, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Waiting gets far longer, so that the rank that knows the cause reports first. */
void watch_waiting(void);

/* For the main thread, between polls: after a time-out it must leave the ending to the watchdog. */
void watchdog_halt_if_overdue(void);

/* heartbeat.c: a rank that is frozen or cut off cannot report itself. So ranks that have waited
 * long send a heartbeat, and rank 0, or failing that rank 1, names those who did not. */

/* Collective. From now on, a wait of `timeout` seconds ends the job. */
bool heartbeat_start(ferry_job *job, MPI_Comm comm, double timeout, ferry_error *error);
void heartbeat_stop(ferry_job *job);

/* placement.c: collective. Only rank 0 gets them, for free(). */
bool placements_gather(const ferry_job *job, placement_list *placements, ferry_error *error);

/* probe.c: takes the figures, with the measurements of the other programs. */

/* Collective. Measures every device and link, and those that seem slow up to twice more. Only
 * rank 0 needs the baseline, and gets the figures, for figures_free(). What goes wrong in a
 * measurement is in its figure. */
bool probe_job(const ferry_job *job, figure_list baseline, figure_list *figures,
               ferry_error *error);

#endif
