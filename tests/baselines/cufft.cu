/* The peer of a further solve: sine transforms along both axes, from a source on the device to an
 * answer on the device. cuFFT has no sine transform, so a row is extended to an odd one of twice
 * the period, whose real-to-complex transform is imaginary. Between two transforms, one kernel
 * takes that part, transposes or divides it, and extends it again. Plans and tables are made
 * beforehand.
 *
 *   baseline-cufft N F.npy [U.npy]
 *
 * Prints as JSON the seconds of a solve of N x N points with zero edges, and the largest difference
 * from U, relative to the largest value.
 */
#include "cuda_check.h"

#include <cmath>
#include <cufft.h>

enum { TILE = 32, TILE_ROWS = 8, THREADS = 256 };

/* Rows 1 to n - 1 of n intervals are kept, as rows 0 to n - 2. Points 0 and n of each stay zero. */
struct rows {
  int n;
  double *odd;       /* 2n values each */
  double2 *spectrum; /* n + 1 values each */

  __device__ void put(int row, int i, double value) const {
    double *line = odd + (size_t)(row - 1) * 2 * n;
    line[i] = value;
    line[2 * n - i] = -value;
  }
  __device__ double get(int row, int i) const {
    return spectrum[(size_t)(row - 1) * (n + 1) + i].y;
  }
};

__global__ void extend(rows r, const double *__restrict__ f) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y + 1;
  if (i > 0 && i < r.n)
    r.put(row, i, f[(size_t)row * (r.n + 1) + i]);
}

__global__ void transpose(rows r) {
  __shared__ double tile[TILE][TILE + 1];
  int x = blockIdx.x * TILE, y = blockIdx.y * TILE, i = threadIdx.x;
#pragma unroll
  for (int k = 0, j = threadIdx.y; k < TILE / TILE_ROWS; k++, j += TILE_ROWS)
    if (x + i < r.n && y + j > 0 && y + j < r.n)
      tile[j][i] = r.get(y + j, x + i);
  __syncthreads();
#pragma unroll
  for (int k = 0, j = threadIdx.y; k < TILE / TILE_ROWS; k++, j += TILE_ROWS)
    if (y + i > 0 && y + i < r.n && x + j > 0 && x + j < r.n)
      r.put(x + j, y + i, tile[i][j]);
}

__global__ void divide(rows r, const double *__restrict__ eigenvalues) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y + 1;
  if (i > 0 && i < r.n)
    r.put(row, i, r.get(row, i) / (eigenvalues[i] + eigenvalues[row]));
}

__global__ void extract(rows r, double *__restrict__ u) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y + 1;
  if (i > 0 && i < r.n)
    u[(size_t)row * (r.n + 1) + i] = r.get(row, i);
}

static void check(cufftResult status) {
  if (status != CUFFT_SUCCESS) {
    fprintf(stderr, "cuFFT: error %d\n", status);
    exit(3);
  }
}

template <class T> static T *zeros_on_device(size_t count) {
  T *values;
  check(cudaMalloc(&values, count * sizeof(T)));
  check(cudaMemset(values, 0, count * sizeof(T)));
  return values;
}

static double *on_device(const std::vector<double> &host) {
  double *values = zeros_on_device<double>(host.size());
  check(cudaMemcpy(values, host.data(), host.size() * sizeof(double), cudaMemcpyHostToDevice));
  return values;
}

/* With the factor that the four transforms leave. */
static std::vector<double> eigenvalues_of(int n) {
  std::vector<double> values(n);
  for (int k = 0; k < n; k++)
    values[k] = pow(2.0 * n * sin(M_PI * k / (2 * n)), 2) * 4 * n * n;
  return values;
}

static double relative_difference(const std::vector<double> &a, const std::vector<double> &b) {
  double largest = 0, apart = 0;
  for (size_t k = 0; k < a.size(); k++) {
    largest = std::max(largest, fabs(a[k]));
    apart = std::isfinite(a[k] - b[k]) ? std::max(apart, fabs(a[k] - b[k])) : 1e100;
  }
  return std::min(1e100, apart / largest);
}

int main(int argc, char **argv) {
  if (argc != 3 && argc != 4) {
    fputs("usage: baseline-cufft N F.npy [U.npy]\n", stderr);
    return 2;
  }
  int n = atoi(argv[1]) - 1;
  std::vector<double> host = read_values(argv[2], (size_t)(n + 1) * (n + 1));
  double *f = on_device(host), *u = zeros_on_device<double>(host.size());
  double *eigenvalues = on_device(eigenvalues_of(n));
  rows r = {n, zeros_on_device<double>((size_t)(n - 1) * 2 * n),
            zeros_on_device<double2>((size_t)(n - 1) * (n + 1))};
  cufftHandle plan;
  check(cufftPlan1d(&plan, 2 * n, CUFFT_D2Z, n - 1));

  dim3 lines((n + THREADS - 1) / THREADS, n - 1), tile(TILE, TILE_ROWS);
  dim3 tiles((n + TILE - 1) / TILE, (n + TILE - 1) / TILE);
  auto transform = [&] { check(cufftExecD2Z(plan, r.odd, r.spectrum)); };
  double seconds = median_seconds(21, [&] {
    extend<<<lines, THREADS>>>(r, f);
    transform();
    transpose<<<tiles, tile>>>(r);
    transform();
    divide<<<lines, THREADS>>>(r, eigenvalues);
    transform();
    transpose<<<tiles, tile>>>(r);
    transform();
    extract<<<lines, THREADS>>>(r, u);
  });
  printf("{\"seconds\": %.9g", seconds);
  if (argc == 4) {
    check(cudaMemcpy(host.data(), u, host.size() * sizeof(double), cudaMemcpyDeviceToHost));
    printf(", \"difference\": %.6g", relative_difference(host, read_values(argv[3], host.size())));
  }
  puts("}");
  return 0;
}
