/* MPI_Finalize, without a deadlock of MPICH's. */
#ifndef FERRY_FINALIZE_H
#define FERRY_FINALIZE_H

/* Call this straight after a barrier, when no message is under way. */
void ferry_finalize_mpi(void);

#endif
