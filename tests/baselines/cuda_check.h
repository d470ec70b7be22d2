/* Error checking and timing for the CUDA peers. */
#ifndef BASELINES_CUDA_CHECK_H
#define BASELINES_CUDA_CHECK_H

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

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

/* The median time from starting the work until the host knows that it is done, after a warm-up.
 * Ferry's measuring programs time themselves the same way. */
template <class Work> double median_seconds(int repeats, Work enqueue) {
  std::vector<double> seconds;
  for (int run = 0; run <= repeats; run++) {
    auto start = std::chrono::steady_clock::now();
    enqueue();
    check(cudaGetLastError());
    check(cudaStreamSynchronize(0));
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(seconds.begin() + 1, seconds.end());
  return seconds[1 + repeats / 2];
}

/* From 0 up to 1, with all 52 bits random. */
__host__ __device__ inline double random_at(uint64_t index) {
  uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
  return 0x1p-52 * (double)((bits ^ bits >> 32) >> 12);
}

/* values[i] = low + width * random_at(first + i) */
template <class T>
__global__ void randomise(T *values, size_t count, size_t first, double low, double width) {
  for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < count;
       i += gridDim.x * (size_t)blockDim.x)
    values[i] = (T)(low + width * random_at(first + i));
}

inline void require(bool condition, const char *what) {
  if (!condition) {
    fprintf(stderr, "%s is wrong\n", what);
    exit(1);
  }
}

#endif
