#include "transfers.h"

#include "base/base.h"
#include "common.h"
#include "ferry/buffer.h"
#include "job/job.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <stdatomic.h>

enum { FEWEST_REPEATS = 5, MOST_REPEATS = 50 };

typedef struct {
  ferry_thread_pool *threads;
  const copy_request *requests;
  int count;
  atomic_bool refused;
  int runs; /* the first is the warm-up */
  double start, seconds[MOST_COPIES_AT_ONCE][1 + MOST_REPEATS];
} copying;

static int id_of(memory_area area) {
  return area.device ? area.device->id : omp_get_initial_device();
}

static device_label place_of(memory_area area) {
  return area.device ? label_of(area.device) : (device_label){"the host"};
}

static void copy_one(void *context, int thread) {
  copying *c = context;
  copy_request request = c->requests[thread];
  if (omp_target_memcpy(request.to.start, request.from.start, (size_t)request.from.bytes, 0, 0,
                        id_of(request.to), id_of(request.from)) != 0)
    c->refused = true;
  c->seconds[thread][c->runs] = ferry_now() - c->start;
}

static void copy_all(void *context) {
  copying *c = context;
  c->start = ferry_now();
  ferry_thread_pool_run(c->threads, c->count, copy_one, c);
  c->runs++;
}

/* A GPU makes the host's pattern itself: a few MiB that the CPU's threads have just written are
 * copied about a tenth more slowly. */
static void write_source(memory_area source, memory_area other, int seed, ferry_error *error) {
  bool by_gpu = !source.device && other.device && other.device->kind == FERRY_GPU;
  pattern_write(by_gpu ? other : source, seed);
  if (by_gpu)
    ferry_copy_from_device(other.device, source.start, other.start, source.bytes, error);
}

int repeats_for(int64_t bytes) {
  return (int)fmin(fmax(0x1p26 / (double)bytes, FEWEST_REPEATS), MOST_REPEATS);
}

bool measure_copies(const ferry_job *job, copy_request *requests, int count, ferry_timing *timing,
                    ferry_error *error) {
  *timing = no_timing();
  if (!ferry_thread_pool_reserve(ferry_job_thread_pool(job), count, error))
    return false;
  for (int k = 0; k < count; k++) {
    write_source(requests[k].from, requests[k].to, k, error);
    pattern_write(requests[k].to, ~k);
  }
  copying c = {.threads = ferry_job_thread_pool(job), .requests = requests, .count = count};
  *timing = measure_time((timed_work){copy_all, &c}, repeats_for(requests->from.bytes));
  for (int k = 0; k < count; k++)
    requests[k].seconds = ferry_timing_of(c.seconds[k] + 1, c.runs - 1).median;

  for (int k = 0; k < count; k++) {
    copy_request request = requests[k];
    ferry_short_text size = ferry_bytes_text((double)request.from.bytes);
    int64_t faults = c.refused ? 0 : pattern_faults(request.to, k);
    if (c.refused)
      return ferry_fail(error, FERRY_CANNOT_RUN, "a copy of %s from %s to %s failed.", size.text,
                        place_of(request.from).text, place_of(request.to).text);
    if (faults)
      return ferry_fail(error, FERRY_WRONG_RESULT,
                        "a copy of %s from %s to %s left %" PRId64 " of its words wrong.",
                        size.text, place_of(request.from).text, place_of(request.to).text, faults);
  }
  return !error->status;
}
