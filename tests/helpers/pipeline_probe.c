/* Drives the pipeline through a scenario, and compares with a serial loop of its own. */
#include "../unit/tap.h"
#include "base/base.h"
#include "ferry/buffer.h"
#include "ferry/pipeline.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { RANDOM, TOTALS, LARGE, FAILING, MISUSE };
enum { TABLE = 5 };

typedef struct {
  int32_t sum, calls;
  int64_t index;
} record;

typedef struct {
  int64_t neighbours, slow_device, failing_index;
  _Atomic int64_t slices_run;
} behaviour;

static int16_t input_at(int64_t index, int64_t n) {
  return (int16_t)(index < 0 || index >= n ? 0 : index * 7919 % 1009 - 500);
}

static void mixed_kernel(ferry_slice *slice) {
  int64_t size = slice->size, begin = slice->begin,
          reach = ((behaviour *)slice->context)->neighbours;
  const int16_t *x = (const int16_t *)slice->arrays[0] - reach, *same_x = slice->arrays[4];
  const int32_t *table = slice->arrays[1];
  record *records = slice->arrays[2];
  int8_t *devices = slice->arrays[3];
  int64_t sum = 0, least = INT64_MAX, most = INT64_MIN;
#pragma omp target teams distribute parallel for map(to : x[0 : size + 2 * reach],                 \
                                                         same_x[0 : size], table[0 : TABLE])       \
    map(tofrom : records[0 : size]) map(from : devices[0 : size]) reduction(+ : sum)               \
    reduction(min : least) reduction(max : most)
  for (int64_t i = 0; i < size; i++) {
    int32_t total = same_x[i];
    for (int64_t k = 0; k <= 2 * reach; k++)
      total += table[k % TABLE] * x[i + k];
    records[i] = (record){total, records[i].calls + 1, begin + i};
    devices[i] = (int8_t)omp_is_initial_device();
    sum += total;
    least = total < least ? total : least;
    most = total > most ? total : most;
  }
  slice->totals[0] = (double)sum;
  slice->totals[1] = (double)least;
  slice->totals[2] = (double)most;
}

static void check_mixed(const ferry_pipeline *p, ferry_range share, bool on_host,
                        const double *found, ferry_error *error) {
  const record *records = p->arrays[2].data;
  int64_t reach = p->arrays[0].neighbours;
  double totals[] = {0, INFINITY, -INFINITY};
  for (int64_t index = 0; index < p->n; index++) {
    int32_t total = input_at(index, p->n);
    for (int64_t k = 0; k <= 2 * reach; k++)
      total += (int32_t)(k % TABLE + 1) * input_at(index - reach + k, p->n);
    totals[0] += total;
    totals[1] = fmin(totals[1], total);
    totals[2] = fmax(totals[2], total);
    int64_t i = index - share.begin;
    if (i >= 0 && i < share.size &&
        (records[i].sum != total || records[i].calls != 1 || records[i].index != index ||
         ((int8_t *)p->arrays[3].data)[i] != on_host))
      ferry_error_set(error, FERRY_WRONG_RESULT, "element %" PRId64 " of %" PRId64, index, p->n);
  }
  for (int k = 0; k < 3; k++)
    if (found[k] != totals[k])
      ferry_error_set(error, FERRY_WRONG_RESULT, "total %d is %g, not %g", k, found[k], totals[k]);
}

