#include "trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { MOST_INTENSITY = 1 << 16 };
static const double worthwhile_gain = 1.15; /* clear of the noise */

static const char *const names[] = {"allocation", "movement",    "slices",  "overlap",
                                    "parallel",   "distributed", "pipeline"};

static bool add_row(trial *t, ferry_report *report, ferry_error *error) {
  ferry_timing timing;
  bool verified = trial_run(t, &timing, error);
  ferry_report_row(report, names[t->step]);
  ferry_report_count(report, "n", t->n);
  ferry_report_count(report, "slice_size",
                     t->step == PIPELINE ? t->stages.slice_size
                     : t->step >= SLICES ? t->work.slice_size
                                         : t->n);
  ferry_report_count(report, "intensity", t->work.intensity);
  ferry_report_real(report, "seconds", timing.median);
  ferry_report_real(report, "spread", timing.spread);
  ferry_report_real(report, "gb_per_s",
                    t->step == ALLOCATION ? NAN
                                          : 2e-9 * sizeof(int64_t) * (double)t->n / timing.median);
  ferry_report_flag(report, "verified", verified);
  return verified;
}

static void add_values(ferry_report *report, const int64_t *values, int64_t held, int64_t n) {
  char text[24 * MOST_PRINTED] = "", *end = text;
  int64_t count = held < MOST_PRINTED ? held : MOST_PRINTED;
  for (int64_t i = 0; i < count; i++)
    end += sprintf(end, "%s%" PRId64, i ? " " : "", values[i]);
  ferry_report_remark(report, "%s%s", text, count < n ? " ..." : "");
}

bool show_step(trial *t, ferry_report *report, ferry_error *error) {
  if (!add_row(t, report, error))
    return false;
  if (t->step == ALLOCATION)
    ferry_report_remark(report, "On the host:");
  add_values(report, t->first_results, t->held, t->n);
  if (t->step == ALLOCATION) {
    ferry_report_remark(report, "On the device:");
    add_values(report, t->seen_on_device, t->held, t->n);
  }
  if (t->step == PIPELINE)
    ferry_pipeline_report(report, &t->stages);
  return true;
}

/* Ends once arithmetic is nearly all of the time, when there is little left to hide. */
static bool show_when_overlap_pays(trial *t, ferry_report *report, ferry_error *error) {
  double copies_alone = NAN, best_gain = 0;
  int64_t pays_from = -1, best_at = 0;
  for (int64_t intensity = 0; intensity <= MOST_INTENSITY;
       intensity = intensity ? 4 * intensity : 4) {
    ferry_timing serial, overlapped;
    t->work.intensity = intensity;
    t->step = SLICES;
    trial_run(t, &serial, error);
    t->step = OVERLAP;
    if (!trial_run(t, &overlapped, error))
      return false;

    double gain = serial.median / overlapped.median;
    ferry_report_row(report, "overlap-gain");
    ferry_report_count(report, "intensity", intensity);
    ferry_report_real(report, "slices_seconds", serial.median);
    ferry_report_real(report, "overlap_seconds", overlapped.median);
    ferry_report_real(report, "gain", gain);
    ferry_report_flag(report, "verified", true);
    pays_from = pays_from < 0 && gain >= worthwhile_gain ? intensity : pays_from;
    best_at = gain > best_gain ? intensity : best_at;
    best_gain = fmax(best_gain, gain);
    copies_alone = intensity ? copies_alone : serial.median;
    if (intensity && serial.median > 5 * copies_alone)
      break;
  }

  if (pays_from < 0)
    ferry_report_remark(report, "Overlap pays at no intensity here: it never gains 15%%.");
  else
    ferry_report_remark(report,
                        "Overlap pays from intensity %" PRId64 ", and most at %" PRId64
                        ", where it is %.2f times as fast as slices.",
                        pays_from, best_at, best_gain);
  if (ferry_job_device(t->job, 0)->kind != FERRY_GPU)
    ferry_report_remark(report, "These times are a CPU's, and say nothing about a GPU.");
  return true;
}

bool show_all(trial *t, ferry_report *report, ferry_error *error) {
  for (t->step = ALLOCATION; t->step < ALL; t->step++)
    if (!add_row(t, report, error))
      return false;
  return show_when_overlap_pays(t, report, error);
}
