/* Stopping early, on TERM or USR1 or at --time-limit, with all ranks at the same iteration. */
#ifndef POISSON_INTERRUPTION_H
#define POISSON_INTERRUPTION_H

#include "settings.h"

/* Keeps those signals pending while MPI starts: MPICH takes USR1 for the death of a rank. */
void interruption_hold_signals(void);

/* From here on, those signals only set a flag. */
void interruption_catch_signals(void);

typedef struct {
  const ferry_job *job;
  const settings *settings;
  int cause, vote; /* 0, a signal's number, or that of the time limit */
  bool voting;
  MPI_Request ballot;
} interruption;

/* Collective, once per pass or cycle. Whether any rank wanted to stop at the previous call: a vote
 * is counted a call later, so that the ranks need not wait for each other. */
bool interruption_poll(interruption *i);

/* Collective. Ends the polling. */
void interruption_settle(interruption *i);

/* Sets the error that gives exit 5, with the command that continues the run. */
void interruption_conclude(const interruption *i, int64_t iterations, ferry_error *error);

#endif
