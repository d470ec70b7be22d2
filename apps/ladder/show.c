#include "trial.h"

#include "common/common.h"
#include "program/program.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_INTENSITY = 1 << 16 };
static const double worthwhile_gain = 1.15;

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

typedef struct {
  char paying[128]; /* the intensities at which overlap clearly pays */
  double best_gain; /* among those */
  bool in_doubt;    /* at some intensity, the spread allows either answer */
} gains;

static void add_gain(ferry_report *report, int64_t intensity, ferry_timing serial,
                     ferry_timing overlapped, gains *found) {
  double gain = serial.median / overlapped.median;
  bool pays = is_clearly_faster(overlapped, serial, worthwhile_gain);
  bool known = pays || is_clearly_faster(serial, overlapped, 1 / worthwhile_gain);
  ferry_report_row(report, "overlap-gain");
  ferry_report_count(report, "intensity", intensity);
  ferry_report_real(report, "slices_seconds", serial.median);
  ferry_report_real(report, "overlap_seconds", overlapped.median);
  ferry_report_real(report, "gain", gain);
  ferry_report_real(report, "slices_spread", serial.spread);
  ferry_report_real(report, "overlap_spread", overlapped.spread);
  ferry_report_flag_if(known, report, "pays", pays);
  ferry_report_flag(report, "verified", true);
  found->in_doubt |= !known;
  if (pays) {
    size_t used = strlen(found->paying);
    snprintf(found->paying + used, sizeof found->paying - used, "%s%" PRId64, used ? ", " : "",
             intensity);
    found->best_gain = fmax(found->best_gain, gain);
  }
}

/* Ends once arithmetic is nearly all of the time, when there is little left to hide. */
static bool show_when_overlap_pays(trial *t, ferry_report *report, ferry_error *error) {
  double copies_alone = NAN;
  gains found = {0};
  for (int64_t intensity = 0; intensity <= MOST_INTENSITY;
       intensity = intensity ? 4 * intensity : 4) {
    ferry_timing serial, overlapped;
    t->work.intensity = intensity;
    t->step = SLICES;
    trial_run(t, &serial, error);
    t->step = OVERLAP;
    if (!trial_run(t, &overlapped, error))
      return false;
    add_gain(report, intensity, serial, overlapped, &found);
    copies_alone = intensity ? copies_alone : serial.median;
    if (intensity && serial.median > 5 * copies_alone)
      break;
  }

  if (*found.paying)
    ferry_report_remark(
        report, "Overlap pays at intensity %s, where it is up to %.2f times as fast as slices.",
        found.paying, found.best_gain);
  else if (found.in_doubt)
    ferry_report_remark(report, "The times vary too much to tell whether overlap gains 15%%. Try a "
                                "larger --n, on a quiet node, with --repeats 3 or more.");
  else
    ferry_report_remark(report, "Overlap pays at no intensity here: it never gains 15%%.");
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
