/* What it costs to start the smallest kernel and wait for it: bare, with a map, with a reduction.
 */
#include "launch.h"

#include "common/common.h"
#include "ferry/buffer.h"

enum { REPEATS = 200, RUNS = 1 + REPEATS };

typedef struct {
  int *on_device, on_host;
} counter;

static void launch_bare(void *context) {
  int *count = ((counter *)context)->on_device;
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(1) is_device_ptr(count)
  for (int i = 0; i < 1; i++)
    count[i] += 1;
}

static void launch_with_map(void *context) {
  int *count = &((counter *)context)->on_host;
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(1)                      \
    map(tofrom : count[0 : 1])
  for (int i = 0; i < 1; i++)
    count[i] += 1;
}

static void launch_with_reduction(void *context) {
  int sum = 0;
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(1) reduction(+ : sum)
  for (int i = 0; i < 1; i++)
    sum += 1;
  ((counter *)context)->on_host += sum;
}

static double add_row(survey *s, const char *clause, void (*launch)(void *), counter *c,
                      ferry_error *error) {
  int on_device = c->on_host = 0;
  if (error->status ||
      !ferry_copy_to_device(s->device, c->on_device, &on_device, sizeof(int), error))
    return 0;
  ferry_timing timing = measure_time((timed_work){launch, c}, REPEATS);
  if (ferry_copy_from_device(s->device, &on_device, c->on_device, sizeof(int), error) &&
      on_device + c->on_host != RUNS)
    ferry_error_set(error, FERRY_WRONG_RESULT, "%d kernels on %s counted to %d.", RUNS,
                    label_of(s->device).text, on_device + c->on_host);
  survey_row(s, "latency");
  ferry_report_text(s->report, "clause", clause);
  ferry_report_real(s->report, "latency_us", 1e6 * timing.median);
  survey_timing(s, timing, !error->status);
  return timing.median;
}

void show_latency(survey *s, void *context, ferry_error *error) {
  (void)context;
  counter c = {ferry_device_alloc(s->device, sizeof(int), error)};
  double bare = add_row(s, "none", launch_bare, &c, error);
  add_row(s, "map", launch_with_map, &c, error);
  add_row(s, "reduction", launch_with_reduction, &c, error);
  ferry_device_free(s->device, c.on_device);
  if (s->is_first && !error->status)
    ferry_report_remark(s->report,
                        "A launch on %s costs %.3g microseconds: give a kernel at least ten times "
                        "that to do.",
                        label_of(s->device).text, 1e6 * bare);
}
