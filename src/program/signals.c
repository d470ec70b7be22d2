/* TERM and USR1, from a program's first moment. Signals belong to the process, and so does the
 * state here. */
#include "program.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* A start that ends within the grace after a TERM leads to the usual stop, with a checkpoint. */
enum { TICKS_PER_SECOND = 10, GRACE_SECONDS = 3, ADVICE_SECONDS = 8 };

static atomic_int caught;

static struct {
  const char *program, *advice;
  atomic_bool is_on;
} monitor;

static void note_signal(int number) {
  if (caught != SIGTERM)
    caught = number;
}

static void handle_signals(int mask_change) {
  struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
  sigaction(SIGTERM, &action, NULL);
  sigaction(SIGUSR1, &action, NULL);
  sigset_t both;
  sigemptyset(&both);
  sigaddset(&both, SIGTERM);
  sigaddset(&both, SIGUSR1);
  pthread_sigmask(mask_change, &both, NULL);
}

/* The handlers serve threads that a GPU's driver has started already. */
void ferry_hold_signals(void) {
  handle_signals(SIG_BLOCK);
}

void ferry_catch_signals(void) {
  handle_signals(SIG_UNBLOCK);
}

int ferry_caught_signal(void) {
  return caught;
}

static bool term_has_come(void) {
  sigset_t pending;
  return caught == SIGTERM || (sigpending(&pending) == 0 && sigismember(&pending, SIGTERM));
}

/* It writes past stdio, whose lock the thread that hangs may hold. */
static void *watch(void *unused) {
  for (int ticks = 0, ticks_since_term = 0; monitor.is_on; ticks++) {
    if (monitor.advice && ticks == ADVICE_SECONDS * TICKS_PER_SECOND)
      dprintf(STDERR_FILENO, "%s: note: %s\n", monitor.program, monitor.advice);
    if (term_has_come() && ticks_since_term++ == GRACE_SECONDS * TICKS_PER_SECOND) {
      dprintf(STDERR_FILENO, "%s: stopped by TERM while MPI and the devices were starting.\n",
              monitor.program);
      _exit(FERRY_STOPPED);
    }
    usleep(1000000 / TICKS_PER_SECOND);
  }
  return unused;
}

void ferry_begin_start_monitor(const char *program, const char *advice) {
  monitor.program = program;
  monitor.advice = advice;
  monitor.is_on = true;
  pthread_t thread;
  if (pthread_create(&thread, NULL, watch, NULL) == 0)
    pthread_detach(thread);
}

void ferry_end_start_monitor(void) {
  monitor.is_on = false;
}
