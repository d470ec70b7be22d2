/* The peer of the example euler, at 2048^2 with --lean 1: one kernel for each stage of Runge and
 * Kutta, which computes each flux once and stores none. The last one also finds the next time step.
 *
 *   baseline-euler STEPS LAST.npy
 *
 * Prints the speed of the best shape over those steps, and the most by which its result differs
 * from the fields in LAST.
 */
#include "cuda_check.h"
#include "packs.h"

#include <cmath>

constexpr int N = 2048, POINTS = N * N, LANES = 32, WARPS = 4;
constexpr double GAMMA = 1.4, CFL = 0.8;

INLINE double square(double a) {
  return a * a;
}

INLINE double weno(double a, double b, double c, double d, double e) {
  double r0 = square(1e-6 + 13.0 / 12 * square(a - 2 * b + c) + square(a - 4 * b + 3 * c) / 4);
  double r1 = square(1e-6 + 13.0 / 12 * square(b - 2 * c + d) + square(b - d) / 4);
  double r2 = square(1e-6 + 13.0 / 12 * square(c - 2 * d + e) + square(3 * c - 4 * d + e) / 4);
  double w0 = r1 * r2, w1 = 6 * r0 * r2, w2 = 3 * r0 * r1;
  return (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)) /
         (6 * (w0 + w1 + w2));
}

/* Returns the speed of the fastest wave along that axis. */
template <int AXIS> INLINE double flux_of(const double *q, double *flux) {
  double volume = 1 / q[0], u = q[1 + AXIS] * volume;
  double pressure = (GAMMA - 1) * (q[3] - (q[1] * q[1] + q[2] * q[2]) * volume / 2);
  UNROLL for (int k = 0; k < 4; k++) flux[k] = u * q[k];
  flux[1 + AXIS] += pressure;
  flux[3] += u * pressure;
  return fabs(u) + sqrt(GAMMA * pressure * volume);
}

INLINE bool is_gas(const double *q) {
  return q[0] > 0 && 2 * q[0] * q[3] > q[1] * q[1] + q[2] * q[2];
}

/* Through the face after cell `along` of the line `across`. Beyond a wall lie mirror images. */
template <int AXIS>
INLINE void face_flux(const double *__restrict__ q, int along, int across, double *flux) {
  double left[4], right[4], before[4], after[4], from_left[4], from_right[4];
  UNROLL for (int k = 0; k < 4; k++) {
    double v[6];
    UNROLL for (int n = 0; n < 6; n++) {
      int at = along + n - 2, image = at < 0 ? -1 - at : at >= N ? 2 * N - 1 - at : at;
      double value = q[k * POINTS + (AXIS ? image * N + across : across * N + image)];
      v[n] = k == 1 + AXIS && image != at ? -value : value;
    }
    left[k] = weno(v[0], v[1], v[2], v[3], v[4]);
    right[k] = weno(v[5], v[4], v[3], v[2], v[1]);
    before[k] = v[2];
    after[k] = v[3];
  }
  if (!is_gas(left) || !is_gas(right)) {
    UNROLL for (int k = 0; k < 4; k++) left[k] = before[k], right[k] = after[k];
  }
  double speed = fmax(flux_of<AXIS>(left, from_left), flux_of<AXIS>(right, from_right));
  UNROLL for (int k = 0; k < 4; k++) {
    flux[k] = (from_left[k] + from_right[k] - speed * (right[k] - left[k])) / 2;
  }
}

INLINE double speed_of(const double *q) {
  double flux[4];
  return flux_of<0>(q, flux) + flux_of<1>(q, flux);
}

/* Positive doubles are in the order of their bits. */
INLINE void raise_to(double *most, double speed) {
  UNROLL for (int mask = LANES / 2; mask; mask /= 2) {
    speed = fmax(speed, __shfl_xor_sync(~0U, speed, mask));
  }
  if (threadIdx.x % LANES == 0)
    atomicMax((unsigned long long *)most, (unsigned long long)__double_as_longlong(speed));
}

__global__ void start(double *q, double *speeds) {
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  bool is_dense = 2 * (at % N) + 2 * (at / N) - N < N;
  double own[4] = {is_dense ? 1 : 0.125, 0, 0, (is_dense ? 1 : 0.1) / (GAMMA - 1)};
  UNROLL for (int k = 0; k < 4; k++) q[k * POINTS + at] = own[k];
  raise_to(speeds, speed_of(own));
}

