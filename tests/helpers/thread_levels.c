/* Starts MPI itself, and then makes a job: thread_levels start|create plain|LEVEL main|other */
#include <ferry/job.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ferry_error error;

static void print_notice(void *unused, const char *text) {
  (void)unused;
  fprintf(stderr, "%s\n", text);
}

static void *make_job(void *words) {
  char **argv = words;
  ferry_job *job;
  if (strcmp(argv[1], "start") == 0) {
    ferry_job_start(&job, &(ferry_program){.name = "thread_levels"}, 1, argv, &error);
    ferry_job_finish(job, &error);
    return NULL;
  }
  job = ferry_job_create(MPI_COMM_WORLD, &(ferry_job_options){.notice = print_notice}, &error);
  if (!job)
    print_notice(NULL, error.message);
  ferry_job_destroy(job);
  return NULL;
}

int main(int argc, char **argv) {
  int granted;
  if (strcmp(argv[2], "plain") == 0)
    MPI_Init(&argc, &argv);
  else
    MPI_Init_thread(&argc, &argv, (int)strtol(argv[2], NULL, 10), &granted);
  pthread_t other;
  if (strcmp(argv[3], "main") == 0)
    make_job(argv);
  else if (pthread_create(&other, NULL, make_job, argv) != 0 || pthread_join(other, NULL) != 0)
    abort();
  MPI_Finalize();
  return (int)error.status;
}
