/* Prints a real option of each sign, and a plain argument. */
#include <ferry/job.h>
#include <stdio.h>

int main(int argc, char **argv) {
  double start = 0, step = 0, damping = 1, shift = 0;
  const ferry_option options[] = {
      {"START", "X", "any number", .real = &start, .sign = FERRY_ANY_SIGN, .preset = "0"},
      {"--step", "X", "above zero", .real = &step, .preset = "1"},
      {"--damping", "X", "zero or more", .real = &damping, .sign = FERRY_NOT_NEGATIVE},
      {"--shift", "X", "any number", .real = &shift, .sign = FERRY_ANY_SIGN, .preset = "-2"},
      {0}};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &(ferry_program){.name = "loop", .options = options}, argc, argv,
                      &error))
    printf("%g %g %g %g\n", start, step, damping, shift);
  return ferry_job_finish(job, &error);
}
