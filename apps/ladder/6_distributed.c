/* Step 6: distributed. Each MPI rank gets a chunk of the array, and divides it among its GPUs,
 * which slice it. Rank 0 gathers the result.
 *
 *   mpiexec -n 2 ferry-ladder distributed --n 2^27
 */
#include "ladder.h"

enum { LONGEST_MESSAGE = 1 << 27 }; /* MPI counts in int */

static void gather(MPI_Comm comm, int rank, ferry_chunks shares, int64_t *values);

/* `values` starts with this rank's share. On rank 0 it has room for all n. */
void ladder_distributed(const ferry_job *job, int64_t *values, int64_t n, workload work) {
  ferry_chunks shares = ferry_chunks_of_count((ferry_range){0, n}, ferry_job_ranks(job));
  int rank = ferry_job_rank(job);

  ladder_parallel(job, values, ferry_chunk(shares, rank).size, work);
  gather(ferry_job_comm(job), rank, shares, values);
}

/* MPI_Gatherv would do, up to 2^31 elements. */
static void gather(MPI_Comm comm, int rank, ferry_chunks shares, int64_t *values) {
  int first = rank == 0 ? 1 : rank, last = rank == 0 ? (int)shares.count - 1 : rank;
  for (int sender = first; sender <= last; sender++) {
    ferry_range share = ferry_chunk(shares, sender);
    ferry_chunks messages = ferry_chunks_of_size(share, LONGEST_MESSAGE);
    for (int64_t k = 0; k < messages.count; k++) {
      ferry_range part = ferry_chunk(messages, k);
      if (rank == sender)
        MPI_Send(values + (part.begin - share.begin), (int)part.size, MPI_INT64_T, 0, 0, comm);
      else
        MPI_Recv(values + part.begin, (int)part.size, MPI_INT64_T, sender, 0, comm,
                 MPI_STATUS_IGNORE);
    }
  }
}
