/* A rank that is frozen or cut off cannot report itself. So ranks that have waited long say that
 * they are there, and rank 0, or failing that rank 1, names those who did not. */
#ifndef CHECK_ROLL_CALL_H
#define CHECK_ROLL_CALL_H

#include "ferry/job.h"

/* Collective. From now on, a wait of `patience` seconds ends the job. */
bool roll_call_start(ferry_job *job, MPI_Comm comm, double patience, ferry_error *error);
void roll_call_stop(ferry_job *job);

#endif
