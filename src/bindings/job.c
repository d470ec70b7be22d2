/* A job for languages that cannot hold an MPI_Comm, whose type differs from one MPI to the next. */
#include "job.h"

#include "program/program.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* MPIs share their functions' names, so one that was loaded first gets Ferry's calls. */
static bool check_mpi(ferry_error *error) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING + 8192] = ""; /* the other's limit may be MPICH's */
  int length;
  MPI_Get_library_version(version, &length);
#ifdef OPEN_MPI
  const char *own = "Open MPI";
  bool is_other = strstr(version, "MPICH") || strstr(version, "Intel(R) MPI");
#else
  const char *own = "MPICH or one of its kin";
  bool is_other = strstr(version, "Open MPI");
#endif
  return !is_other ||
         ferry_fail(error, FERRY_CANNOT_RUN,
                    "this process has loaded \"%.*s\", but Ferry was built for %s. Build both with "
                    "one MPI: see ./configure MPICC=.",
                    (int)strcspn(version, ",\n"), version, own);
}

static pid_t starter; /* a forked child must not end its parent's MPI */

static void end_mpi(void) {
  int ended;
  MPI_Finalized(&ended);
  if (!ended && getpid() == starter)
    ferry_finalize_mpi();
}

static void start_mpi(void) {
  int started, granted;
  MPI_Initialized(&started);
  if (started)
    return;
  ferry_find_launcher(); /* MPI would wait for ever for a rank that our parent has taken */
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &granted);
  starter = getpid();
  atexit(end_mpi);
}

static bool is_running(void) {
  int started, ended;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started && !ended;
}

ferry_job *ferry_job_create_f(const MPI_Fint *comm, const ferry_job_options *options,
                              ferry_error *error) {
  if (!check_mpi(error))
    return NULL;
  if (!comm)
    start_mpi();
  /* Without MPI no handle can be converted, and ferry_job_create says what is wrong. */
  return ferry_job_create(comm && is_running() ? MPI_Comm_f2c(*comm) : MPI_COMM_SELF, options,
                          error);
}

int ferry_start_openmp(void) {
  return omp_get_max_threads();
}
