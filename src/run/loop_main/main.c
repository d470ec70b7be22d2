/* Runs the loop of kernel.c on every GPU of the job, checks it against the CPU, and times both.
 * It is installed as an archive, from which the linker takes nothing if there is another main(). */
#include "arrays.h"

#include <ferry/progress.h>
#include <ferry/timer.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { REPEATS = 3 };
static const double long_run = 2;     /* seconds; such a run needs neither warm-up nor repeats */
static const double least_gain = 1.1; /* a few runs may all lie on one side by chance */

typedef struct {
  ferry_job *job;
  ferry_pipeline pipeline;
  array_source sources[FERRY_MOST_ARRAYS];
  int64_t steps;
  bool n_given, no_check, force;
} program_state;

typedef struct {
  int64_t steps;
  double seconds, kernel_seconds;
  double later_seconds;         /* of the steps after the first, which loads the resident arrays */
  ferry_pipeline_result result; /* the last step's */
} outcome;

typedef struct {
  ferry_timing timing, kernels; /* the whole run, and its kernels alone */
  outcome last;
} measurement;

/* Returns whether to go on. */
static bool run_step(const program_state *s, const ferry_pipeline *pipeline, outcome *o,
                     ferry_error *error) {
  double start = ferry_now();
  if (hooks().step)
    *hooks().step = o->steps;
  if (!ferry_pipeline_run(s->job, pipeline, &o->result, error))
    return false;
  bool ends = hooks().after_step &&
              ferry_job_max(s->job, !hooks().after_step(pipeline, o->result.totals)) > 0;
  o->kernel_seconds += o->result.busy[FERRY_KERNEL];
  o->later_seconds += o->steps > 0 ? ferry_now() - start : 0;
  return ++o->steps < s->steps && !ends;
}

/* All steps, from inputs on the host to outputs on the host. */
static bool run_once(const program_state *s, const ferry_pipeline *pipeline, outcome *o,
                     ferry_error *error) {
  *o = (outcome){0};
  if (!arrays_fill(s->job, s->sources, pipeline->n, false, error))
    return false;
  double start = ferry_now();
  ferry_progress *progress = ferry_progress_start(s->job);
  while (run_step(s, pipeline, o, error))
    ferry_progress_update(progress, (double)o->steps / (double)s->steps, "step %" PRId64, o->steps);
  ferry_progress_end(progress);
  ferry_pipeline_release(s->job, NULL, error);
  o->seconds = ferry_job_max(s->job, ferry_now() - start);
  return ferry_job_agree(s->job, error);
}

static bool measure(program_state *s, bool on_host, measurement *m, ferry_error *error) {
  ferry_pipeline pipeline = s->pipeline;
  pipeline.on_host = on_host;
  pipeline.trace = on_host ? NULL : pipeline.trace;
  double seconds[1 + REPEATS], kernels[1 + REPEATS];
  int runs = 0;
  do {
    if (!run_once(s, &pipeline, &m->last, error))
      return false;
    kernels[runs] = m->last.kernel_seconds;
    seconds[runs++] = m->last.seconds;
  } while (runs <= REPEATS && seconds[0] < long_run && !s->no_check);
  int warmups = runs > 1;
  m->timing = ferry_timing_of(seconds + warmups, runs - warmups);
  m->kernels = ferry_timing_of(kernels + warmups, runs - warmups);
  return true;
}

static bool check(program_state *s, ferry_error *error) {
  ferry_pipeline pipeline = s->pipeline;
  pipeline.check = true;
  pipeline.trace = NULL;
  return run_once(s, &pipeline, &(outcome){0}, error);
}

/* 1 if all the device's runs beat all the CPU's, -1 if it is the other way round, else 0. */
static int compare(ferry_timing device, ferry_timing cpu) {
  return (least_gain * device.most < cpu.least) - (least_gain * cpu.most < device.least);
}

static void add_speedup(ferry_report *report, const char *how, ferry_timing device,
                        ferry_timing cpu) {
  if (compare(device, cpu))
    ferry_report_remark(report, "%s transfers: %.3g times as fast as the CPU's cores.", how,
                        cpu.median / device.median);
  else
    ferry_report_remark(report, "%s transfers: no clear difference from the CPU's cores.", how);
}

static void add_verdict(ferry_report *report, const ferry_job *job, const measurement *device,
                        const measurement *cpu) {
  int with_transfers = compare(device->timing, cpu->timing);
  const char *verdict =
      ferry_job_device(job, 0)->kind != FERRY_GPU
          ? "No GPU was used, so these speeds say nothing about one."
      : with_transfers > 0 ? "The GPU is worth it for this loop."
      : with_transfers == 0
          ? "Whether the GPU is worth it is open: the times are too close, or vary too much."
      : compare(device->kernels, cpu->kernels) > 0
          ? "The GPU is not worth it for this loop alone: the transfers cost what the "
            "kernel saves. Do more work per byte moved, or keep the data on the GPU."
          : "The GPU is not worth it for this loop at this size.";
  add_speedup(report, "With", device->timing, cpu->timing);
  add_speedup(report, "Without", device->kernels, cpu->kernels);
  ferry_report_remark(report, "%s", verdict);
}

