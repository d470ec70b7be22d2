#include "watchdog.h"

#include "ferry/timer.h"
#include "output.h"

#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { WAITING_SECONDS = 120, TICK_MICROSECONDS = 20000, ABORT_SECONDS = 5 };

static struct {
  pthread_mutex_t lock;
  pthread_t thread;
  bool running, tap, needs_others;
  const ferry_job *job;
  double timeout, since, allowed;
  char activity[1024];
} dog = {PTHREAD_MUTEX_INITIALIZER};

/* Only the first thread to come speaks; the job ends under any other. */
static void end_job(const char *finding) {
  static atomic_flag is_ending = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&is_ending))
    pause();
  if (dog.job)
    print_hang(dog.job, dog.tap, finding);
  fflush(stdout);
  fprintf(stderr, "ferry-check: %s\n", finding);
  if (dog.job && ferry_job_ranks(dog.job) > 1) {
    alarm(ABORT_SECONDS); /* MPI may be what hangs */
    sleep(1);             /* the launcher drops output that is still on its way */
    MPI_Abort(MPI_COMM_WORLD, FERRY_CANNOT_RUN);
  }
  _exit(FERRY_CANNOT_RUN);
}

void watchdog_end_job(const char *format, ...) {
  char finding[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(finding, sizeof finding, format, arguments);
  va_end(arguments);
  end_job(finding);
}

static void describe_time_out(char *finding, size_t room) {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  snprintf(finding, room, "%s has not ended after %.3g s on %s. %s, or raise --timeout.",
           dog.activity, ferry_now() - dog.since, host,
           dog.needs_others ? "Any of the job's nodes, or the network, may hang: try fewer nodes"
                            : "A device or a link hangs: exclude its node and report it");
}

static void *keep_watch(void *unused) {
  for (bool running = true; running; usleep(TICK_MICROSECONDS)) {
    char finding[2048] = "";
    pthread_mutex_lock(&dog.lock);
    running = dog.running;
    if (running && ferry_now() > dog.since + dog.allowed)
      describe_time_out(finding, sizeof finding);
    pthread_mutex_unlock(&dog.lock);
    if (*finding)
      end_job(finding);
  }
  return unused;
}

void watchdog_start(void) {
  watch_activity(WAITING_SECONDS, "the start of MPI and the devices");
  pthread_mutex_lock(&dog.lock);
  dog.running = pthread_create(&dog.thread, NULL, keep_watch, NULL) == 0;
  pthread_mutex_unlock(&dog.lock);
}

void watchdog_stop(void) {
  pthread_mutex_lock(&dog.lock);
  bool was_running = dog.running;
  dog.running = false;
  pthread_mutex_unlock(&dog.lock);
  if (was_running)
    pthread_join(dog.thread, NULL);
}

void watchdog_join(const ferry_job *job, bool tap, double seconds) {
  pthread_mutex_lock(&dog.lock);
  dog.job = job;
  dog.tap = tap;
  dog.timeout = seconds;
  pthread_mutex_unlock(&dog.lock);
  watch_waiting();
}

void watch_activity(double grace, const char *format, ...) {
  pthread_mutex_lock(&dog.lock);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(dog.activity, sizeof dog.activity, format, arguments);
  va_end(arguments);
  dog.since = ferry_now();
  dog.allowed = dog.timeout + grace;
  dog.needs_others = grace >= WAITING_SECONDS;
  pthread_mutex_unlock(&dog.lock);
}

void watch_waiting(void) {
  watch_activity(fmax(WAITING_SECONDS, 10 * dog.timeout), "rank %d's wait for the others",
                 ferry_job_rank(dog.job));
}
