/* The peer of `ferry-launch latency`: its chain of dependent sweeps, replayed as a graph.
 *
 *   baseline-launch
 *
 * Prints the seconds for each sweep, with each size of block, as JSON.
 */
#include "cuda_check.h"

constexpr int SIDE = 256, POINTS = SIDE * SIDE, SWEEPS = 200, REPEATS = 21;

__host__ __device__ inline double relaxed(const double *u, int k) {
  int x = k % SIDE, y = k / SIDE;
  return x && y && x < SIDE - 1 && y < SIDE - 1
             ? 0.25 * ((u[k - 1] + u[k + 1]) + (u[k - SIDE] + u[k + SIDE]))
             : u[k];
}

__global__ void relax(const double *__restrict__ from, double *__restrict__ to) {
  int k = blockIdx.x * blockDim.x + threadIdx.x;
  to[k] = relaxed(from, k);
}

int main() {
  std::vector<double> want(POINTS), next(POINTS), got(POINTS);
  for (int k = 0; k < POINTS; k++)
    want[k] = random_at(k);
  for (int sweep = 0; sweep < SWEEPS; sweep++, want.swap(next))
    for (int k = 0; k < POINTS; k++)
      next[k] = relaxed(want.data(), k);

  double *grids = nullptr;
  check(cudaMalloc(&grids, 2 * POINTS * sizeof(double)));
  for (int block : {128, 256, 512}) {
    cudaGraphExec_t graph = graph_of([&](cudaStream_t stream) {
      for (int sweep = 0; sweep < SWEEPS; sweep++)
        relax<<<POINTS / block, block, 0, stream>>>(grids + sweep % 2 * POINTS,
                                                    grids + (sweep + 1) % 2 * POINTS);
    });
    randomise<<<64, 256>>>(grids, POINTS, 0, 0, 1);
    check(cudaGraphLaunch(graph, 0));
    check(cudaMemcpy(got.data(), grids, POINTS * sizeof(double), cudaMemcpyDeviceToHost));
    require(count_differing(got, want) == 0, "the last sweep");
    printf("%s\"%d\": %.6g", block == 128 ? "{" : ", ", block,
           median_seconds(REPEATS, [&] { check(cudaGraphLaunch(graph, 0)); }) / SWEEPS);
  }
  puts("}");
}
