/* The peer of the pipeline: slices of pinned memory go in, are incremented and come out again on
 * four streams, each with its own device buffer, all queued before the one wait.
 *
 *   baseline-streams N
 *
 * Prints as JSON the median GB/s, both ways summed, for each slice size in MiB.
 */
#include "cuda_check.h"

enum { STREAMS = 4, REPEATS = 3 };

__global__ void increment(int64_t *values, size_t count) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i < count)
    values[i] += 1;
}

static int64_t starting_value(size_t i) {
  return (int64_t)(i * 0x9e3779b97f4a7c15U >> 24);
}

static double time_pass(int64_t *host, size_t n, int64_t *ring, size_t slice,
                        cudaStream_t *streams) {
  auto start = std::chrono::steady_clock::now();
  for (size_t begin = 0, k = 0; begin < n; begin += slice, k = (k + 1) % STREAMS) {
    size_t count = std::min(slice, n - begin), bytes = count * sizeof *host;
    int64_t *buffer = ring + k * slice;
    check(cudaMemcpyAsync(buffer, host + begin, bytes, cudaMemcpyHostToDevice, streams[k]));
    increment<<<(count + 255) / 256, 256, 0, streams[k]>>>(buffer, count);
    check(cudaMemcpyAsync(host + begin, buffer, bytes, cudaMemcpyDeviceToHost, streams[k]));
  }
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int main(int argc, char **argv) {
  size_t n = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
  if (n == 0) {
    fputs("usage: baseline-streams N\n", stderr);
    return 2;
  }
  const size_t slice_mib[] = {4, 16, 64};
  int64_t *host, *ring, passes = 0;
  cudaStream_t streams[STREAMS];
  check(cudaMallocHost(&host, n * sizeof *host));
  check(cudaMalloc(&ring, STREAMS * slice_mib[2] << 20));
  for (cudaStream_t &stream : streams)
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (size_t i = 0; i < n; i++)
    host[i] = starting_value(i);

  for (size_t mib : slice_mib) {
    double seconds[1 + REPEATS]; /* the first is the warm-up */
    for (double &sample : seconds) {
      sample = time_pass(host, n, ring, (mib << 20) / sizeof *host, streams);
      passes++;
    }
    std::sort(seconds + 1, seconds + 1 + REPEATS);
    printf("%s\"%zu\": %.6g", mib == slice_mib[0] ? "{" : ", ", mib,
           2e-9 * n * sizeof *host / seconds[1 + REPEATS / 2]);
  }
  puts("}");
  for (size_t i = 0; i < n; i++)
    if (host[i] != starting_value(i) + passes) {
      fprintf(stderr, "element %zu is wrong\n", i);
      return 1;
    }
  return 0;
}
