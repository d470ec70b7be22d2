/* Error checking, timing and test values for the CUDA peers. */
#ifndef BASELINES_CUDA_CHECK_H
#define BASELINES_CUDA_CHECK_H

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <vector>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) {
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    exit(3);
  }
}

template <class T> T *allocate(size_t count) {
  T *values = nullptr;
  check(cudaMalloc(&values, count * sizeof(T)));
  return values;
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

/* The work that `enqueue` puts on the stream that it is given. It lasts as long as the process. */
template <class Work> cudaGraphExec_t graph_of(Work enqueue) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  enqueue(cudaStreamPerThread);
  check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  check(cudaGraphDestroy(graph));
  return executable;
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

/* The values are the last bytes of a .npy file, so its header need not be parsed. */
inline std::vector<double> read_values(const char *path, size_t count) {
  std::vector<double> values(count);
  FILE *file = fopen(path, "rb");
  if (!file || fseek(file, -(long)(count * sizeof(double)), SEEK_END) != 0 ||
      fread(values.data(), sizeof(double), count, file) != count) {
    fprintf(stderr, "cannot read %zu values from %s\n", count, path);
    exit(2);
  }
  fclose(file);
  return values;
}

/* By their bits. */
inline size_t count_differing(const std::vector<double> &a, const std::vector<double> &b) {
  size_t differing = 0;
  for (size_t k = 0; k < a.size(); k++)
    differing += memcmp(&a[k], &b[k], sizeof(double)) != 0;
  return differing;
}

/* Between theirs[k] and ours(k). A NaN counts as a difference of 1e300. */
template <class Ours> double largest_difference(const std::vector<double> &theirs, Ours ours) {
  double largest = 0;
  for (size_t k = 0; k < theirs.size(); k++)
    largest = std::fmax(largest, std::fmin(std::fabs(theirs[k] - ours(k)), 1e300));
  return largest;
}

template <class T>
__global__ void find_difference(const T *got, const T *want, size_t count, T tolerance,
                                bool *found) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    if (!(fabs(got[i] - want[i]) <= tolerance))
      *found = true;
}

/* Of two arrays on the GPU. */
template <class T> bool agree(const T *got, const T *want, size_t count, T tolerance) {
  bool *found = nullptr;
  check(cudaMallocHost(&found, sizeof *found));
  *found = false;
  find_difference<<<1024, 256>>>(got, want, count, tolerance, found);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  bool same = !*found;
  check(cudaFreeHost(found));
  return same;
}

inline void require(bool condition, const char *what) {
  if (!condition) {
    fprintf(stderr, "%s is wrong\n", what);
    exit(1);
  }
}

#endif
