/* The peer of ferry-bandwidth: cudaMemcpy from and to pinned memory.
 *
 *   baseline-copies BYTES
 *
 * Prints as JSON the GB/s of each direction.
 */
#include "cuda_check.h"

enum { REPEATS = 5 };

int main(int argc, char **argv) {
  size_t n = (argc == 2 ? strtoull(argv[1], NULL, 10) : 0) / sizeof(double);
  size_t bytes = n * sizeof(double);
  if (n == 0) {
    fputs("usage: baseline-copies BYTES\n", stderr);
    return 2;
  }
  double *host, *device;
  check(cudaMallocHost(&host, bytes));
  check(cudaMalloc(&device, bytes));
  for (size_t i = 0; i < n; i++)
    host[i] = random_at(i);

  double in = median_seconds(
      REPEATS, [&] { check(cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice)); });
  std::fill(host, host + n, -1);
  double out = median_seconds(
      REPEATS, [&] { check(cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost)); });
  for (size_t i = 0; i < n; i++)
    require(host[i] == random_at(i), "a copy");
  printf("{\"h2d\": %.6g, \"d2h\": %.6g}\n", 1e-9 * bytes / in, 1e-9 * bytes / out);
  return 0;
}
