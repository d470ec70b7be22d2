#include "program.h"

#include "base/config.h"

#include <ctype.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How the names begin by which an MPI finds its launcher and its rank. */
static const char *const rank_prefixes[] = {"PMI_",
                                            "PMIX_",
                                            "HYDI_",
                                            "MPI_LOCAL",
                                            "OMPI_COMM_WORLD_",
                                            "OMPI_APP_CTX_",
                                            "OMPI_MCA_ess",
                                            "OMPI_MCA_orte_",
                                            "OMPI_MCA_pmix",
                                            "OMPI_NUM_APP_CTX",
                                            "OMPI_FIRST_RANKS",
                                            "OMPI_UNIVERSE_SIZE",
                                            "ORTE_",
                                            "PRTE_LAUNCHED",
                                            "PALS_",
                                            "SLURM_STEP",
                                            "SLURM_PROCID",
                                            "SLURM_NPROCS",
                                            "SLURM_SRUN_COMM_"};

static bool tells_of_a_rank(const char *entry) {
  for (size_t k = 0; k < sizeof rank_prefixes / sizeof *rank_prefixes; k++)
    if (strncmp(entry, rank_prefixes[k], strlen(rank_prefixes[k])) == 0)
      return true;
  return false;
}

static void forget_launcher(void) {
  for (size_t k = 0; environ[k];) {
    const char *entry = environ[k];
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(entry, "="), entry);
    if (tells_of_a_rank(name))
      unsetenv(name);
    k += environ[k] == entry; /* otherwise the rest has moved up */
  }
}

static ferry_launcher read_environment(void) {
  /* Not SLURM_NTASKS: a lone program inside a batch script sees that too. */
  static const char *const variables[][2] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                                             {"PMI_SIZE", "PMI_RANK"},
                                             {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};
  for (size_t k = 0; k < sizeof variables / sizeof *variables; k++) {
    const char *ranks = getenv(variables[k][0]), *rank = getenv(variables[k][1]);
    if (ranks)
      return (ferry_launcher){.variable = variables[k][0],
                              .ranks = strtol(ranks, NULL, 10),
                              .rank = rank ? strtol(rank, NULL, 10) : 0};
  }
  return (ferry_launcher){0};
}

/* In the session of `srun -n 4 --pty bash`, the other three shells have ended. The prompt may be
 * out of sight, as from within tmux. A step that is started there inherits SLURM_PTY_PORT too, so
 * its tasks and what their wrappers start do not count. */
static bool is_in_slurm_session(ferry_launcher launcher) {
  const char *task = getenv("SLURM_TASK_PID");
  return getenv("SLURM_PTY_PORT") && launcher.variable && strstr(launcher.variable, "SLURM") &&
         launcher.rank == 0 && launcher.parent != FERRY_PARENT_WRAPPER &&
         !(task && strtol(task, NULL, 10) == getpid());
}

/* Open MPI 4, started without a launcher, gives itself a rank's variables, where /proc does not
 * show them. */
static bool has_a_singletons_variables(void) {
  const char *started_as = getenv("OMPI_MCA_ess");
  return started_as && strcmp(started_as, "singleton") == 0 && getenv("PMIX_RANK");
}

ferry_launcher ferry_find_launcher(void) {
  int mpi_has_started;
  MPI_Initialized(&mpi_has_started);
  ferry_parent parent = !mpi_has_started && has_a_singletons_variables() ? FERRY_PARENT_MPI_RANK
                                                                         : ferry_find_parent();
  bool is_alone = parent == FERRY_PARENT_MPI_RANK ||
                  (parent == FERRY_PARENT_PROMPT && getenv("SLURM_PTY_PORT"));
  if (is_alone && !mpi_has_started)
    forget_launcher();
  ferry_launcher launcher = read_environment();
  launcher.parent = parent;
  if (is_in_slurm_session(launcher))
    launcher.ranks = 1;
  return launcher;
}

const char *ferry_launcher_command(void) {
  bool by_mpiexec = getenv("OMPI_COMM_WORLD_SIZE") || getenv("MPI_LOCALNRANKS");
  return getenv("SLURM_STEP_NUM_TASKS") && !by_mpiexec ? "srun" : FERRY_MPIEXEC;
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
