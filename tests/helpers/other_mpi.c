/* A library that tests preload, to make MPI answer as another one would.
 *
 *   OTHER_MPI_VERSION=TEXT   how it describes itself
 *   OTHER_MPI_CUDA=1         it says that it supports CUDA
 *   OTHER_MPI_THREADS=0      the highest thread level that it grants; 0 is MPI_THREAD_SINGLE
 *                            Below MPI_THREAD_MULTIPLE, a second thread's sends and aborts are
 * noted OTHER_MPI_GATE=FILE      MPI_Init_thread makes that file, and waits until it has been
 * removed
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Weak, because launchers and shells load this library too. */
#pragma weak PMPI_Get_library_version
#pragma weak PMPI_Init_thread
#pragma weak PMPI_Query_thread
#pragma weak PMPI_Is_thread_main
#pragma weak PMPI_Ssend
#pragma weak PMPI_Abort

int MPIX_Query_cuda_support(void) {
  const char *answer = getenv("OTHER_MPI_CUDA");
  return answer && *answer == '1';
}

int MPI_Get_library_version(char *version, int *resultlen) {
  const char *text = getenv("OTHER_MPI_VERSION");
  if (!text)
    return PMPI_Get_library_version(version, resultlen);
  *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s", text);
  return MPI_SUCCESS;
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  const char *level = getenv("OTHER_MPI_THREADS"), *gate = getenv("OTHER_MPI_GATE");
  if (gate)
    close(creat(gate, 0600));
  while (gate && access(gate, F_OK) == 0)
    usleep(10000);
  return PMPI_Init_thread(argc, argv, level ? (int)strtol(level, NULL, 10) : required, provided);
}

static void check_thread(const char *call) {
  int level, is_main;
  PMPI_Query_thread(&level);
  PMPI_Is_thread_main(&is_main);
  if (!is_main && level < MPI_THREAD_MULTIPLE)
    fprintf(stderr, "a second thread has called %s\n", call);
}

int MPI_Ssend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
  check_thread(__func__);
  return PMPI_Ssend(buf, count, datatype, dest, tag, comm);
}

int MPI_Abort(MPI_Comm comm, int errorcode) {
  check_thread(__func__);
  return PMPI_Abort(comm, errorcode);
}
