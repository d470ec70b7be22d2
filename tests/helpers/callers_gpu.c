/* Prints whether a guest's job leaves CUDA's current context alone. Opening a device takes it, as
 * OpenMP's runtime does on a real GPU. */
#include "device/vendor/cuda_driver.h"
#include "job/state.h"

#include <stdio.h>

static int callers, ferrys;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
bool __wrap_ferry_job_share_devices(ferry_job *job, ferry_error *error);
bool __real_ferry_job_share_devices(ferry_job *job, ferry_error *error);

bool __wrap_ferry_job_share_devices(ferry_job *job, ferry_error *error) {
  puts("taken");
  ferry_cuda()->context_make_current(&ferrys);
  return __real_ferry_job_share_devices(job, error);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

int main(int argc, char **argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  ferry_cuda()->context_make_current(&callers);
  ferry_error error = {0};
  ferry_job *job = ferry_job_create(MPI_COMM_SELF, NULL, &error);
  void *context = NULL;
  ferry_cuda()->context_current(&context);
  puts(context == &callers ? "given back" : "kept");
  ferry_job_destroy(job);
  MPI_Finalize();
  return (int)error.status;
}
