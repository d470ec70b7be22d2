#include "last_word.h"

#include "ferry/timer.h"
#include "job/job.h"
#include "output.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { ABORT_SECONDS = 5, SETTLING_MICROSECONDS = 100000 };

typedef struct {
  bool has_suspect;
  ferry_device suspect;
  char finding[2048];
} letter;

static const ferry_job *_Atomic joined;
static MPI_Comm hang_comm;
static bool speaks_tap;

void last_word_join(const ferry_job *job, MPI_Comm comm, bool tap) {
  hang_comm = comm;
  speaks_tap = tap;
  joined = job;
}

/* Only the first thread to come speaks; the job ends under any other. */
void last_word_say(const ferry_device *suspect, const char *finding) {
  static atomic_flag is_ending = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&is_ending))
    pause();
  const ferry_job *job = joined;
  if (job)
    print_hang(job, speaks_tap, suspect, finding);
  fflush(stdout);
  fprintf(stderr, "ferry-check: %s\n", finding);
  if (job && ferry_job_ranks(job) > 1) {
    alarm(ABORT_SECONDS); /* MPI may be what hangs */
    sleep(1);             /* the launcher drops output that is still on its way */
    MPI_Abort(MPI_COMM_WORLD, FERRY_CANNOT_RUN);
  }
  _exit(FERRY_CANNOT_RUN);
}

static void *post(void *contents) {
  usleep(SETTLING_MICROSECONDS); /* the main thread may be in the middle of a poll */
  MPI_Ssend(contents, sizeof(letter), MPI_BYTE, 0, FINDING_TAG, hang_comm);
  return NULL;
}

/* The send has a thread of its own, because it may hang too. */
void last_word_pass_on(const ferry_device *suspect, const char *finding, double patience) {
  const ferry_job *job = joined;
  letter mine = {suspect != NULL}; /* the sender may read it until the job ends */
  if (job && ferry_job_rank(job) > 0) {
    if (suspect)
      mine.suspect = *suspect;
    snprintf(mine.finding, sizeof mine.finding, "%s", finding);
    pthread_t sender;
    double deadline = ferry_now() + patience + ABORT_SECONDS;
    bool is_posted = pthread_create(&sender, NULL, post, &mine) == 0;
    while (is_posted && ferry_now() < deadline)
      sleep(1);
  }
  last_word_say(suspect, finding);
}

void last_word_listen(void) {
  MPI_Status status;
  int arrived;
  MPI_Iprobe(MPI_ANY_SOURCE, FINDING_TAG, hang_comm, &arrived, &status);
  if (!arrived)
    return;
  letter theirs;
  MPI_Recv(&theirs, sizeof theirs, MPI_BYTE, status.MPI_SOURCE, FINDING_TAG, hang_comm, &status);
  last_word_say(theirs.has_suspect ? &theirs.suspect : NULL, theirs.finding);
}
