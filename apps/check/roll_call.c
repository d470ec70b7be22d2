#include "roll_call.h"

#include "job/job.h"
#include "last_word.h"
#include "watchdog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CALLERS = 2, DEPUTY_DELAY = 4 }; /* seconds */

/* A shorter wait may be part of a timing. */
static const double quiet_seconds = 0.1;

typedef struct {
  char host[256];
  bool is_present;
} entry;

static struct {
  MPI_Comm comm;
  entry *roll;
  double patience;
  bool answered;
} call;

static void answer(const ferry_job *job) {
  for (int caller = 0; caller < CALLERS && caller < ferry_job_ranks(job); caller++) {
    MPI_Request request;
    MPI_Isend(NULL, 0, MPI_BYTE, caller, PRESENT_TAG, call.comm, &request);
    MPI_Request_free(&request);
  }
  call.answered = true;
}

static void take_answers(void) {
  int arrived;
  MPI_Status status;
  while (MPI_Iprobe(MPI_ANY_SOURCE, PRESENT_TAG, call.comm, &arrived, &status), arrived) {
    MPI_Recv(NULL, 0, MPI_BYTE, status.MPI_SOURCE, PRESENT_TAG, call.comm, &status);
    call.roll[status.MPI_SOURCE].is_present = true;
  }
}

static void name_the_absent(const ferry_job *job, double seconds) {
  take_answers();
  int absent = 0, first = 0;
  for (int rank = ferry_job_ranks(job) - 1; rank >= 0; rank--)
    if (!call.roll[rank].is_present) {
      absent++;
      first = rank;
    }
  if (!absent)
    return;
  char finding[1024];
  snprintf(finding, sizeof finding,
           "rank %d on %s has not answered for %.3g s (%d of %d ranks have not). It is frozen, or "
           "cut off from rank %d on %s: exclude its node and report it, or raise --timeout.",
           first, call.roll[first].host, seconds, absent, ferry_job_ranks(job), ferry_job_rank(job),
           ferry_job_node(job)->host);
  ferry_device suspect = {.rank = first};
  snprintf(suspect.host, sizeof suspect.host, "%s", call.roll[first].host);
  last_word_say(&suspect, finding);
}

static void while_waiting(const ferry_job *job, double seconds) {
  watchdog_halt_if_overdue();
  if (ferry_job_rank(job) == 0 && seconds > quiet_seconds)
    last_word_listen();
  if (seconds > call.patience / 2 && !call.answered)
    answer(job);
  if (ferry_job_rank(job) < CALLERS &&
      seconds >= call.patience + DEPUTY_DELAY * ferry_job_rank(job))
    name_the_absent(job, seconds);
}

bool roll_call_start(ferry_job *job, MPI_Comm comm, double patience, ferry_error *error) {
  entry me = {0};
  memcpy(me.host, ferry_job_node(job)->host, sizeof me.host);
  call.roll = ferry_gather_on_all(job, &me, sizeof me, error);
  call.comm = comm;
  call.patience = patience;
  ferry_job_watch_waits(job, call.roll ? while_waiting : NULL);
  return call.roll != NULL;
}

void roll_call_stop(ferry_job *job) {
  if (call.roll)
    take_answers();
  ferry_job_watch_waits(job, NULL);
  free(call.roll);
}
