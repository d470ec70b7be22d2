#include "interruption.h"

#include "config.h"
#include "ferry/timer.h"
#include "messages.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_TIME = 1000 };

static atomic_int caught;

static void note_signal(int number) {
  caught = number;
}

static void mask_signals(int how) {
  sigset_t both;
  sigemptyset(&both);
  sigaddset(&both, SIGTERM);
  sigaddset(&both, SIGUSR1);
  pthread_sigmask(how, &both, NULL);
}

static void set_handlers(void) {
  struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
  sigaction(SIGTERM, &action, NULL);
  sigaction(SIGUSR1, &action, NULL);
}

void interruption_hold_signals(void) {
  set_handlers(); /* for threads that a GPU's driver has started already */
  mask_signals(SIG_BLOCK);
}

void interruption_catch_signals(void) {
  set_handlers();
  mask_signals(SIG_UNBLOCK);
}

void interruption_settle(interruption *i) {
  if (i->voting) {
    ferry_wait_all(i->job, 1, &i->ballot);
    i->cause = i->vote;
  }
  i->voting = false;
}

bool interruption_poll(interruption *i) {
  const settings *s = i->settings;
  interruption_settle(i);
  if (i->cause)
    return true;
  i->vote = s->time_limit && ferry_now() - s->started >= s->time_limit ? OUT_OF_TIME : caught;
  MPI_Iallreduce(MPI_IN_PLACE, &i->vote, 1, MPI_INT, MPI_MAX, ferry_job_comm(i->job), &i->ballot);
  i->voting = true;
  return false;
}

static void print_for_shell(FILE *out, const char *word) {
  static const char plain[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@";
  if (*word && word[strspn(word, plain)] == '\0') {
    fprintf(out, " %s", word);
    return;
  }
  fputs(" '", out);
  for (; *word; word++)
    if (*word == '\'')
      fputs("'\\''", out);
    else
      fputc(*word, out);
  fputc('\'', out);
}

/* The same command line, with this run's checkpoint in place of any earlier --restart. */
static void print_command(FILE *out, const interruption *i) {
  char *const *words = i->settings->command;
  if (ferry_job_ranks(i->job) > 1)
    fprintf(out, " %s -n %d", getenv("SLURM_STEP_NUM_TASKS") ? "srun" : FERRY_MPIEXEC,
            ferry_job_ranks(i->job));
  for (; *words; words++)
    if (strcmp(*words, "--restart") == 0)
      words++;
    else if (strncmp(*words, "--restart=", strlen("--restart=")) != 0)
      print_for_shell(out, *words);
  fputs(" --restart", out);
  print_for_shell(out, i->settings->checkpoint);
}

void interruption_conclude(const interruption *i, int64_t iterations, ferry_error *error) {
  const char *cause = i->cause == OUT_OF_TIME ? "at the time limit"
                      : i->cause == SIGTERM   ? "by TERM"
                                              : "by USR1";
  char *command = NULL;
  size_t length;
  FILE *out = i->settings->checkpoint ? open_memstream(&command, &length) : NULL;
  if (out) {
    print_command(out, i);
    fclose(out);
  }
  ferry_error_set(
      error, FERRY_STOPPED, "stopped %s after %" PRId64 " iterations. %s%s", cause, iterations,
      command ? "To continue:\n " : "With --checkpoint FILE, such a run can be continued.",
      command ? command : "");
  free(command);
}
