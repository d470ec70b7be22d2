/* The peers of template-stencil, its examples and 3-D solves: one step per launch, in many shapes.
 *
 *   baseline-stencils NAME
 *   baseline-stencils heat STEPS FIRST.npy LAST.npy
 *
 * Checks each shape against the plain kernel and times it, on seeded noise. Each speed goes to
 * stderr, and the best to stdout as JSON. The second form only counts the points of LAST whose
 * bits differ from those of STEPS plain steps from FIRST. Files hold plain f64.
 */
#include "cuda_check.h"
#include "stencil_kernels.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <utility>

template <class P> struct shape {
  std::string name;
  void (*kernel)(const typename P::real *, const typename P::real *, typename P::real *);
  dim3 grid, block;
  int shared_bytes;
};

template <class P> using shapes = std::vector<shape<P>>;

static std::string text_of(dim3 size) {
  return std::to_string(size.x) + "x" + std::to_string(size.y) + "x" + std::to_string(size.z);
}

template <class P> shape<P> plain_shape() {
  return {"plain", plain_step<P>, dim3(P::N / 128, P::N / 2, P::NZ), dim3(128, 2), 0};
}

template <class P, int V, int ROWS, int PLANES = 1> void add_tiled(shapes<P> &all) {
  for (dim3 block : {dim3(32, 4), dim3(32, 8), dim3(64, 4), dim3(128, 1), dim3(128, 2),
                     dim3(128, 4), dim3(256, 1), dim3(192, 1), dim3(192, 2)})
    if (P::N % (block.x * V) == 0 && P::N % (block.y * ROWS) == 0)
      all.push_back({text_of(dim3(V, ROWS, PLANES)) + " points, " + text_of(block) + " threads",
                     tiled_step<P, V, ROWS, PLANES>,
                     dim3(P::N / (block.x * V), P::N / (block.y * ROWS), P::NZ / PLANES), block,
                     0});
}

template <class P, int BX, int BY, int AHEAD> void add_marching(shapes<P> &all) {
  using ring = plane_ring<P, BX, BY, AHEAD>;
  auto kernel = marching_step<P, BX, BY, AHEAD>;
  int most_bytes = 0;
  check(cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
  if (ring::BYTES > most_bytes)
    return;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, ring::BYTES));
  for (int planes : {32, 48, 64, 96, 128, 192, 256, 384, 512})
    if (P::NZ % planes == 0)
      all.push_back({"marching " + std::to_string(planes) + " planes, " + std::to_string(AHEAD) +
                         " ahead, " + text_of(dim3(BX, BY)) + " threads",
                     kernel, dim3(P::N / (BX * ring::V), P::N / BY, P::NZ / planes), dim3(BX, BY),
                     ring::BYTES});
}

template <class P> shapes<P> shapes_of() {
  constexpr int V = 16 / sizeof(typename P::real);
  shapes<P> all = {plain_shape<P>()};
  add_tiled<P, V, 1>(all);
  add_tiled<P, V, 2>(all);
  if constexpr (P::AXES == 2) {
    add_tiled<P, V, 4>(all);
    add_tiled<P, V / 2, 2>(all);
    add_tiled<P, V / 2, 4>(all);
    add_tiled<P, V / 2, 8>(all);
  } else {
    add_tiled<P, V, 1, 2>(all);
    add_tiled<P, V, 1, 4>(all);
    add_tiled<P, V / 2, 4>(all);
    add_tiled<P, V / 2, 2, 2>(all);
    add_tiled<P, V / 2, 1, 8>(all);
    add_marching<P, 16, 16, 2>(all);
    add_marching<P, 16, 16, 3>(all);
    add_marching<P, 16, 32, 3>(all);
    add_marching<P, 32, 8, 2>(all);
    add_marching<P, 32, 16, 3>(all);
    add_marching<P, 32, 16, 5>(all);
  }
  return all;
}