static void random_case(const ferry_job *job, int trial, ferry_error *error) {
  int64_t n = trial < 3 ? trial : random_below(trial % 2 ? 12 : 300);
  ferry_range share = ferry_job_share(job, n);
  const ferry_device *device = ferry_job_device(job, 0);
  behaviour how = {.neighbours = random_below(3) ? random_below(9) : 0};
  int32_t table[TABLE] = {1, 2, 3, 4, 5};
  int16_t *x = ferry_allocate(share.size, sizeof *x, error);
  int8_t *devices = ferry_allocate(share.size, 1, error);
  record *records = ferry_pinned_alloc(device, share.size * (int64_t)sizeof *records, error);
  for (int64_t i = 0; x && records && i < share.size; i++) {
    x[i] = input_at(share.begin + i, n);
    records[i] = (record){0};
  }
  ferry_pipeline p = {
      .kernel = mixed_kernel,
      .n = n,
      .arrays = {{.name = "x",
                  .use = FERRY_IN,
                  .type = FERRY_I16,
                  .data = x,
                  .neighbours = how.neighbours},
                 {.name = "table",
                  .use = FERRY_TABLE,
                  .type = FERRY_I32,
                  .data = table,
                  .table_size = TABLE},
                 {.name = "records",
                  .use = FERRY_IN_OUT,
                  .type = FERRY_U8,
                  .element_size = sizeof(record),
                  .data = records},
                 {.name = "devices", .use = FERRY_OUT, .type = FERRY_I8, .data = devices},
                 {.name = "same_x", .use = FERRY_IN, .type = FERRY_I16, .data = x}},
      .totals = {{"sum", FERRY_SUM}, {"least", FERRY_MIN}, {"most", FERRY_MAX}},
      .context = &how};
  p.slice_size = random_below(2) ? 1 + random_below(n / 3 + 1) : 0;
  p.depth = random_below(4);
  p.device_budget = random_below(3) || p.slice_size ? 0 : 6000;
  p.on_host = random_below(8) == 0;
  ferry_pipeline_result result;
  if (ferry_pipeline_run(job, &p, &result, error))
    check_mixed(&p, share, p.on_host || device->kind == FERRY_HOST, result.totals, error);
  if (p.device_budget && result.device_bytes > p.device_budget)
    ferry_error_set(error, FERRY_WRONG_RESULT, "the budget was exceeded");
  free(x);
  free(devices);
  ferry_pinned_free(device, records);
}

/* Its sum depends on the order of the slices. It may be slow on one device, or fail. */
static void uneven_kernel(ferry_slice *slice) {
  behaviour *how = slice->context;
  how->slices_run++;
  if (omp_get_default_device() == how->slow_device || how->failing_index >= 0)
    nanosleep(&(struct timespec){.tv_nsec = how->failing_index >= 0 ? 1000000 : 100000000}, NULL);
  if (how->failing_index >= slice->begin && how->failing_index < slice->begin + slice->size)
    ferry_error_set(slice->error, FERRY_CANNOT_RUN, "planted failure at %" PRId64, slice->begin);
  slice->totals[0] = ldexp((double)(slice->begin % 7 - 3) / 3, (int)(slice->begin % 41));
}

static void byte_kernel(ferry_slice *slice) {
  uint8_t *bytes = slice->arrays[0];
  int64_t size = slice->size, begin = slice->begin, count = 0;
#pragma omp target teams distribute parallel for map(tofrom : bytes[0 : size]) reduction(+ : count)
  for (int64_t i = 0; i < size; i++) {
    bytes[i] = (uint8_t)(bytes[i] + ((begin + i) >> 24));
    count++;
  }
  slice->totals[0] = (double)count;
}

static void large(const ferry_job *job, ferry_pipeline p, ferry_pipeline_result *result,
                  ferry_error *error) {
  ferry_range share = ferry_job_share(job, p.n);
  uint8_t *bytes = ferry_allocate_pages(share.size, error);
  if (bytes)
    memset(bytes, 3, (size_t)share.size);
  p.kernel = byte_kernel;
  p.arrays[0] =
      (ferry_pipeline_array){.name = "bytes", .use = FERRY_IN_OUT, .type = FERRY_U8, .data = bytes};
  int64_t wrong = 0;
  if (ferry_pipeline_run(job, &p, result, error) && bytes)
    for (int64_t i = 0; i < share.size; i++)
      wrong |= bytes[i] ^ (uint8_t)(3 + ((share.begin + i) >> 24));
  if (wrong)
    ferry_error_set(error, FERRY_WRONG_RESULT, "an element is wrong");
  free(bytes);
}

