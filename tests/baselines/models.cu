/* The peers of the examples lbm, elastic and fdtd: a kernel for each stage, in many shapes.
 *
 *   baseline-models NAME
 *   baseline-models NAME STEPS FIRST.npy LAST.npy
 *
 * The first form checks each shape against the plainest and times it, on seeded noise at 512^3.
 * Each speed goes to stderr, and the best to stdout as JSON. The second takes STEPS steps of 64^3
 * from all fields in FIRST, and gives the most by which the changing ones differ from LAST. Files
 * hold plain f64.
 */
#include "cuda_check.h"
#include "model_problems.h"

#include <cmath>
#include <string>
#include <utility>

/* Fields lie apart by more than a power of two, so that they do not meet in the caches. */
template <int N> constexpr size_t FIELD_PITCH = (size_t)N * N * N + 16 * 1024 + 256;

/* A thread has V x 1 x PLANES points. It stores last, so all its loads can be in flight at once,
 * and each value is loaded once. The caches serve what neighbouring threads share. */
template <class M, int N, int STAGE, int V, int PLANES>
__global__ void __launch_bounds__(256)
    stage_step(const float *from, const unsigned char *__restrict__ solid, float *to) {
  constexpr int FIRST = M::first_written(STAGE), COUNT = M::written(STAGE);
  constexpr int W = M::R < V ? M::R : V;
  int x = (blockIdx.x * blockDim.x + threadIdx.x) * V, y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = (blockIdx.z * blockDim.z + threadIdx.z) * PLANES;
  auto place = [&](int dx, int dy, int dz) {
    return (((z + dz) & (N - 1)) * N + ((y + dy) & (N - 1))) * N + ((x + dx) & (N - 1));
  };
  pack<float, V> results[PLANES][COUNT];
  UNROLL for (int k = 0; k < PLANES; k++) {
    UNROLL for (int i = 0; i < V; i++) {
      auto at = [&](int f, int dx, int dy, int dz) -> float {
        int column = i + dx;
        if (f == SOLID)
          return solid[place(column, dy, k + dz)];
        const float *field = from + f * FIELD_PITCH<N>;
        if (M::IN_PLACE && f >= FIRST && f < FIRST + COUNT)
          return load<V>(field + place(0, 0, k)).value[i];
        if (column >= 0 && column < V)
          return load_constant<V>(field + place(0, dy, k + dz)).value[column];
        return load_constant<W>(field + place(column & -W, dy, k + dz)).value[column & (W - 1)];
      };
      float next[COUNT];
      M::next(at, STAGE, next);
      UNROLL for (int f = 0; f < COUNT; f++) results[k][f].value[i] = next[f];
    }
  }
  UNROLL for (int k = 0; k < PLANES; k++) {
    UNROLL for (int f = 0; f < COUNT; f++) {
      store(to + (FIRST + f) * FIELD_PITCH<N> + place(0, 0, k), results[k][f]);
    }
  }
}

struct shape {
  std::string name;
  void (*kernel)(const float *, const unsigned char *, float *);
  dim3 grid, block;
};

template <class M, int N, int STAGE, int V, int PLANES> void add_shapes(std::vector<shape> &all) {
  for (dim3 b : {dim3(64, 2, 2), dim3(16, 4, 4), dim3(32, 4, 1), dim3(32, 8, 1), dim3(32, 4, 2),
                 dim3(64, 1, 1), dim3(64, 4, 1), dim3(128, 1, 1), dim3(128, 2, 1), dim3(256, 1, 1)})
    if (N % (b.x * V) == 0)
      all.push_back({std::to_string(V) + "x1x" + std::to_string(PLANES) + " points, " +
                         std::to_string(b.x) + "x" + std::to_string(b.y) + "x" +
                         std::to_string(b.z) + " threads",
                     stage_step<M, N, STAGE, V, PLANES>,
                     dim3(N / (b.x * V), N / b.y, N / (b.z * PLANES)), b});
}

/* The plainest is the first. */
template <class M, int N, int STAGE> std::vector<shape> shapes_of() {
  std::vector<shape> all;
  add_shapes<M, N, STAGE, 1, 1>(all);
  if constexpr (N > 64) {
    add_shapes<M, N, STAGE, 2, 1>(all);
    add_shapes<M, N, STAGE, 4, 1>(all);
  }
  if constexpr (N > 64 && M::IN_PLACE) {
    add_shapes<M, N, STAGE, 1, 4>(all);
    add_shapes<M, N, STAGE, 2, 2>(all);
    add_shapes<M, N, STAGE, 4, 2>(all);
  }
  return all;
}

