/* The command line of ferry-poisson. */
#ifndef POISSON_SETTINGS_H
#define POISSON_SETTINGS_H

#include "axis.h"
#include "ferry/job.h"

/* Each follows the order of its option's words. */
enum { JACOBI, MULTIGRID };
enum { F64, F32 };
enum { HALO_AUTO, HALO_STAGED, HALO_DIRECT };
enum { KERNEL_AUTO, KERNEL_PORTABLE, KERNEL_PLAIN };

/* A number that is zero, or a text that is NULL, was not given. */
typedef struct {
  const char *source, *initial, *output, *image, *checkpoint, *restart, *process_grid;
  int64_t nx, ny, iterations, fuse, checkpoint_every;
  double spacing, tolerance, time_limit;
  boundary sides[4]; /* west, east, south, north */
  int method, precision, halo, kernel;
  bool iterations_given;

  char *const *command; /* argv */
  double started;       /* ferry_now() then */
} settings;

/* Starts the job with this program's options; see ferry_job_start. */
bool settings_start_job(settings *s, ferry_job **job, int argc, char **argv, ferry_error *error);

#endif
