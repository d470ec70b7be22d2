#include "program.h"

#include "base/config.h"

#include <ctype.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

ferry_launcher ferry_launcher_from_environment(void) {
  /* Not SLURM_NTASKS: a lone program inside a batch script sees that too. */
  static const char *const variables[][2] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                                             {"PMI_SIZE", "PMI_RANK"},
                                             {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};
  for (size_t k = 0; k < sizeof variables / sizeof *variables; k++) {
    const char *ranks = getenv(variables[k][0]), *rank = getenv(variables[k][1]);
    if (ranks)
      return (ferry_launcher){variables[k][0], strtol(ranks, NULL, 10),
                              rank ? strtol(rank, NULL, 10) : 0};
  }
  return (ferry_launcher){0};
}

void ferry_mpi_name(char *name, int room) {
  char full[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length = 0;
  MPI_Get_library_version(full, &length);
  full[strcspn(full, ",\n")] = '\0';
  length = 0;
  for (const char *at = full; *at && length + 1 < room; at++)
    if (!isspace((unsigned char)*at))
      name[length++] = *at;
    else if (length > 0 && name[length - 1] != ' ')
      name[length++] = ' ';
  name[length] = '\0';
}

bool ferry_launcher_check(ferry_launcher launcher, int mpi_ranks, ferry_error *error) {
  if (mpi_ranks > 1 || launcher.ranks <= 1)
    return true;
  char mpi[128];
  ferry_mpi_name(mpi, sizeof mpi);
  return ferry_fail(error, FERRY_CANNOT_RUN,
                    "wrong launcher: it started %ld processes (%s), but MPI sees each as a job of "
                    "one rank.\nThis program's MPI is \"%s\". Start it with that MPI's mpiexec "
                    "(configure found %s), or with srun --mpi=pmi2 or --mpi=pmix.",
                    launcher.ranks, launcher.variable, mpi, FERRY_MPIEXEC);
}