/* A square duct, as in the example. */
template <int N> __global__ void make_duct(unsigned char *solid) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < N * N * N; i += gridDim.x * blockDim.x)
    solid[i] = i / N % N == 0 || i / N / N == 0;
}

/* The arrays last as long as the process. */
template <class M, int N> struct simulation {
  static constexpr size_t POINTS = (size_t)N * N * N, COUNT = M::FIELDS * FIELD_PITCH<N>;
  float *from = allocate<float>(COUNT), *to = M::IN_PLACE ? from : allocate<float>(COUNT);
  unsigned char *solid = allocate<unsigned char>(POINTS);

  void restart() {
    randomise<<<1024, 256>>>(to, COUNT, 0, M::LOW, M::WIDTH);
    randomise<<<1024, 256>>>(from, COUNT, 0, M::LOW, M::WIDTH);
    make_duct<N><<<1024, 256>>>(solid);
  }

  void advance(const std::vector<shape> &stages, int steps) {
    for (int step = 0; step < steps; step++)
      for (const shape &s : stages) {
        s.kernel<<<s.grid, s.block>>>(from, solid, to);
        std::swap(from, to);
      }
    check(cudaGetLastError());
  }
};

/* Shapes may fuse different multiply-adds, so the last bits may differ. */
template <class M, int STAGE> shape best_shape(simulation<M, 512> &run, simulation<M, 512> &plain) {
  enum { TRIAL_LAUNCHES = 8 };
  const std::vector<shape> all = shapes_of<M, 512, STAGE>();
  std::pair<double, shape> best = {INFINITY, all[0]};
  plain.restart();
  plain.advance({all[0]}, 1);
  for (const shape &s : all) {
    run.restart();
    run.advance({s}, 1);
    require(agree(run.from, plain.from, run.COUNT, (float)(1e-5 * M::WIDTH)), s.name.c_str());
    double seconds = seconds_on_gpu([&] { run.advance({s}, TRIAL_LAUNCHES); }) / TRIAL_LAUNCHES;
    fprintf(stderr, "stage %d: %6.3f ms  %s\n", STAGE, 1e3 * seconds, s.name.c_str());
    if (seconds < best.first)
      best = {seconds, s};
  }
  return best.second;
}

template <class M> void report_best() {
  enum { STEPS = 200 };
  simulation<M, 512> run, plain;
  std::vector<shape> best = {best_shape<M, 0>(run, plain)};
  if constexpr (M::STAGES > 1)
    best.push_back(best_shape<M, 1>(run, plain));
  run.restart();
  double seconds = seconds_on_gpu([&] { run.advance(best, STEPS); });
  printf("{\"gpoints_per_s\": %.6g}\n", 1e-9 * run.POINTS * STEPS / seconds);
}

template <class M> void report_difference(int steps, const char *first, const char *last) {
  constexpr int N = 64;
  simulation<M, N> run;
  run.restart();
  std::vector<double> given = read_values(first, M::FIELDS * run.POINTS);
  std::vector<double> theirs = read_values(last, M::CHANGING * run.POINTS);
  std::vector<float> ours(run.COUNT);
  auto own = [&](size_t k) -> float & {
    return ours[k / run.POINTS * FIELD_PITCH<N> + k % run.POINTS];
  };
  for (size_t k = 0; k < given.size(); k++)
    own(k) = (float)given[k];
  check(cudaMemcpy(run.from, ours.data(), run.COUNT * sizeof(float), cudaMemcpyHostToDevice));
  std::vector<shape> stages = {shapes_of<M, N, 0>()[0]};
  if constexpr (M::STAGES > 1)
    stages.push_back(shapes_of<M, N, 1>()[0]);
  run.advance(stages, steps);
  check(cudaMemcpy(ours.data(), run.from, run.COUNT * sizeof(float), cudaMemcpyDeviceToHost));
  printf("{\"difference\": %.6g}\n", largest_difference(theirs, own));
}

template <class M> int report(int argc, char **argv) {
  if (argc == 2)
    report_best<M>();
  else
    report_difference<M>(atoi(argv[2]), argv[3], argv[4]);
  return 0;
}

int main(int argc, char **argv) {
  const std::pair<std::string, int (*)(int, char **)> models[] = {
      {"lbm", report<lbm>}, {"elastic", report<elastic>}, {"fdtd", report<fdtd>}};
  for (const auto &[name, run] : models)
    if ((argc == 2 || argc == 5) && name == argv[1])
      return run(argc, argv);
  fputs("usage: baseline-models lbm|elastic|fdtd [STEPS FIRST.npy LAST.npy]\n", stderr);
  return 2;
}
