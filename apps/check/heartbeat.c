#include "check.h"

#include "job/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MONITORS = 2, BACKUP_DELAY = 4 }; /* seconds */

/* A shorter wait may be part of a timing. */
static const double quiet_seconds = 0.1;

typedef struct {
  char host[256];
  bool is_alive;
} rank_status;

static struct {
  MPI_Comm comm;
  rank_status *ranks; /* on the monitors only */
  double timeout;
  bool is_sent;
} heartbeat;

static void send_heartbeat(const ferry_job *job) {
  for (int monitor = 0; monitor < MONITORS && monitor < ferry_job_ranks(job); monitor++) {
    MPI_Request request;
    MPI_Isend(NULL, 0, MPI_BYTE, monitor, HEARTBEAT_TAG, heartbeat.comm, &request);
    MPI_Request_free(&request);
  }
  heartbeat.is_sent = true;
}

static void receive_heartbeats(void) {
  int arrived;
  MPI_Status status;
  while (MPI_Iprobe(MPI_ANY_SOURCE, HEARTBEAT_TAG, heartbeat.comm, &arrived, &status), arrived) {
    MPI_Recv(NULL, 0, MPI_BYTE, status.MPI_SOURCE, HEARTBEAT_TAG, heartbeat.comm, &status);
    heartbeat.ranks[status.MPI_SOURCE].is_alive = true;
  }
}

static void report_silent_ranks(const ferry_job *job, double seconds) {
  receive_heartbeats();
  int silent = 0, first = 0;
  for (int rank = ferry_job_ranks(job) - 1; rank >= 0; rank--)
    if (!heartbeat.ranks[rank].is_alive) {
      silent++;
      first = rank;
    }
  if (!silent)
    return;
  char finding[1024];
  snprintf(finding, sizeof finding,
           "rank %d on %s has not answered for %.3g s (%d of %d ranks have not). It is frozen, or "
           "cut off from rank %d on %s: exclude its node and report it, or raise --timeout.",
           first, heartbeat.ranks[first].host, seconds, silent, ferry_job_ranks(job),
           ferry_job_rank(job), ferry_job_node(job)->host);
  ferry_device suspect = {.rank = first};
  snprintf(suspect.host, sizeof suspect.host, "%s", heartbeat.ranks[first].host);
  timeout_report_print(&suspect, finding);
}

static void while_waiting(const ferry_job *job, double seconds) {
  watchdog_halt_if_overdue();
  if (ferry_job_rank(job) == 0 && seconds > quiet_seconds)
    timeout_report_poll();
  if (seconds > heartbeat.timeout / 2 && !heartbeat.is_sent)
    send_heartbeat(job);
  if (ferry_job_rank(job) < MONITORS &&
      seconds >= heartbeat.timeout + BACKUP_DELAY * ferry_job_rank(job))
    report_silent_ranks(job, seconds);
}

bool heartbeat_start(ferry_job *job, MPI_Comm comm, double timeout, ferry_error *error) {
  heartbeat.comm = comm;
  rank_status me = {0};
  memcpy(me.host, ferry_job_node(job)->host, sizeof me.host);
  if (ferry_job_rank(job) < MONITORS)
    heartbeat.ranks = ferry_allocate(ferry_job_ranks(job), sizeof me, error);
  if (!ferry_job_agree(job, error))
    return false;
  for (int monitor = 0; monitor < MONITORS && monitor < ferry_job_ranks(job); monitor++) {
    MPI_Request request;
    MPI_Igather(&me, sizeof me, MPI_BYTE, heartbeat.ranks, sizeof me, MPI_BYTE, monitor, comm,
                &request);
    ferry_wait_all(job, 1, &request);
  }
  heartbeat.timeout = timeout;
  ferry_job_watch_waits(job, while_waiting);
  return true;
}

void heartbeat_stop(ferry_job *job) {
  if (heartbeat.ranks)
    receive_heartbeats();
  ferry_job_watch_waits(job, NULL);
  free(heartbeat.ranks);
}
