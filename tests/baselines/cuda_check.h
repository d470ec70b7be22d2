/* Error checking and timing for the CUDA peers. */
#ifndef BASELINES_CUDA_CHECK_H
#define BASELINES_CUDA_CHECK_H

#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) {
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    exit(3);
  }
}

/* Times the work that `enqueue` puts on the default stream. */
template <class Work> double seconds_on_gpu(Work enqueue) {
  cudaEvent_t start, stop;
  float milliseconds = 0;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  check(cudaEventRecord(start));
  enqueue();
  check(cudaGetLastError());
  check(cudaEventRecord(stop));
  check(cudaEventSynchronize(stop));
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  return 1e-3 * milliseconds;
}

#endif
