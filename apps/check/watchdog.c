#include "watchdog.h"

#include "ferry/timer.h"
#include "job/job.h"
#include "last_word.h"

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
} dog = {PTHREAD_MUTEX_INITIALIZER};

static void describe_time_out(char *finding, size_t room) {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  snprintf(finding, room, "%s has not ended after %.3g s on %s. %s, or raise --timeout.",
           dog.activity, ferry_now() - dog.since, host,
           dog.needs_others ? "Any of the job's nodes, or the network, may hang: try fewer nodes"
                            : "A device or a link hangs: exclude its node and report it");
}

/* While the whole process was stopped, no device was to blame. */
static double seconds_spent(void) {
  double now = ferry_now(), gap = now - dog.last_tick;
  if (gap > STANDSTILL_SECONDS)
    dog.since = fmin(dog.since + gap, now);
  dog.last_tick = now;
  return now - dog.since;
}

/* After a time-out the lock is kept, which stops the main thread at its next call here. */
static void *keep_watch(void *unused) {
  for (bool running = true; running; usleep(TICK_MICROSECONDS)) {
    pthread_mutex_lock(&dog.lock);
    running = dog.running;
    if (running && seconds_spent() > dog.allowed) {
      char finding[2048];
      describe_time_out(finding, sizeof finding);
      const ferry_device *suspect =
          dog.job && !dog.needs_others ? ferry_job_device(dog.job, 0) : NULL;
      last_word_pass_on(suspect, finding, dog.timeout + FOLLOWER_GRACE);
    }
    pthread_mutex_unlock(&dog.lock);
  }
  return unused;
}

void watchdog_halt_if_overdue(void) {
  pthread_mutex_lock(&dog.lock);
  pthread_mutex_unlock(&dog.lock);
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

void watchdog_join(const ferry_job *job, double seconds) {
  pthread_mutex_lock(&dog.lock);
  dog.job = job;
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
