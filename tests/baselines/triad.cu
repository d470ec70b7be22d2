/* The peer of ferry-stream's triad, with one and with two values per thread.
 *
 *   baseline-triad N
 *
 * N is even. Prints as JSON the GB/s of each kernel and block size.
 */
#include "cuda_check.h"

enum { REPEATS = 20 };

__global__ void by_ones(double *__restrict__ out, const double *__restrict__ x,
                        const double *__restrict__ y, size_t count) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i < count)
    out[i] = x[i] + 0.5 * y[i];
}

__global__ void by_twos(double2 *__restrict__ out, const double2 *__restrict__ x,
                        const double2 *__restrict__ y, size_t count) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i < count) {
    double2 a = x[i], b = y[i];
    out[i] = {a.x + 0.5 * b.x, a.y + 0.5 * b.y};
  }
}

__global__ void find_fault(const double *out, size_t count, int *found) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i < count && out[i] != (0.5 + random_at(i)) + 0.5 * (0.5 + random_at(count + i)))
    *found = 1;
}

int main(int argc, char **argv) {
  size_t n = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
  if (n == 0 || n % 2) {
    fputs("usage: baseline-triad N\n", stderr);
    return 2;
  }
  double *x, *y, *out;
  int *found;
  for (double **array : {&x, &y, &out})
    check(cudaMalloc(array, n * sizeof(double)));
  check(cudaMallocHost(&found, sizeof *found));
  randomise<<<1024, 256>>>(x, n, 0, 0.5, 1);
  randomise<<<1024, 256>>>(y, n, n, 0.5, 1);

  const char *opening = "{";
  for (int width : {1, 2})
    for (int block : {256, 1024}) {
      size_t count = n / width, blocks = (count + block - 1) / block;
      check(cudaMemset(out, 0xff, n * sizeof(double)));
      double seconds = median_seconds(REPEATS, [&] {
        if (width == 1)
          by_ones<<<blocks, block>>>(out, x, y, count);
        else
          by_twos<<<blocks, block>>>((double2 *)out, (double2 *)x, (double2 *)y, count);
      });
      *found = 0;
      find_fault<<<(n + 255) / 256, 256>>>(out, n, found);
      check(cudaGetLastError());
      check(cudaDeviceSynchronize());
      require(!*found, "the triad");
      printf("%s\"%dx%d\": %.6g", opening, block, width, 24e-9 * n / seconds);
      opening = ", ";
    }
  puts("}");
  return 0;
}
