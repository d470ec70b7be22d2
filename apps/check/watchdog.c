#include "check.h"

#include "ferry/timer.h"
#include "job/job.h"

#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { WAITING_SECONDS = 120, TICK_MICROSECONDS = 20000, STANDSTILL_SECONDS = 1 };

static struct {
  pthread_mutex_t lock;
  pthread_t thread;
  bool running, needs_others;
  const ferry_job *job;
  double timeout, since, allowed, last_tick;
  char activity[1024];
} watchdog = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void describe_time_out(char *finding, size_t room) {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  snprintf(finding, room, "%s has not ended after %.3g s on %s. %s, or raise --timeout.",
           watchdog.activity, ferry_now() - watchdog.since, host,
           watchdog.needs_others
               ? "Any of the job's nodes, or the network, may hang: try fewer nodes"
               : "A device or a link hangs: exclude its node and report it");
}

/* While the whole process was stopped, no device was to blame. */
static double seconds_spent(void) {
  double now = ferry_now(), gap = now - watchdog.last_tick;
  if (gap > STANDSTILL_SECONDS)
    watchdog.since = fmin(watchdog.since + gap, now);
  watchdog.last_tick = now;
  return now - watchdog.since;
}

/* After a time-out the lock is kept, which stops the main thread at its next call here. */
static void *keep_watch(void *unused) {
  for (bool running = true; running; usleep(TICK_MICROSECONDS)) {
    pthread_mutex_lock(&watchdog.lock);
    running = watchdog.running;
    if (running && seconds_spent() > watchdog.allowed) {
      char finding[2048];
      describe_time_out(finding, sizeof finding);
      const ferry_device *suspect =
          watchdog.job && !watchdog.needs_others ? ferry_job_device(watchdog.job, 0) : NULL;
      timeout_report_forward(suspect, finding, watchdog.timeout + RESPONDER_GRACE);
    }
    pthread_mutex_unlock(&watchdog.lock);
  }
  return unused;
}

void watchdog_halt_if_overdue(void) {
  pthread_mutex_lock(&watchdog.lock);
  pthread_mutex_unlock(&watchdog.lock);
}

void watchdog_start(void) {
  watch_activity(WAITING_SECONDS, "the start of MPI and the devices");
  pthread_mutex_lock(&watchdog.lock);
  watchdog.running = pthread_create(&watchdog.thread, NULL, keep_watch, NULL) == 0;
  pthread_mutex_unlock(&watchdog.lock);
}

void watchdog_stop(void) {
  pthread_mutex_lock(&watchdog.lock);
  bool was_running = watchdog.running;
  watchdog.running = false;
  pthread_mutex_unlock(&watchdog.lock);
  if (was_running)
    pthread_join(watchdog.thread, NULL);
}

void watchdog_set_timeout(const ferry_job *job, double seconds) {
  pthread_mutex_lock(&watchdog.lock);
  watchdog.job = job;
  watchdog.timeout = seconds;
  pthread_mutex_unlock(&watchdog.lock);
  watch_waiting();
}

void watch_activity(double grace, const char *format, ...) {
  pthread_mutex_lock(&watchdog.lock);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(watchdog.activity, sizeof watchdog.activity, format, arguments);
  va_end(arguments);
  watchdog.since = ferry_now();
  watchdog.allowed = watchdog.timeout + grace;
  watchdog.needs_others = grace >= WAITING_SECONDS;
  pthread_mutex_unlock(&watchdog.lock);
}

void watch_waiting(void) {
  watch_activity(fmax(WAITING_SECONDS, 10 * watchdog.timeout), "rank %d's wait for the others",
                 ferry_job_rank(watchdog.job));
}
