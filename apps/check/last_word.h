/* Ends a job in which something hangs, with one finding and exit 3, however many ranks find one. */
#ifndef CHECK_LAST_WORD_H
#define CHECK_LAST_WORD_H

#include "ferry/job.h"

/* For the messages about hangs, on a communicator of their own. */
enum { PRESENT_TAG, FINDING_TAG };

/* From now on a finding also goes to stdout, in the job's format. */
void last_word_join(const ferry_job *job, MPI_Comm comm, bool tap);

/* Prints the finding on this rank. `suspect` gives the rank and host at fault, or is NULL. */
_Noreturn void last_word_say(const ferry_device *suspect, const char *finding);

/* Leaves the printing to rank 0, unless that has not happened after `patience` seconds. The main
 * thread must be held where it makes no MPI call. */
_Noreturn void last_word_pass_on(const ferry_device *suspect, const char *finding, double patience);

/* For rank 0's main thread, while it waits. It returns only if nothing was passed on. */
void last_word_listen(void);

#endif
