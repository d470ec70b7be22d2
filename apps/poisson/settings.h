/* The command line of ferry-poisson. */
#ifndef POISSON_SETTINGS_H
#define POISSON_SETTINGS_H

#include "ferry/job.h"

/* Each follows the order of its option's words. */
enum { JACOBI };
enum { F64, F32 };
enum { HALO_AUTO, HALO_STAGED, HALO_DIRECT };
enum { KERNEL_AUTO, KERNEL_PORTABLE, KERNEL_PLAIN };

/* A number that is zero, or a text that is NULL, was not given. */
typedef struct {
  const char *source, *initial, *output, *image, *process_grid;
  int64_t nx, ny, iterations, fuse;
  double spacing, tolerance;
  int boundaries, method, precision, halo, kernel;
  bool iterations_given;
} settings;

/* Starts the job with this program's options; see ferry_job_start. */
bool settings_start_job(settings *s, ferry_job **job, int argc, char **argv, ferry_error *error);

#endif
