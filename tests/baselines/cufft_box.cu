/* The peer of a further solve in three dimensions: cuFFT's real transform of a periodic box, a
 * division by the eigenvalues, and the inverse. Plans and tables are made beforehand.
 *
 *   baseline-cufft_box N
 *
 * Prints as JSON the seconds of a solve of N^3 points, as launches or as a graph, whichever is
 * quicker. It checks the answer's residual.
 */
#include "cuda_check.h"

#include <cmath>
#include <cufft.h>

enum { THREADS = 256 };

__global__ void divide(double2 *spectrum, const double *__restrict__ eigenvalues, unsigned n) {
  unsigned half = n / 2 + 1, k = blockIdx.x * THREADS + threadIdx.x, row = k / half;
  if (row >= n * n)
    return;
  double factor = k ? 1 / (eigenvalues[k % half] + eigenvalues[row % n] + eigenvalues[row / n]) : 0;
  double2 value = spectrum[k];
  spectrum[k] = {factor * value.x, factor * value.y};
}

/* The residual is the mean of f at every point, so it is compared with that at the first. */
__device__ double residual_at(const double *f, const double *u, size_t n, size_t k) {
  double sum = f[k] - 6 * u[k];
  for (size_t stride = 1; stride < n * n * n; stride *= n) {
    size_t index = k / stride % n, line = k - index * stride;
    sum += u[line + (index + 1) % n * stride] + u[line + (index + n - 1) % n * stride];
  }
  return sum;
}

__global__ void find_fault(const double *f, const double *u, size_t n, int *fault) {
  size_t k = blockIdx.x * (size_t)THREADS + threadIdx.x;
  if (k < n * n * n && !(fabs(residual_at(f, u, n, k) - residual_at(f, u, n, 0)) < 1e-8))
    *fault = 1;
}

static void check(cufftResult status) {
  require(status == CUFFT_SUCCESS, "a call of cuFFT");
}

template <class T> static T *on_device(size_t count) {
  T *values;
  check(cudaMalloc(&values, count * sizeof(T)));
  check(cudaMemset(values, 0, count * sizeof(T)));
  return values;
}

int main(int argc, char **argv) {
  int n = argc == 2 ? atoi(argv[1]) : 0;
  if (n < 2 || n > 1024) {
    fputs("usage: baseline-cufft_box N, with N from 2 to 1024\n", stderr);
    return 2;
  }
  size_t points = (size_t)n * n * n, modes = (size_t)n * n * (n / 2 + 1);
  double *f = on_device<double>(points), *u = on_device<double>(points),
         *eigenvalues = on_device<double>(n);
  double2 *spectrum = on_device<double2>(modes);
  std::vector<double> table(n);
  for (int k = 0; k < n; k++)
    table[k] = pow(2 * sin(M_PI * k / n), 2) * (double)points;
  check(cudaMemcpy(eigenvalues, table.data(), n * sizeof(double), cudaMemcpyHostToDevice));
  randomise<<<1024, THREADS>>>(f, points, 0, -0.5, 1);
  cufftHandle forward, backward;
  check(cufftPlan3d(&forward, n, n, n, CUFFT_D2Z));
  check(cufftPlan3d(&backward, n, n, n, CUFFT_Z2D));

  auto solve = [&](cudaStream_t stream) {
    check(cufftSetStream(forward, stream));
    check(cufftSetStream(backward, stream));
    check(cufftExecD2Z(forward, f, spectrum));
    divide<<<(modes + THREADS - 1) / THREADS, THREADS, 0, stream>>>(spectrum, eigenvalues, n);
    check(cufftExecZ2D(backward, spectrum, u));
  };
  double launched = median_seconds(21, [&] { solve(0); });
  cudaGraphExec_t graph = graph_of(solve);
  double replayed = median_seconds(21, [&] { check(cudaGraphLaunch(graph, 0)); });

  int *fault = on_device<int>(1), found;
  find_fault<<<(points + THREADS - 1) / THREADS, THREADS>>>(f, u, n, fault);
  check(cudaMemcpy(&found, fault, sizeof found, cudaMemcpyDeviceToHost));
  require(!found, "cuFFT's answer");
  printf("{\"seconds\": %.9g}\n", std::min(launched, replayed));
  return 0;
}
