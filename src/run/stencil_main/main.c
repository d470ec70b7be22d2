/* Runs the simulation of stencil.c on every GPU of the job. */
#include "program.h"

int main(int argc, char **argv) {
  ferry_job *job;
  ferry_error error = {0};
  stencil_settings settings = {0};
  if (ferry_stencil_start_job(&job, &settings, argc, argv, &error)) {
    ferry_simulation *simulation =
        ferry_simulation_create(job, &stencil, &settings.simulation, &error);
    if (simulation && ferry_simulation_run(simulation, &error) &&
        ferry_stencil_print_report(job, &settings, ferry_simulation_describe(simulation), &error))
      ferry_simulation_explain_stop(simulation, &error);
    ferry_simulation_destroy(simulation);
  }
  return ferry_job_finish(job, &error);
}
