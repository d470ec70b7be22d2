/* Runs the loop of kernel.c on every GPU of the job, checks it against the CPU, and times both.
 * Each rank holds its share of the rows in memory. */
#include "kernel.h"

#include <ferry/array_file.h>
#include <ferry/buffer.h>
#include <ferry/report.h>
#include <ferry/timer.h>
#include <inttypes.h>
#include <math.h>

static const double tolerance = 1e-8; /* of a value's size plus the mean size */

typedef struct {
  ferry_job *job;
  int64_t n, slice_size;
  const char *input_path, *output_path;
  bool n_given;

  ferry_shape shape;
  ferry_block share;   /* this rank's rows */
  int64_t begin, size; /* the same, in elements */
  double *x, *y, *expected;
} state;

static bool allocate(state *s, int64_t rows, int64_t columns, ferry_error *error) {
  s->share = (ferry_block){ferry_job_share(s->job, rows), {0, columns}};
  s->n = rows * columns;
  s->begin = s->share.rows.begin * columns;
  s->size = s->share.rows.size * columns;
  double on_device = 2 * sizeof(double) * fmin((double)s->size, QUEUES * (double)s->slice_size);
  if (!ferry_job_check_memory(s->job, on_device, 3 * sizeof(double) * (double)s->size, "the data",
                              error))
    return false;
  /* Copies overlap with kernels only if the memory is pinned. */
  s->x =
      ferry_pinned_alloc(ferry_job_device(s->job, 0), 3 * s->size * (int64_t)sizeof(double), error);
  s->y = s->x ? s->x + s->size : NULL;
  s->expected = s->x ? s->y + s->size : NULL;
  return ferry_job_agree(s->job, error) && s->x;
}

static bool load(state *s, ferry_error *error) {
  ferry_array_file *file = s->input_path ? ferry_array_open(s->input_path, error) : NULL;
  int64_t rows = file ? ferry_array_rows(file) : s->n,
          columns = file ? ferry_array_columns(file) : 1;
  s->shape = file ? *ferry_array_shape(file) : (ferry_shape){1, {s->n}};
  if (s->n_given && s->n != rows * columns)
    ferry_error_set(error, FERRY_BAD_INPUT, "--n is not the size of %s. Leave it out.",
                    s->input_path);
  if (ferry_job_agree(s->job, error) && allocate(s, rows, columns, error)) {
    for (int64_t i = 0; i < s->size; i++) {
      s->x[i] = file ? 0 : make_up(s->begin + i);
      s->y[i] = s->expected[i] = NAN; /* so that the check notices what is never written */
    }
    if (file)
      ferry_array_read(file, s->share, FERRY_F64, s->x, error);
  }
  ferry_array_close(file);
  return ferry_job_agree(s->job, error);
}

static void on_cpu(void *context) {
  const state *s = context;
  run_on_cpu(s->x, s->expected, s->size);
}

static void on_devices(void *context) {
  const state *s = context;
  run_on_devices(s->job, s->x, s->y, s->size, s->slice_size);
}

static bool check(const state *s, ferry_error *error) {
  double mean = 0;
  for (int64_t i = 0; i < s->size; i++)
    mean += isfinite(s->expected[i]) ? fabs(s->expected[i]) / (double)s->size : 0;
  for (int64_t i = 0; i < s->size && !error->status; i++) {
    double found = s->y[i], expected = s->expected[i];
    if (found != expected && !(fabs(found - expected) / (fabs(expected) + mean) <= tolerance))
      ferry_error_set(error, FERRY_WRONG_RESULT,
                      "y[%" PRId64 "] is %.17g on the device and %.17g on the CPU. Are the map "
                      "clauses right? A NaN never passes.",
                      s->begin + i, found, expected);
  }
  return ferry_job_agree(s->job, error);
}

static double slowest(const state *s, double seconds) {
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, ferry_job_comm(s->job));
  return seconds;
}

static ferry_timing time_on_all_ranks(state *s, void (*work)(void *)) {
  MPI_Barrier(ferry_job_comm(s->job));
  ferry_timing timing = ferry_time(work, s, &(ferry_timing_options){.repeats = 3});
  timing.median = slowest(s, timing.median);
  timing.least = slowest(s, timing.least);
  timing.most = slowest(s, timing.most);
  timing.spread = slowest(s, timing.spread);
  return timing;
}

/* Every run of `a` must beat every run of `b`, by more than a few runs might by chance. */
static bool is_clearly_faster(ferry_timing a, ferry_timing b) {
  return 1.1 * a.most < b.least;
}

static void print(const state *s, ferry_timing device, double resident, ferry_timing cpu,
                  ferry_error *error) {
  ferry_report *report = ferry_report_create(s->job);
  ferry_report_row(report, "loop");
  ferry_report_count(report, "n", s->n);
  ferry_report_real(report, "seconds", device.median);
  ferry_report_real(report, "spread", device.spread);
  ferry_report_real(report, "cpu_seconds", cpu.median);
  ferry_report_real(report, "speedup", cpu.median / device.median);
  ferry_report_real(report, "speedup_without_transfers", cpu.median / resident);
  ferry_report_flag(report, "verified", true);
  ferry_report_remark(
      report, "%s",
      ferry_job_device(s->job, 0)->kind != FERRY_GPU
          ? "No GPU was used, so these speeds say nothing about one."
      : is_clearly_faster(device, cpu) ? "The GPU is worth it for this loop."
      : is_clearly_faster(cpu, device)
          ? "The GPU is not worth it for this loop: with transfers, the CPU is faster."
          : "Whether the GPU is worth it is open: the times are too close, or vary too much.");
  ferry_report_finish(report, error);
}

/* The CPU goes first: a wrong map clause on the device may overwrite x. */
static void run(state *s, ferry_error *error) {
  ferry_array_file *output = NULL;
  if (load(s, error) && s->output_path)
    output = ferry_array_create(s->job, s->output_path, FERRY_F64, &s->shape, error);
  if (!error->status) {
    ferry_timing cpu = time_on_all_ranks(s, on_cpu), device = time_on_all_ranks(s, on_devices);
    if (check(s, error) && output) {
      ferry_array_write(output, s->share, s->y, error);
      ferry_array_commit(output, error);
    }
    double resident =
        slowest(s, time_without_transfers(s->job, s->x, s->y, s->size, s->slice_size));
    if (!error->status)
      print(s, device, resident, cpu, error);
  }
  ferry_array_close(output);
  ferry_pinned_free(ferry_job_device(s->job, 0), s->x);
}

int main(int argc, char **argv) {
  state s = {0};
  const ferry_option options[] = {
      {"--n", "N", "elements to make up, if there is no input file", .count = &s.n, .preset = "1e6",
       .given = &s.n_given},
      {"--input", "FILE", "read x from a .npy file", .text = &s.input_path},
      {"--output", "FILE", "write y to a .npy file", .text = &s.output_path},
      {"--slice-size", "N", "elements per slice", .count = &s.slice_size, .preset = "2^23",
       .least = 1},
      {0}};
  ferry_program program = {
      .name = "loop",
      .summary = "Runs a loop on every GPU of the job, and checks it on the CPU.",
      .examples = "  ./loop --n 1e8\n  mpiexec -n 2 ./loop --input x.npy --output y.npy\n",
      .options = options};
  ferry_error error = {0};
  if (ferry_job_start(&s.job, &program, argc, argv, &error)) {
#ifndef __clang__ /* GCC 12 frees a team too early after `nowait` outside any parallel region */
#pragma omp parallel num_threads(1)
#endif
    run(&s, &error);
  }
  return ferry_job_finish(s.job, &error);
}