/* A warp walks up 31 columns. Its first lane only gives the second its western flux. */
template <int STAGE, int LEAST_BLOCKS>
__global__ void __launch_bounds__((LANES * WARPS), LEAST_BLOCKS)
    advance(const double *__restrict__ from, const double *first, double *to, double *speeds,
            int rows) {
  int lane = threadIdx.x % LANES, low = blockIdx.y * rows;
  int x = (blockIdx.x * WARPS + threadIdx.x / LANES) * (LANES - 1) + lane - 1;
  if (x - lane + 1 >= N)
    return;
  bool is_cell = lane > 0 && x < N;
  int face = min(x, N - 1), column = max(face, 0);
  double rate = CFL / speeds[0], fastest = 0, south[4], north[4], east[4];
  face_flux<1>(from, low - 1, column, south);
  for (int y = low; y < low + rows; y++) {
    face_flux<1>(from, y, column, north);
    face_flux<0>(from, face, y, east);
    double next[4];
    UNROLL for (int k = 0; k < 4; k++) {
      int at = k * POINTS + y * N + column;
      double outflow = (east[k] - __shfl_up_sync(~0U, east[k], 1)) + (north[k] - south[k]);
      next[k] = from[at] - rate * outflow;
      if (STAGE > 0 && is_cell)
        next[k] += (STAGE == 1 ? 3.0 / 4 : 1.0 / 3) * (first[at] - next[k]);
      if (is_cell)
        to[at] = next[k];
      south[k] = north[k];
    }
    if (STAGE == 2 && is_cell)
      fastest = fmax(fastest, speed_of(next));
  }
  if (STAGE == 2)
    raise_to(speeds + 1, fastest);
}

struct simulation {
  double *q[3], *speeds; /* the second for each step */

  template <int LEAST_BLOCKS> double seconds(int steps, int rows) {
    check(cudaMemset(speeds, 0, (steps + 1) * sizeof *speeds));
    start<<<POINTS / 256, 256>>>(q[0], speeds);
    dim3 grid((N + WARPS * (LANES - 1) - 1) / (WARPS * (LANES - 1)), N / rows);
    return seconds_on_gpu([&] {
      for (double *speed = speeds; speed < speeds + steps; speed++) {
        advance<0, LEAST_BLOCKS><<<grid, LANES * WARPS>>>(q[0], q[0], q[1], speed, rows);
        advance<1, LEAST_BLOCKS><<<grid, LANES * WARPS>>>(q[1], q[0], q[2], speed, rows);
        advance<2, LEAST_BLOCKS><<<grid, LANES * WARPS>>>(q[2], q[0], q[0], speed, rows);
      }
    });
  }
};

int main(int argc, char **argv) {
  enum { TRIAL_STEPS = 10 };
  int steps = argc == 3 ? atoi(argv[1]) : 0;
  if (steps < TRIAL_STEPS) {
    fputs("usage: baseline-euler STEPS LAST.npy, with 10 steps or more\n", stderr);
    return 2;
  }
  std::vector<double> theirs = read_values(argv[2], 4 * POINTS), ours(4 * POINTS);
  simulation run = {
      {allocate<double>(4 * POINTS), allocate<double>(4 * POINTS), allocate<double>(4 * POINTS)},
      allocate<double>(steps + 1)};
  auto best = &simulation::seconds<2>;
  int best_rows = 0;
  double least = INFINITY;
  for (auto shape : {&simulation::seconds<2>, &simulation::seconds<3>, &simulation::seconds<4>})
    for (int rows : {8, 16, 32, 64})
      if (double seconds = (run.*shape)(TRIAL_STEPS, rows); seconds < least) {
        least = seconds;
        best = shape;
        best_rows = rows;
      }
  double seconds = (run.*best)(steps, best_rows);
  check(cudaMemcpy(ours.data(), run.q[0], ours.size() * sizeof(double), cudaMemcpyDeviceToHost));
  printf("{\"gpoints_per_s\": %.6g, \"difference\": %.6g}\n", 1e-9 * POINTS * steps / seconds,
         largest_difference(theirs, [&](size_t k) { return ours[k]; }));
}
