/* Stopping early, on TERM or USR1 or at a time limit, with all ranks at the same step. */
#include "ferry/progress.h"

#include "ferry/timer.h"
#include "job/job.h"
#include "program.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_TIME = 1000 };

struct ferry_stop {
  const ferry_job *job;
  double deadline; /* 0: none */
  int cause, vote; /* 0, a signal's number, or OUT_OF_TIME */
  MPI_Request voting;
};

static void free_text(void *text) {
  free(*(char **)text);
}

static const ferry_attachment_kind long_command_kind = {sizeof(char *), free_text};

ferry_stop *ferry_stop_create(const ferry_job *job, double time_limit, ferry_error *error) {
  ferry_stop *stop = ferry_allocate(1, sizeof *stop, error);
  if (!(time_limit >= 0))
    ferry_error_set(error, FERRY_BAD_INPUT, "the time limit %g is not a number of seconds.",
                    time_limit);
  if (!ferry_job_agree(job, error) || !stop) {
    free(stop);
    return NULL;
  }
  double started = ferry_job_command(job)->words ? ferry_job_command(job)->started
                                                 : ferry_now() - ferry_job_seconds(job);
  *stop = (ferry_stop){
      .job = job, .deadline = time_limit ? started + time_limit : 0, .voting = MPI_REQUEST_NULL};
  return stop;
}

bool ferry_stop_requested(ferry_stop *stop) {
  ferry_wait_all(stop->job, 1, &stop->voting);
  stop->cause = stop->vote;
  if (stop->cause)
    return true;
  stop->vote =
      stop->deadline && ferry_now() >= stop->deadline ? OUT_OF_TIME : ferry_caught_signal();
  MPI_Iallreduce(MPI_IN_PLACE, &stop->vote, 1, MPI_INT, MPI_MAX, ferry_job_private_comm(stop->job),
                 &stop->voting);
  return false;
}

void ferry_stop_destroy(ferry_stop *stop) {
  if (stop)
    ferry_wait_all(stop->job, 1, &stop->voting);
  free(stop);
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

static bool is_force(char *const *words) {
  return strcmp(*words, "--force") == 0 && (!words[1] || strncmp(words[1], "--", 2) == 0);
}

/* The same command line, with this run's checkpoint in place of any earlier --restart. What --force
 * allowed has been done. */
static void print_command(FILE *out, const ferry_job *job, const char *checkpoint) {
  if (ferry_job_ranks(job) > 1)
    fprintf(out, " %s -n %d", ferry_launcher_command(), ferry_job_ranks(job));
  for (char *const *words = ferry_job_command(job)->words; *words; words++)
    if (strcmp(*words, "--restart") == 0 && words[1])
      words++;
    else if (strncmp(*words, "--restart=", strlen("--restart=")) != 0 && !is_force(words))
      print_for_shell(out, *words);
  fputs(" --restart", out);
  print_for_shell(out, checkpoint);
}

/* For free(); NULL if the job has no command line. */
static char *restart_command(const ferry_job *job, const char *checkpoint) {
  char *command = NULL;
  size_t length;
  FILE *out = ferry_job_command(job)->words ? open_memstream(&command, &length) : NULL;
  if (out) {
    print_command(out, job, checkpoint);
    fclose(out);
  }
  return command;
}

/* Part of a command must never be shown: it could run, and do something else. So one that does not
 * fit in the message stays with the job, and ferry_job_finish prints it. */
static void add_command(const ferry_job *job, char *command, ferry_error *error) {
  size_t used = strlen(error->message), room = sizeof error->message - used;
  if (strlen("\n ") + strlen(command) < room) {
    snprintf(error->message + used, room, "\n %s", command);
    free(command);
    return;
  }
  char **kept = ferry_job_attach(job, &long_command_kind, error);
  free(kept ? *kept : command);
  if (kept)
    *kept = command;
}

const char *ferry_long_restart_command(const ferry_job *job) {
  char **kept = ferry_job_attached(job, &long_command_kind);
  return kept ? *kept : NULL;
}

void ferry_stop_explain(const ferry_stop *stop, const char *when, const char *checkpoint,
                        ferry_error *error) {
  if (error->status)
    return;
  const char *cause = stop->cause == SIGTERM   ? "by TERM"
                      : stop->cause == SIGUSR1 ? "by USR1"
                                               : "at the time limit";
  char *command = checkpoint ? restart_command(stop->job, checkpoint) : NULL;
  ferry_error_set(error, FERRY_STOPPED, "stopped %s %s.%s", cause, when,
                  command      ? " To continue:"
                  : checkpoint ? ""
                               : " With a checkpoint, such a run can be continued.");
  if (command)
    add_command(stop->job, command, error);
}
