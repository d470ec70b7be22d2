/* Exported for the Fortran module and the Python package. C has no use for it. */
#ifndef BINDINGS_JOB_H
#define BINDINGS_JOB_H

#include "ferry/job.h"

FERRY_API_BEGIN

/* As ferry_job_create, with Fortran's handle of the communicator. If `comm` is NULL the job is this
 * process alone, and MPI, unless it is running, is started now and ended when the process exits. */
ferry_job *ferry_job_create_f(const MPI_Fint *comm, const ferry_job_options *options,
                              ferry_error *error);

/* Starts the OpenMP runtime that the library's calls reach. */
int ferry_start_openmp(void);

FERRY_API_END

#endif
