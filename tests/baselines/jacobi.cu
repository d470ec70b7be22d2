/* The peer of ferry-poisson: one Jacobi sweep per launch, one thread per point, on
 * rows aligned by cudaMallocPitch, with all launches queued before the one wait.
 *
 *   baseline-jacobi N SWEEPS F.npy [U.npy]
 *
 * Sweeps an N x N field of zeros with the source F, and prints as JSON the seconds that each block
 * shape took, how many points differ in their bits from U, and U's residual. Files hold plain f64.
 */
#include "cuda_check.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

__global__ void sweep(int nx, int ny, size_t pitch, const double *__restrict__ u,
                      const double *__restrict__ g, double *__restrict__ out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int j = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < 1 || i >= nx - 1 || j < 1 || j >= ny - 1)
    return;
  size_t at = j * pitch + i;
  out[at] = 0.25 * (((u[at - 1] + u[at + 1]) + (u[at - pitch] + u[at + pitch])) + g[at]);
}

struct problem {
  int nx, ny;
  size_t pitch_bytes;
  double *u, *spare, *g;
};

static double time_sweeps(problem &p, dim3 block, int sweeps) {
  dim3 grid((p.nx + block.x - 1) / block.x, (p.ny + block.y - 1) / block.y);
  check(cudaMemset(p.u, 0, p.pitch_bytes * p.ny));
  check(cudaMemset(p.spare, 0, p.pitch_bytes * p.ny));
  return seconds_on_gpu([&] {
    for (int k = 0; k < sweeps; k++) {
      sweep<<<grid, block>>>(p.nx, p.ny, p.pitch_bytes / sizeof(double), p.u, p.g, p.spare);
      std::swap(p.u, p.spare);
    }
  });
}

/* Of a field with zero edges, relative to that of a zero field. */
static double residual_of(const std::vector<double> &u, const std::vector<double> &g, size_t n) {
  double squares = 0, source_squares = 0;
  for (size_t j = 1; j < n - 1; j++)
    for (size_t at = j * n + 1; at < j * n + n - 1; at++) {
      double r = g[at] + ((u[at - 1] - u[at]) + (u[at + 1] - u[at])) +
                 ((u[at - n] - u[at]) + (u[at + n] - u[at]));
      squares += r * r;
      source_squares += g[at] * g[at];
    }
  return std::isfinite(squares) ? sqrt(squares / source_squares) : 1e300;
}

int main(int argc, char **argv) {
  if (argc != 4 && argc != 5) {
    fputs("usage: baseline-jacobi N SWEEPS F.npy [U.npy]\n", stderr);
    return 2;
  }
  int n = atoi(argv[1]), sweeps = atoi(argv[2]);
  problem p = {n, n};
  size_t row_bytes = n * sizeof(double);
  std::vector<double> host = read_values(argv[3], (size_t)n * n);
  double h = 1.0 / (n - 1);
  for (double &value : host)
    value *= h * h;
  for (double **field : {&p.u, &p.spare, &p.g})
    check(cudaMallocPitch(field, &p.pitch_bytes, row_bytes, n));
  check(cudaMemcpy2D(p.g, p.pitch_bytes, host.data(), row_bytes, row_bytes, n,
                     cudaMemcpyHostToDevice));

  time_sweeps(p, dim3(16, 16), std::min(sweeps, 20)); /* warm-up */
  double square = time_sweeps(p, dim3(16, 16), sweeps);
  double wide = time_sweeps(p, dim3(128, 2), sweeps);
  printf("{\"16x16\": %.9g, \"128x2\": %.9g", square, wide);

  if (argc == 5) {
    std::vector<double> other = read_values(argv[4], host.size());
    printf(", \"residual\": %.6g", residual_of(other, host, n));
    check(cudaMemcpy2D(host.data(), row_bytes, p.u, p.pitch_bytes, row_bytes, n,
                       cudaMemcpyDeviceToHost));
    printf(", \"differing\": %zu", count_differing(host, other));
  }
  puts("}");
  return 0;
}
