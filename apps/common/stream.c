#include "stream.h"

#include "common.h"
#include "kernels/kernels.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static const struct {
  const char *name;
  int arrays, flops;
} operations[] = {{"copy", 2, 0}, {"mul", 2, 1}, {"add", 3, 1}, {"triad", 3, 2}, {"dot", 2, 2}};

const char *stream_name(stream_operation operation) {
  return operations[operation].name;
}

double stream_bytes(const stream_arrays *arrays, stream_operation operation) {
  return (double)arrays->count * (arrays->single ? 4 : 8) * operations[operation].arrays;
}

double stream_flops(const stream_arrays *arrays, stream_operation operation) {
  return (double)arrays->count * operations[operation].flops;
}

bool stream_create(stream_arrays *arrays, const ferry_device *device, bool single, int64_t count,
                   ferry_error *error) {
  int64_t bytes = (count * (single ? 4 : 8) + 15) / 16 * 16;
  *arrays = (stream_arrays){.device = device, .single = single, .count = count};
  return (arrays->x = ferry_device_alloc(device, bytes, error)) &&
         (arrays->y = ferry_device_alloc(device, bytes, error)) &&
         (arrays->out = ferry_device_alloc(device, bytes, error)) &&
         (arrays->queue = ferry_queue_create(device, error));
}

void stream_destroy(stream_arrays *arrays) {
  ferry_device_free(arrays->device, arrays->x);
  ferry_device_free(arrays->device, arrays->y);
  ferry_device_free(arrays->device, arrays->out);
  ferry_queue_destroy(arrays->queue);
}

typedef struct {
  const stream_arrays *arrays;
  stream_operation operation;
  double (*kernel)(const stream_arrays *, stream_operation);
  double sum;
} stream_run;

static void run_kernel(void *context) {
  stream_run *run = context;
  run->sum = run->kernel(run->arrays, run->operation);
}

/* Sums are kept in f64. Their rounding errors have random signs, so they grow with the square root
 * of the count; one missing term shows up to 2^32 elements. */
static bool verify_dot(const stream_arrays *arrays, double sum, const char *form,
                       ferry_error *error) {
  double expected =
      (arrays->single ? stream_reference_dot_f32 : stream_reference_dot_f64)(arrays->count);
  double allowed = DBL_EPSILON * (4 + 2 * sqrt((double)arrays->count)) * expected;
  return fabs(sum - expected) <= allowed ||
         ferry_fail(error, FERRY_WRONG_RESULT, "the %s dot on %s gave %.17g, not %.17g.", form,
                    label_of(arrays->device).text, sum, expected);
}

bool stream_measure(const stream_arrays *arrays, stream_operation operation, bool tuned,
                    int64_t repeats, ferry_timing *timing, ferry_error *error) {
  bool single = arrays->single;
  const char *form = tuned ? "tuned" : "plain";
  stream_run run = {.arrays = arrays,
                    .operation = operation,
                    .kernel = tuned ? (single ? stream_tuned_f32 : stream_tuned_f64)
                                    : (single ? stream_plain_f32 : stream_plain_f64)};
  (single ? stream_fill_f32 : stream_fill_f64)(arrays);
  *timing = measure_time((timed_work){run_kernel, &run}, repeats);
  if (!ferry_queue_wait(arrays->queue, error))
    return false;
  if (operation == STREAM_DOT)
    return verify_dot(arrays, run.sum, form, error);
  int64_t faults = (single ? stream_faults_f32 : stream_faults_f64)(arrays, operation);
  return faults == 0 ||
         ferry_fail(error, FERRY_WRONG_RESULT,
                    "the %s %s on %s left %" PRId64 " of %" PRId64 " elements wrong.", form,
                    stream_name(operation), label_of(arrays->device).text, faults, arrays->count);
}
