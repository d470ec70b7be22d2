/* The program round a user's stencil.c: its command line and its report. It is installed as an
 * archive, from which the linker takes nothing if that file has a main() of its own. */
#ifndef FERRY_RUN_STENCIL_MAIN_PROGRAM_H
#define FERRY_RUN_STENCIL_MAIN_PROGRAM_H

#include <ferry/simulation.h>

#include <inttypes.h>

extern const ferry_stencil stencil; /* from stencil.c */

/* The options, and the numbers that they point to. */
typedef struct {
  ferry_simulation_options simulation;
  double parameters[FERRY_MOST_PARAMETERS], origin[3], spacing[3];
  int64_t fuse; /* as typed */
} stencil_settings;

/* options.c: starts the job with this program's options; see ferry_job_start. */
bool ferry_stencil_start_job(ferry_job **job, stencil_settings *settings, int argc, char **argv,
                             ferry_error *error);

/* summary.c: collective. */
bool ferry_stencil_print_report(const ferry_job *job, const stencil_settings *settings,
                                const ferry_simulation_facts *facts, ferry_error *error);

#endif
