/* The peer of resident arrays: the k-means example's own kernel in a hand-written `target data`
 * region, on one device, from pinned memory. An iteration is one copy in, two launches and one copy
 * out. It gives a row for each number of copies of the sums that it tries.
 *
 *   baseline-resident --n N --steps K --output-centroids FILE
 */
#include "template/examples/kmeans.c" // NOLINT(bugprone-suspicious-include)

#include <ferry/buffer.h>
#include <ferry/timer.h>

enum { CLUSTERS = 16, VALUES = CLUSTERS * (DIMENSIONS + 1), MOST_COPIES = 1024, REPEATS = 3 };

typedef struct {
  point *points, centroids[CLUSTERS];
  int32_t *labels;
  int64_t n, steps;
} problem;

/* Adds the copies up into `total`, and clears them for the next iteration. */
static void add_up(double *restrict sums, double *restrict total, int64_t copies) {
#pragma omp target teams distribute parallel for map(tofrom : sums[0 : copies * VALUES],           \
                                                         total[0 : VALUES])
  for (int k = 0; k < VALUES; k++) {
    double sum = 0;
#pragma GCC unroll 8
    for (int64_t copy = 0; copy < copies; copy++)
      sum += sums[copy * VALUES + k];
    for (int64_t copy = 0; copy < copies; copy++)
      sums[copy * VALUES + k] = 0;
    total[k] = sum;
  }
}

/* Returns the seconds in all, and gives the mean of an iteration after the first. */
static double iterate(problem *p, int64_t copies, double *step_seconds) {
  static double sums[MOST_COPIES * VALUES], total[VALUES]; /* the host's sums stay zero */
  point *points = p->points, *centroids = p->centroids;
  int32_t *labels = p->labels;
  int64_t n = p->n;
  ferry_slice all = {.size = n,
                     .n = n,
                     .arrays = {points, centroids, labels, sums},
                     .table_sizes[CENTROIDS] = CLUSTERS,
                     .copies[SUMS] = copies};
  ferry_pipeline results = {
      .arrays = {
          [CENTROIDS] = {.data = centroids, .table_size = CLUSTERS}, [SUMS] = {.data = total}}};
  for (int c = 0; c < CLUSTERS; c++)
    make_up(CENTROIDS, c, centroids[c]);

  double start = ferry_now(), second_step = 0;
#pragma omp target data map(to : points[0 : n], sums[0 : copies * VALUES])                         \
    map(alloc : centroids[0 : CLUSTERS], total) map(from : labels[0 : n])
  {
    for (int64_t step = 0; step < p->steps; step++) {
      second_step = step == 1 ? ferry_now() : second_step;
#pragma omp target update to(centroids[0 : CLUSTERS])
      loop.kernel(&all);
      add_up(sums, total, copies);
#pragma omp target update from(total)
      loop_hooks.after_step(&results, NULL);
    }
    *step_seconds = (ferry_now() - second_step) / (double)(p->steps - 1);
  }
  return ferry_now() - start;
}

static void measure(const ferry_job *job, problem *p, const char *path, ferry_error *error) {
#pragma omp parallel for
  for (int64_t i = 0; i < p->n; i++)
    make_up(POINTS, i, p->points[i]);
  ferry_array_file *file =
      ferry_array_create(job, path, FERRY_F64, &(ferry_shape){2, {CLUSTERS, DIMENSIONS}}, error);
  if (!file)
    return;
  ferry_report *report = ferry_report_create(job);
  for (int64_t copies = 16; copies <= MOST_COPIES; copies *= 4) {
    double seconds[1 + REPEATS], step_seconds; /* the first is the warm-up */
    for (int k = 0; k <= REPEATS; k++)
      seconds[k] = iterate(p, copies, &step_seconds);
    ferry_report_row(report, "target data");
    ferry_report_count(report, "copies", copies);
    ferry_report_real(report, "seconds", ferry_timing_of(seconds + 1, REPEATS).median);
    ferry_report_real(report, "step_seconds", step_seconds);
  }
  ferry_array_write(file, (ferry_block){{0, CLUSTERS}, {0, DIMENSIONS}}, p->centroids, error);
  ferry_array_commit(file, error);
  ferry_array_close(file);
  ferry_report_finish(report, error);
}

int main(int argc, char **argv) {
  problem p = {0};
  const char *path = NULL;
  const ferry_option options[] = {
      {"--n", "N", "points", .count = &p.n, .preset = "2^25", .least = 1, .most = INT32_MAX},
      {"--steps", "K", "iterations", .count = &p.steps, .preset = "20", .least = 2},
      {"--output-centroids", "FILE", "the result", .text = &path, .preset = "centroids.npy"},
      {0}};
  ferry_program program = {"baseline-resident", "k-means in a target data region.",
                           .options = options, .one_device_per_rank = true};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error)) {
    const ferry_device *device = ferry_job_device(job, 0);
    p.points = ferry_pinned_alloc(device, p.n * (int64_t)sizeof *p.points, &error);
    p.labels = ferry_pinned_alloc(device, p.n * (int64_t)sizeof *p.labels, &error);
    if (p.points && p.labels)
      measure(job, &p, path, &error);
    ferry_pinned_free(device, p.points);
    ferry_pinned_free(device, p.labels);
  }
  return ferry_job_finish(job, &error);
}
