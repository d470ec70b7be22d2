#include "check.h"

#include "ferry/timer.h"
#include "job/job.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { ABORT_SECONDS = 5 };

typedef struct {
  bool has_suspect;
  ferry_device suspect;
  char finding[2048];
} finding_message;

static const ferry_job *_Atomic current_job;
static MPI_Comm hang_comm;
static bool prints_tap, any_thread_may_call_mpi;
static pthread_t main_thread;

void timeout_report_start(const ferry_job *job, MPI_Comm comm, bool tap) {
  int level;
  MPI_Query_thread(&level);
  /* SERIALIZED will not do: the main thread may hang within MPI. */
  any_thread_may_call_mpi = level == MPI_THREAD_MULTIPLE;
  main_thread = pthread_self();
  hang_comm = comm;
  prints_tap = tap;
  current_job = job;
}

static bool may_call_mpi(void) {
  return any_thread_may_call_mpi || pthread_equal(pthread_self(), main_thread);
}

/* Only the first thread to get here prints; any other waits for the job to end. */
void timeout_report_print(const ferry_device *suspect, const char *finding) {
  static atomic_flag is_ending = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&is_ending))
    pause();
  const ferry_job *job = current_job;
  if (job)
    print_hang(job, prints_tap, suspect, finding);
  fflush(stdout);
  fprintf(stderr, "ferry-check: %s\n", finding);
  if (job && ferry_job_ranks(job) > 1) {
    alarm(ABORT_SECONDS); /* MPI may be what hangs */
    sleep(1);             /* the launcher drops output that is still on its way */
    if (may_call_mpi())   /* or else the launcher, or the others' time-outs, end the job */
      MPI_Abort(MPI_COMM_WORLD, FERRY_CANNOT_RUN);
  }
  _exit(FERRY_CANNOT_RUN);
}

static void *send_to_rank_0(void *contents) {
  MPI_Ssend(contents, sizeof(finding_message), MPI_BYTE, 0, FINDING_TAG, hang_comm);
  return NULL;
}

/* The send has a thread of its own, because it may hang too. */
void timeout_report_forward(const ferry_device *suspect, const char *finding, double timeout) {
  const ferry_job *job = current_job;
  finding_message mine = {suspect != NULL}; /* the sender may read it until the job ends */
  if (job && ferry_job_rank(job) > 0 && any_thread_may_call_mpi) {
    if (suspect)
      mine.suspect = *suspect;
    snprintf(mine.finding, sizeof mine.finding, "%s", finding);
    pthread_t sender;
    double deadline = ferry_now() + timeout + ABORT_SECONDS;
    bool is_sending = pthread_create(&sender, NULL, send_to_rank_0, &mine) == 0;
    while (is_sending && ferry_now() < deadline)
      sleep(1);
  }
  timeout_report_print(suspect, finding);
}

void timeout_report_poll(void) {
  MPI_Status status;
  int arrived;
  MPI_Iprobe(MPI_ANY_SOURCE, FINDING_TAG, hang_comm, &arrived, &status);
  if (!arrived)
    return;
  finding_message theirs;
  MPI_Recv(&theirs, sizeof theirs, MPI_BYTE, status.MPI_SOURCE, FINDING_TAG, hang_comm, &status);
  timeout_report_print(theirs.has_suspect ? &theirs.suspect : NULL, theirs.finding);
}
