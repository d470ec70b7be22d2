/* The kinds of link, each in a file of its own. */
#ifndef BANDWIDTH_H
#define BANDWIDTH_H

#include "common/survey.h"

enum { MOST_SIZES = 32, MOST_STREAM_COUNTS = 16 };
enum { PINNED, PAGEABLE, MEMORY_KINDS };

typedef struct {
  int64_t sizes[MOST_SIZES]; /* bytes, rising */
  int size_count;
  bool memories[MEMORY_KINDS];
  int64_t streams[MOST_STREAM_COUNTS];
  int stream_count;
} settings;

static inline int64_t largest_size(const settings *given) {
  return given->sizes[given->size_count - 1];
}

/* The cells that end a row of `transfers` at once, of `bytes` each. Returns bytes per second. */
static inline double add_speed(survey *s, int64_t bytes, int transfers, ferry_timing timing,
                               bool verified) {
  double speed = (double)bytes * transfers / timing.median;
  ferry_report_count(s->report, "bytes", bytes);
  ferry_report_real(s->report, "gb_per_s", 1e-9 * speed);
  survey_timing(s, timing, verified);
  return speed;
}

/* Visits of a survey, whose context is the settings. */
void measure_host_link(survey *s, void *context, ferry_error *error);
void measure_device_links(survey *s, void *context, ferry_error *error);
void measure_streams(survey *s, void *context, ferry_error *error);

/* Collective. */
void measure_rank_links(survey *s, const settings *given, ferry_error *error);

#endif