static void misuse(const ferry_job *job, ferry_pipeline p, int64_t which, ferry_error *error) {
  static double memory[4096];
  const ferry_pipeline_array pairs[][2] = {
      {{.name = "x", .use = FERRY_IN_OUT, .data = memory, .neighbours = 1}},
      {{.name = "x", .use = FERRY_IN, .data = memory, .neighbours = 1},
       {.name = "y", .use = FERRY_OUT, .data = memory}},
      {{.name = "t", .use = FERRY_TABLE, .data = memory, .table_size = 9},
       {.name = "y", .use = FERRY_OUT, .data = memory + 8}},
      {{.name = "x", .use = FERRY_IN}},
      {{.name = "x", .data = memory}},
      {{.name = "x", .use = FERRY_IN, .element_size = 12, .data = memory}},
      {{.name = "x", .use = FERRY_IN, .element_size = INT64_MAX - 7, .data = memory}},
      {{.name = "t", .use = FERRY_TABLE, .data = memory, .table_size = 4096}},
      {{.name = "x", .use = FERRY_IN, .data = memory, .neighbours = ferry_job_rank(job)}},
      {{.name = "x", .use = FERRY_OUT, .data = memory}}};
  memcpy(p.arrays, pairs[which], sizeof pairs[which]);
#pragma omp target data map(alloc : memory) if (which == 9)
  ferry_pipeline_run(job, &p, NULL, error);
}

int main(int argc, char **argv) {
  int scenario = 0;
  int64_t which = 0;
  behaviour how = {.slow_device = -1, .failing_index = -1};
  ferry_pipeline p = {.kernel = uneven_kernel, .totals = {{"sum", FERRY_SUM}}, .context = &how};
  const ferry_option options[] = {
      {"SCENARIO", "random|totals|large|failing|misuse", "what to try", .choice = &scenario},
      {"--n", "N", "elements, or random cases", .count = &p.n, .preset = "100"},
      {"--slice-size", "N", "elements", .count = &p.slice_size},
      {"--device-budget", "BYTES", "per device", .bytes = &p.device_budget},
      {"--trace", "FILE", "a timeline", .text = &p.trace},
      {"--slow", "DEVICE", "which is slow", .count = &how.slow_device},
      {"--at", "INDEX", "which fails", .count = &how.failing_index},
      {"--which", "K", "misuse", .count = &which, .most = 9},
      {0}};
  ferry_program program = {.name = "pipeline-probe",
                           .summary = "Tests the pipeline.",
                           .examples = NULL,
                           .options = options};
  ferry_job *job;
  ferry_error error = {0};
  if (!ferry_job_start(&job, &program, argc, argv, &error))
    return ferry_job_finish(job, &error);

  ferry_pipeline_result result = {0};
  for (int trial = 0; scenario == RANDOM && trial < p.n && ferry_job_agree(job, &error); trial++)
    random_case(job, trial, &error);
  if (scenario == FAILING) { /* a failed run must leave the next one whole */
    ferry_error planted = {0};
    ferry_pipeline_run(job, &p, NULL, &planted);
    ferry_job_notice(job, "after %" PRId64 " slices: %s", (int64_t)how.slices_run, planted.message);
    p.n = 1000;
    how.failing_index = -1;
  }
  if (scenario == TOTALS || scenario == FAILING)
    ferry_pipeline_run(job, &p, &result, &error);
  if (scenario == LARGE)
    large(job, p, &result, &error);
  if (scenario == MISUSE)
    misuse(job, p, which, &error);

  if (ferry_job_agree(job, &error)) {
    ferry_report *report = ferry_report_create(job);
    ferry_pipeline_report(report, &result);
    ferry_report_real(report, "total", result.totals[0]);
    ferry_report_finish(report, &error);
  }
  return ferry_job_finish(job, &error);
}