static void print(const program_state *s, const measurement *device, const measurement *cpu,
                  ferry_error *error) {
  double with_transfers = cpu->timing.median / device->timing.median;
  double without = cpu->kernels.median / device->kernels.median;
  ferry_report *report = ferry_report_create(s->job);
  ferry_report_row(report, "loop");
  ferry_report_count(report, "n", s->pipeline.n);
  ferry_report_real(report, "seconds", device->timing.median);
  if (s->steps > 1) {
    ferry_report_count(report, "steps", device->last.steps);
    ferry_report_real(report, "step_seconds",
                      device->last.later_seconds / (double)(device->last.steps - 1));
  }
  if (!s->no_check) {
    ferry_report_real(report, "spread", device->timing.spread);
    ferry_report_real(report, "cpu_seconds", cpu->timing.median);
    ferry_report_real(report, "speedup", with_transfers);
    ferry_report_real(report, "speedup_without_transfers", without);
    ferry_report_flag(report, "verified", true);
  }
  for (int k = 0; k < FERRY_MOST_TOTALS && loop.totals[k].name; k++) {
    ferry_report_row(report, loop.totals[k].name);
    ferry_report_real(report, "total", device->last.result.totals[k]);
    ferry_report_remark(report, "%s = %.17g", loop.totals[k].name, device->last.result.totals[k]);
  }
  ferry_pipeline_report(report, &device->last.result);
  if (s->no_check)
    ferry_report_remark(report, "The result was not checked.");
  else if (isfinite(without))
    add_verdict(report, s->job, device, cpu);
  ferry_report_finish(report, error);
}

/* The devices run last, so that the output is theirs. */
static void run(program_state *s, ferry_error *error) {
  measurement device = {0}, cpu = {0};
  if (arrays_open(s->job, s->sources, &s->pipeline, s->n_given, s->steps, error) &&
      (s->force || arrays_check_precision(s->job, s->sources, error)) &&
      arrays_fill(s->job, s->sources, s->pipeline.n, true, error) &&
      (s->no_check || (check(s, error) && measure(s, true, &cpu, error))) &&
      measure(s, false, &device, error))
    arrays_save(s->job, s->sources, s->pipeline.n, error);
  arrays_close(s->job, s->sources, error);
  if (!error->status)
    print(s, &device, &cpu, error);
}

int main(int argc, char **argv) {
  program_state s = {.pipeline = loop};
  ferry_pipeline *p = &s.pipeline;
  char usual_n[24], usual_steps[24];
  snprintf(usual_n, sizeof usual_n, "%" PRId64, loop.n ? loop.n : 1000000);
  snprintf(usual_steps, sizeof usual_steps, "%" PRId64, hooks().steps ? hooks().steps : 1);
  enum { OWN_OPTIONS = 8 };
  ferry_option options[OWN_OPTIONS + MOST_ARRAY_OPTIONS + 1] = {
      {"--n", "N", "elements to make up, if there is no input file", .count = &p->n,
       .preset = usual_n, .given = &s.n_given},
      {"--steps", "K", "how often to run the loop, at most", .count = &s.steps,
       .preset = usual_steps, .least = 1},
      {"--no-check", NULL, "run once, without the CPU's run for comparison", .flag = &s.no_check},
      {"--force", NULL, "let an output replace an input of a wider type", .flag = &s.force},
      {"--slice-size", "N", "elements per slice", .count = &p->slice_size, .least = 1},
      {"--depth", "K", "slices under way per device", .count = &p->depth, .least = 1,
       .most = FERRY_MOST_DEPTH},
      {"--device-budget", "BYTES", "the most memory to take on a device",
       .bytes = &p->device_budget, .least = 1},
      {"--trace", "FILE", "write a timeline that Perfetto opens", .text = &p->trace}};
  arrays_declare(s.sources, options + OWN_OPTIONS);
  ferry_program program = {
      .name = "loop",
      .summary = "Runs a loop on every GPU of the job, and checks it on the CPU.",
      .examples = "  ./loop --n 1e8\n  mpiexec -n 2 ./loop --input x.npy --output y.npy\n",
      .options = options};
  ferry_error error = {0};
  if (ferry_job_start(&s.job, &program, argc, argv, &error))
    run(&s, &error);
  return ferry_job_finish(s.job, &error);
}
