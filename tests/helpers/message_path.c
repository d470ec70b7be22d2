/* Prints how a job would send device memory: by default, and if the user asked for direct. */
#include "job/job.h"

#include <stdio.h>

int main(int argc, char **argv) {
  ferry_job *job;
  ferry_error error = {0};
  ferry_program program = {.name = "message_path", .one_device_per_rank = true};
  if (ferry_job_start(&job, &program, argc, argv, &error))
    for (int asked = 0; asked < 2; asked++) {
      bool direct = ferry_mpi_reads_device_memory(job, asked);
      if (ferry_job_rank(job) == 0)
        puts(direct ? "direct" : "staged");
    }
  return ferry_job_finish(job, &error);
}
