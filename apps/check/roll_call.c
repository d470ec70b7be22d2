#include "roll_call.h"

#include "job_state.h"
#include "last_word.h"
#include "messages.h"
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
  entry *roll;
  double patience;
  bool answered;
} call;

static void answer(const ferry_job *job) {
  for (int caller = 0; caller < CALLERS && caller < job->ranks; caller++) {
    MPI_Request request;
    MPI_Isend(NULL, 0, MPI_BYTE, caller, FERRY_PRESENT_TAG, job->own_comm, &request);
    MPI_Request_free(&request);
  }
  call.answered = true;
}

static void take_answers(const ferry_job *job) {
  int arrived;
  MPI_Status status;
  while (MPI_Iprobe(MPI_ANY_SOURCE, FERRY_PRESENT_TAG, job->own_comm, &arrived, &status), arrived) {
    MPI_Recv(NULL, 0, MPI_BYTE, status.MPI_SOURCE, FERRY_PRESENT_TAG, job->own_comm, &status);
    call.roll[status.MPI_SOURCE].is_present = true;
  }
}

static void name_the_absent(const ferry_job *job, double seconds) {
  take_answers(job);
  int absent = 0, first = 0;
  for (int rank = job->ranks - 1; rank >= 0; rank--)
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
           first, call.roll[first].host, seconds, absent, job->ranks, job->rank, job->host);
  ferry_device suspect = {.rank = first};
  snprintf(suspect.host, sizeof suspect.host, "%s", call.roll[first].host);
  last_word_say(&suspect, finding);
}

static void while_waiting(const ferry_job *job, double seconds) {
  watchdog_halt_if_overdue();
  if (job->rank == 0 && seconds > quiet_seconds)
    last_word_listen();
  if (seconds > call.patience / 2 && !call.answered)
    answer(job);
  if (job->rank < CALLERS && seconds >= call.patience + DEPUTY_DELAY * job->rank)
    name_the_absent(job, seconds);
}

bool roll_call_start(ferry_job *job, double patience, ferry_error *error) {
  entry me = {0};
  memcpy(me.host, job->host, sizeof me.host);
  call.roll = ferry_gather_on_all(job, &me, sizeof me, error);
  call.patience = patience;
  job->while_waiting = call.roll ? while_waiting : NULL;
  return call.roll != NULL;
}

void roll_call_stop(ferry_job *job) {
  if (job->while_waiting)
    take_answers(job);
  job->while_waiting = NULL;
  free(call.roll);
}
