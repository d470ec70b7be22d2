/* Somebody's MPI program, whose rank 0 runs a command: other_job COMMAND */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int status = rank == 0 ? system(argv[1]) : 0; // NOLINT(cert-env33-c): this is what is tested
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return status != 0;
}
