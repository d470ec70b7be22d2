#include "vecadd.h"

#include "device/teams.h"

enum { CPU_BLOCK = 128 }; /* enough independent sums to keep a core's vector units busy */

typedef float four __attribute__((vector_size(16), may_alias));

static inline float element(float x, float y, bool multiply, int intensity, float one) {
  float value = multiply ? x * y : x + y;
  for (int step = 0; step < intensity; step++)
    value = value * one + one;
  return value;
}

CPU_CLONES static void run_blocks(loop l, int64_t n, const float *x, const float *y, float *out) {
  int64_t whole = n / CPU_BLOCK * CPU_BLOCK;
  for (int64_t first = 0; first < whole; first += CPU_BLOCK) {
    float values[CPU_BLOCK];
    for (int i = 0; i < CPU_BLOCK; i++)
      values[i] = element(x[first + i], y[first + i], l.multiply, 0, l.one);
    for (int step = 0; step < l.intensity; step++)
      for (int i = 0; i < CPU_BLOCK; i++)
        values[i] = values[i] * l.one + l.one;
    for (int i = 0; i < CPU_BLOCK; i++)
      out[first + i] = values[i];
  }
  for (int64_t i = whole; i < n; i++)
    out[i] = element(x[i], y[i], l.multiply, l.intensity, l.one);
}

void loop_on_cpu(loop l, int threads, int64_t n, const float *x, const float *y, float *out) {
  enum { PIECE = 64 * CPU_BLOCK };
#pragma omp parallel for num_threads(threads)
  for (int64_t i = 0; i < n; i += PIECE)
    run_blocks(l, n - i < PIECE ? n - i : PIECE, x + i, y + i, out + i);
}

static ferry_teams teams_for(loop l, int64_t threads) {
  return ferry_device_teams(l.device, (threads + l.team_size - 1) / l.team_size, l.team_size);
}

void loop_with_transfers(loop l, int64_t n, const float *x, const float *y, float *out) {
  ferry_teams teams = teams_for(l, n);
  int intensity = l.intensity;
  float one = l.one;
  if (l.multiply) {
#pragma omp target teams distribute parallel for map(to : x[0 : n], y[0 : n])                      \
    map(from : out[0 : n]) num_teams(teams.count) thread_limit(teams.size)
    for (int64_t i = 0; i < n; i++)
      out[i] = element(x[i], y[i], true, intensity, one);
  } else {
#pragma omp target teams distribute parallel for map(to : x[0 : n]) map(tofrom : out[0 : n])       \
    num_teams(teams.count) thread_limit(teams.size)
    for (int64_t i = 0; i < n; i++)
      out[i] = element(x[i], out[i], false, intensity, one);
  }
}

void loop_plain(loop l, int64_t n, const float *x, const float *y, float *out) {
  ferry_teams teams = teams_for(l, n);
  int intensity = l.intensity;
  bool multiply = l.multiply;
  float one = l.one;
#pragma omp target teams distribute parallel for is_device_ptr(x, y, out) num_teams(teams.count)   \
    thread_limit(teams.size)
  for (int64_t i = 0; i < n; i++)
    out[i] = element(x[i], y[i], multiply, intensity, one);
}

/* Four elements per thread: four times the bytes in flight, and four independent sums. */
void loop_tuned(loop l, int64_t n, const float *x, const float *y, float *out) {
  int64_t fours = (n + 3) / 4;
  ferry_teams teams = teams_for(l, fours);
  int intensity = l.intensity;
  bool multiply = l.multiply;
  float one = l.one;
#pragma omp target teams distribute parallel for is_device_ptr(x, y, out) num_teams(teams.count)   \
    thread_limit(teams.size)
  for (int64_t i = 0; i < fours; i++) {
    four a = ((const four *)x)[i], b = ((const four *)y)[i], values = multiply ? a * b : a + b;
    for (int step = 0; step < intensity; step++)
      values = values * one + one;
    ((four *)out)[i] = values;
  }
}
