/* Times one kernel on teams of many sizes, and on many counts of teams. Every thread has the same
 * long chain of additions to do, so the time shows how well the teams fill the hardware.
 *
 *   ferry-launch sweep
 */
#include "launch.h"

#include "base/base.h"
#include "common/common.h"
#include "device/vendor/gpu.h"
#include "ferry/buffer.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

enum { USUAL_SIZE = 256, WAVES_OF_WORK = 8, GPU_STEPS = 1 << 14, CPU_STEPS = 64 };

typedef struct {
  survey *s;
  ferry_gpu_facts gpu; /* zeros on a CPU */
  float *results, *results_on_host;
  int teams, size, steps;
} sweep;

static void count_up(void *context) {
  const sweep *w = context;
  float *results = w->results, one = 1;
  int team_count = w->teams, size = w->size, steps = w->steps;
  ferry_teams teams = ferry_device_teams(w->s->device, team_count, size);
#pragma omp target teams num_teams(teams.count) thread_limit(teams.size) is_device_ptr(results)
#pragma omp parallel
  for (int team = omp_get_team_num(); team < team_count; team += omp_get_num_teams())
    for (int thread = omp_get_thread_num(); thread < size; thread += omp_get_num_threads()) {
      float value = (float)thread;
#pragma GCC unroll 64
      for (int step = 0; step < steps; step++)
        value += one;
      results[team * size + thread] = value;
    }
}

static int warps_in(const sweep *w, int size) {
  return (size + w->gpu.warp_size - 1) / w->gpu.warp_size;
}

/* The kernel needs no team memory and few registers, so only these two limits hold. */
static double teams_in_a_wave(const sweep *w, int size) {
  if (!w->gpu.warp_size)
    return NAN;
  int by_threads = w->gpu.resident_threads / w->gpu.warp_size / warps_in(w, size);
  return fmin(by_threads, w->gpu.resident_teams) * w->s->device->processors;
}

static bool time_and_verify(sweep *w, ferry_timing *timing, ferry_error *error) {
  const ferry_device *device = w->s->device;
  int count = w->teams * w->size;
  int64_t bytes = count * (int64_t)sizeof(float);
  for (int k = 0; k < count; k++)
    w->results_on_host[k] = -1;
  ferry_copy_to_device(device, w->results, w->results_on_host, bytes, error);
  *timing = measure_time((timed_work){count_up, w}, 9);
  ferry_copy_from_device(device, w->results_on_host, w->results, bytes, error);
  for (int k = 0; k < count && !error->status; k++)
    if (w->results_on_host[k] != (float)(k % w->size + w->steps))
      ferry_error_set(error, FERRY_WRONG_RESULT, "thread %d on %s counted to %g, not %d.", k,
                      label_of(device).text, w->results_on_host[k], k % w->size + w->steps);
  return !error->status;
}

static double add_row(sweep *w, const char *name, int teams, int size, ferry_error *error) {
  if (error->status)
    return NAN;
  ferry_timing timing;
  w->teams = teams;
  w->size = size;
  bool verified = time_and_verify(w, &timing, error);
  double wave = teams_in_a_wave(w, size), occupancy = NAN;
  if (w->gpu.warp_size)
    occupancy = fmin(teams, wave) * warps_in(w, size) * w->gpu.warp_size /
                ((double)w->gpu.resident_threads * w->s->device->processors);

  ferry_report *report = w->s->report;
  survey_row(w->s, name);
  ferry_report_count(report, "teams", teams);
  ferry_report_count(report, "team_size", size);
  ferry_report_real(report, "occupancy", occupancy);
  ferry_report_real(report, "waves", teams / wave);
  ferry_report_real(report, "gflop_per_s", 1e-9 * teams * size * w->steps / timing.median);
  survey_timing(w->s, timing, verified);
  return timing.median;
}

/* The same threads in all, in teams of each size. */
static void sweep_sizes(sweep *w, int threads, ferry_error *error) {
  static const int sizes[] = {16, 32, 33, 48, 64, 65, 96, 100, 128, 129, 256, 500, 512, 768, 1024};
  double whole = 0, one_more = 0;
  for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++) {
    double seconds = add_row(w, "team-size", (threads + sizes[k] - 1) / sizes[k], sizes[k], error);
    whole = sizes[k] == 64 ? seconds : whole;
    one_more = sizes[k] == 65 ? seconds : one_more;
  }
  if (w->s->is_first && w->gpu.warp_size && !error->status)
    ferry_report_remark(w->s->report,
                        "On %s, teams of 65 take %.2f times as long as teams of 64: one thread "
                        "costs a whole warp.",
                        label_of(w->s->device).text, one_more / whole);
}

static void sweep_counts(sweep *w, int wave, ferry_error *error) {
  const int counts[] = {1,        wave / 8,     wave / 4, wave / 2,    wave, wave + 1, wave * 3 / 2,
                        2 * wave, 2 * wave + 1, 4 * wave, 4 * wave + 1};
  double whole = 0, one_more = 0;
  for (size_t k = 0; k < sizeof counts / sizeof *counts; k++) {
    double seconds = add_row(w, "team-count", counts[k] > 1 ? counts[k] : 1, USUAL_SIZE, error);
    whole = counts[k] == wave ? seconds : whole;
    one_more = counts[k] == wave + 1 ? seconds : one_more;
  }
  if (w->s->is_first && w->gpu.warp_size && !error->status)
    ferry_report_remark(w->s->report,
                        "A wave is the %d teams that fit at once. One team more adds %.2f%% to the "
                        "work, and %.0f%% to the time.",
                        wave, 100.0 / wave, 100 * (one_more / whole - 1));
}

void show_sweep(survey *s, void *context, ferry_error *error) {
  (void)context;
  bool on_gpu = s->device->kind == FERRY_GPU;
  sweep w = {.s = s,
             .gpu = on_gpu ? ferry_gpu_ask(s->device->id) : (ferry_gpu_facts){0},
             .steps = on_gpu ? GPU_STEPS : CPU_STEPS};
  int wave = w.gpu.warp_size ? (int)teams_in_a_wave(&w, USUAL_SIZE)
             : on_gpu        ? 8 * s->device->processors
                             : 16;
  int threads = WAVES_OF_WORK * wave * USUAL_SIZE;
  int64_t room = threads + MOST_TEAM_SIZE;
  w.results = ferry_device_alloc(s->device, room * (int64_t)sizeof(float), error);
  w.results_on_host = ferry_allocate(room, sizeof(float), error);

  sweep_sizes(&w, threads, error);
  sweep_counts(&w, wave, error);
  if (s->is_first && !w.gpu.warp_size)
    ferry_report_remark(s->report, "Occupancy and waves are known only for NVIDIA GPUs.");
  ferry_device_free(s->device, w.results);
  free(w.results_on_host);
}
