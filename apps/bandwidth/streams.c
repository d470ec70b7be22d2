/* What separate streams buy: slices go in, are incremented, and come out, so many at a time.
 * Each worker of the pipeline has a stream of its own. */
#include "bandwidth.h"

#include "common/common.h"
#include "ferry/buffer.h"
#include "ferry/pipeline.h"

#include <inttypes.h>

enum { SLICES = 32 };

typedef struct {
  const ferry_job *job;
  ferry_pipeline pipeline;
  uint64_t passes;
  ferry_error *error;
} round_trip;

static void increment(ferry_slice *slice) {
  uint64_t *values = slice->arrays[0];
  int64_t size = slice->size;
#pragma omp target teams distribute parallel for map(tofrom : values[0 : size])
  for (int64_t i = 0; i < size; i++)
    values[i] += 1;
}

static void run(void *context) {
  round_trip *trip = context;
  trip->passes += ferry_pipeline_run(trip->job, &trip->pipeline, NULL, trip->error);
}

static ferry_timing add_row(survey *s, uint64_t *values, int64_t n, int64_t streams,
                            ferry_error *error) {
#pragma omp parallel for
  for (int64_t i = 0; i < n; i++)
    values[i] = noise_bits(0, i);
  round_trip trip = {
      .job = s->alone,
      .pipeline =
          {.kernel = increment,
           .n = n,
           .arrays = {{.name = "values", .use = FERRY_IN_OUT, .type = FERRY_U64, .data = values}},
           .slice_size = (n + SLICES - 1) / SLICES,
           .depth = streams},
      .passes = 0,
      .error = error};
  ferry_timing timing = measure_time((timed_work){run, &trip}, 5);

  int64_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
  for (int64_t i = 0; i < n; i++)
    wrong += values[i] != noise_bits(0, i) + trip.passes;
  if (wrong)
    ferry_error_set(error, FERRY_WRONG_RESULT,
                    "%" PRId64 " streams through %s left %" PRId64 " elements wrong.", streams,
                    label_of(s->device).text, wrong);
  survey_row(s, "streams");
  ferry_report_count(s->report, "streams", streams);
  add_speed(s, n * (int64_t)sizeof *values, 2, timing, !error->status);
  return timing;
}

static void conclude(survey *s, const settings *given, const ferry_timing *times, int best) {
  bool is_clear = true;
  for (int k = 0; k < given->stream_count; k++)
    is_clear &= k == best || is_clearly_faster(times[best], times[k], 1);
  char gain[64] = "";
  if (is_clearly_faster(times[best], times[0], 1))
    snprintf(gain, sizeof gain, ", at %.3g times the speed of %" PRId64,
             times[0].median / times[best].median, given->streams[0]);
  ferry_report_remark(s->report, "On %s, --streams %" PRId64 " is best%s%s.",
                      label_of(s->device).text, given->streams[best], gain,
                      is_clear ? "" : ", but within the spread of another count");
}

void measure_streams(survey *s, void *context, ferry_error *error) {
  const settings *given = context;
  int64_t n = (largest_size(given) + 7) / 8;
  if (!ferry_job_check_memory(s->alone, 0, 8 * (double)n, "this size", error))
    return;
  uint64_t *values = ferry_pinned_alloc(s->device, 8 * n, error);
  ferry_timing times[MOST_STREAM_COUNTS] = {0};
  int best = 0;
  for (int k = 0; k < given->stream_count && !error->status; k++) {
    survey_progress(s, (double)k / given->stream_count, "streams");
    times[k] = add_row(s, values, n, given->streams[k], error);
    best = times[k].median < times[best].median ? k : best;
  }
  ferry_pinned_free(s->device, values);
  if (!s->is_first || error->status)
    return;
  if (given->stream_count > 1)
    conclude(s, given, times, best);
  ferry_report_remark(s->report, "Streams let a copy in, a kernel and a copy out run together.");
}