/* The arrays last as long as the process. */
template <class P> struct simulation {
  using real = typename P::real;
  static constexpr size_t COUNT = (size_t)P::FIELDS * P::POINTS, BYTES = COUNT * sizeof(real);
  static constexpr size_t SLACK = (P::R + 1) * (P::AXES == 3 ? P::PLANE : P::N);
  real *from = allocate(), *to = allocate(), *speed = P::READS_SPEED ? allocate() : from;

  static real *allocate() {
    real *values = nullptr;
    check(cudaMalloc(&values, BYTES + 2 * SLACK * sizeof(real)));
    check(cudaMemset(values, 0, BYTES + 2 * SLACK * sizeof(real)));
    return values + SLACK;
  }

  /* Every problem is stable from these values. An output that is not read is filled with NaN. */
  void restart() {
    randomise<<<1024, 256>>>(from, COUNT, 0, 0, 0.5);
    if (P::IN_PLACE)
      randomise<<<1024, 256>>>(to, COUNT, COUNT, 0, 0.5);
    else
      check(cudaMemset(to, 0xff, BYTES));
    if (P::READS_SPEED)
      randomise<<<1024, 256>>>(speed, COUNT, 2 * COUNT, 0.2, 0.2);
  }

  void advance(const shape<P> &s, int steps, cudaStream_t stream = 0) {
    for (int step = 0; step < steps; step++) {
      s.kernel<<<s.grid, s.block, s.shared_bytes, stream>>>(from, speed, to);
      std::swap(from, to);
    }
    check(cudaGetLastError());
  }
};

/* A small grid's launches take longer than its steps, unless they are replayed as a graph. */
template <class P> double gpoints_per_s(simulation<P> &run, const shape<P> &s, int steps) {
  if (P::POINTS > 1 << 22)
    return 1e-9 * P::POINTS * steps / seconds_on_gpu([&] { run.advance(s, steps); });
  cudaGraphExec_t graph = graph_of([&](cudaStream_t stream) { run.advance(s, steps, stream); });
  return 1e-9 * P::POINTS * steps / median_seconds(9, [&] { check(cudaGraphLaunch(graph, 0)); });
}

/* Short runs choose the shape, and a long one gives its figure. Shapes may fuse different
 * multiply-adds, so the last bits may differ. */
template <class P> void report_best() {
  enum { CHECKED_STEPS = 2, TRIAL_STEPS = 40, FINAL_STEPS = 400 };
  constexpr auto tolerance = 32 * std::numeric_limits<typename P::real>::epsilon();
  simulation<P> run, reference;
  shape<P> best = plain_shape<P>();
  double best_speed = 0;
  reference.restart();
  reference.advance(best, CHECKED_STEPS);
  for (const shape<P> &s : shapes_of<P>()) {
    run.restart();
    run.advance(s, CHECKED_STEPS);
    require(agree(run.from, reference.from, run.COUNT, tolerance), s.name.c_str());
    double speed = gpoints_per_s(run, s, TRIAL_STEPS);
    fprintf(stderr, "%6.1f Gpoint/s  %s\n", speed, s.name.c_str());
    if (speed > best_speed) {
      best = s;
      best_speed = speed;
    }
  }
  run.restart();
  fprintf(stderr, "the best: %s\n", best.name.c_str());
  printf("{\"gpoints_per_s\": %.6g}\n", gpoints_per_s(run, best, FINAL_STEPS));
}

static size_t differing_from_plain_heat(int steps, const char *first, const char *last) {
  simulation<heat_without_fma> run;
  std::vector<double> ours = read_values(first, run.COUNT), theirs = read_values(last, run.COUNT);
  check(cudaMemcpy(run.from, ours.data(), run.BYTES, cudaMemcpyHostToDevice));
  run.advance(plain_shape<heat_without_fma>(), steps);
  check(cudaMemcpy(ours.data(), run.from, run.BYTES, cudaMemcpyDeviceToHost));
  return count_differing(ours, theirs);
}

int main(int argc, char **argv) {
  const std::pair<std::string, void (*)()> problems[] = {
      {"heat", report_best<heat<10240>>},
      {"heat-1k", report_best<heat<1024>>},
      {"box", report_best<box>},
      {"wave", report_best<wave<10240>>},
      {"wave-1k", report_best<wave<1024>>},
      {"reaction", report_best<reaction>},
      {"heat3d", report_best<heat3d>},
      {"wave3d", report_best<wave3d>},
      {"jacobi-384", report_best<jacobi3d<384>>},
      {"jacobi-512", report_best<jacobi3d<512>>}};
  if (argc == 5 && strcmp(argv[1], "heat") == 0 && atoi(argv[2]) > 0) {
    printf("{\"differing\": %zu}\n", differing_from_plain_heat(atoi(argv[2]), argv[3], argv[4]));
    return 0;
  }
  for (const auto &[name, report] : problems)
    if (argc == 2 && name == argv[1]) {
      report();
      return 0;
    }
  fputs("usage: baseline-stencils "
        "heat[-1k]|box|wave[-1k]|reaction|heat3d|wave3d|jacobi-384|jacobi-512\n"
        "       baseline-stencils heat STEPS FIRST.npy LAST.npy\n",
        stderr);
  return 2;
}
