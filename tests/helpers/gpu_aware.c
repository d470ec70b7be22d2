/* Emulated devices' memory is the host's, so MPI can read it, and is here said to be GPU-aware. */
#include "base/config.h"

#if !FERRY_GPU_BUILD
__attribute__((visibility("default"))) int MPIX_Query_cuda_support(void);
int MPIX_Query_cuda_support(void) {
  return 1;
}
#endif
