/* What the launcher (mpiexec, srun) says in the environment, whichever MPI it belongs to. */
#ifndef FERRY_LAUNCHER_H
#define FERRY_LAUNCHER_H

#include "ferry/error.h"

typedef struct {
  const char *variable; /* NULL: no launcher */
  long ranks, rank;
} ferry_launcher;

ferry_launcher ferry_launcher_from_environment(void);

/* Fails if the launcher started several processes that MPI takes for separate jobs. */
bool ferry_launcher_check(ferry_launcher launcher, int mpi_ranks, ferry_error *error);

/* The first line of MPI's description of itself. */
void ferry_mpi_name(char *name, int room);

#endif
