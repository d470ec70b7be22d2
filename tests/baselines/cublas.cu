/* The peers of ferry-stream's dot and of ferry-matmul: cuBLAS, whose default is not to use TF32.
 *
 *   baseline-cublas dot|sgemm|dgemm N
 *
 * Prints as JSON the GB/s of a dot, or the GFLOP/s of a product of N x N matrices.
 */
#include "cuda_check.h"

#include <cmath>
#include <cstring>
#include <cublas_v2.h>
#include <limits>

enum { REPEATS = 20 };

static void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    fprintf(stderr, "cuBLAS: status %d\n", (int)status);
    exit(3);
  }
}

template <class T> static T *random_array(size_t count, size_t first, double low, double width) {
  T *values;
  check(cudaMalloc(&values, count * sizeof(T)));
  randomise<<<1024, 256>>>(values, count, first, low, width);
  return values;
}

static double dot(cublasHandle_t blas, size_t n) {
  double *x = random_array<double>(n, 0, 0.5, 1), *y = random_array<double>(n, n, 0.5, 1);
  double sum = NAN, expected = 0;
  double seconds = median_seconds(REPEATS, [&] { check(cublasDdot(blas, n, x, 1, y, 1, &sum)); });
  for (size_t i = 0; i < n; i++)
    expected += (0.5 + random_at(i)) * (0.5 + random_at(n + i));
  require(fabs(sum - expected) <= 1e-10 * expected, "the dot");
  return 16e-9 * n / seconds;
}

/* Checks one element in each row and column. */
template <class T, class Gemm> static double product(cublasHandle_t blas, size_t n, Gemm gemm) {
  size_t count = n * n;
  T *a = random_array<T>(count, 0, -1, 2), *b = random_array<T>(count, count, -1, 2);
  T *c = random_array<T>(count, 0, 0, 1), one = 1, zero = 0;
  double seconds = median_seconds(REPEATS, [&] {
    check(gemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, b, n, &zero, c, n));
  });
  std::vector<T> result(count);
  check(cudaMemcpy(result.data(), c, count * sizeof(T), cudaMemcpyDeviceToHost));
  for (size_t i = 0, j = n - 1; i < n; i++, j--) {
    long double sum = 0;
    for (size_t l = 0; l < n; l++)
      sum += (long double)(T)(2 * random_at(l * n + i) - 1) *
             (T)(2 * random_at(count + j * n + l) - 1);
    require(fabsl(result[j * n + i] - sum) <= 4 * n * std::numeric_limits<T>::epsilon(),
            "the product");
  }
  return 2e-9 * count * n / seconds;
}

int main(int argc, char **argv) {
  size_t n = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;
  const char *name = n > 0 && n <= INT32_MAX ? argv[1] : "";
  if (strcmp(name, "dot") && strcmp(name, "sgemm") && strcmp(name, "dgemm")) {
    fputs("usage: baseline-cublas dot|sgemm|dgemm N\n", stderr);
    return 2;
  }
  cublasHandle_t blas;
  check(cublasCreate(&blas));
  double speed = !strcmp(name, "dot")     ? dot(blas, n)
                 : !strcmp(name, "sgemm") ? product<float>(blas, n, cublasSgemm)
                                          : product<double>(blas, n, cublasDgemm);
  printf("{\"%s\": %.6g}\n", name, speed);
  return 0;
}
