#include "vecadd.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>

enum { FEWEST_UNPRINTED = 40, BYTES_PER_ELEMENT = 3 * sizeof(float), MOST_SWEPT = 4096 };

static double flops_per_byte(int intensity) {
  return (1.0 + 2 * intensity) / BYTES_PER_ELEMENT;
}

static ferry_timing add_row(survey *s, variant which, const vectors *v, int64_t repeats,
                            ferry_error *error) {
  ferry_timing timing;
  if (error->status || !variant_suits(which, v))
    return no_timing();
  bool verified = variant_measure(which, v, repeats, &timing, error);
  double bandwidth = BYTES_PER_ELEMENT * (double)v->n / timing.median;
  survey_row(s, variant_name(which));
  ferry_report_count(s->report, "n", v->n);
  ferry_report_count(s->report, "intensity", v->loop.intensity);
  ferry_report_real(s->report, "flop_per_byte", flops_per_byte(v->loop.intensity));
  ferry_report_real(s->report, "gb_per_s", 1e-9 * bandwidth);
  survey_timing(s, timing, verified);
  return timing;
}

static ferry_timing faster_of(ferry_timing a, ferry_timing b) {
  return b.median < a.median ? b : a;
}

static const char *verdict(ferry_timing cpu, ferry_timing moved, ferry_timing kept) {
  if (is_clearly_faster(moved, cpu, 1))
    return "it is worth it";
  if (!is_clearly_faster(cpu, moved, 1))
    return "the spread leaves open whether it is worth it";
  return is_clearly_faster(kept, cpu, 1)   ? "it is worth it only if the data stays there"
         : is_clearly_faster(cpu, kept, 1) ? "it is not worth it"
                                           : "it is not worth it with transfers";
}

static void print_vectors(survey *s, const vectors *v) {
  const char *const *names = v->loop.multiply ? (const char *const[]){"a", "b", "a * b"}
                                              : (const char *const[]){"x", "y", "x + y"};
  for (int which = 0; which < 3; which++) {
    char text[16 * FEWEST_UNPRINTED] = "", *end = text;
    for (int64_t i = 0; i < v->n; i++)
      end += sprintf(end, " %.0f",
                     which == 0   ? vectors_x(i)
                     : which == 1 ? vectors_y(i)
                                  : v->out[i]);
    if (which == 2 && v->loop.intensity)
      ferry_report_remark(s->report, "%s + %d:%s", names[which], v->loop.intensity, text);
    else
      ferry_report_remark(s->report, "%5s:%s", names[which], text);
  }
}

void show_variants(survey *s, const vectors *v, int64_t repeats, ferry_error *error) {
  ferry_timing times[VARIANTS];
  for (variant which = 0; which < VARIANTS; which++) {
    survey_progress(s, (double)which / VARIANTS, variant_name(which));
    times[which] = add_row(s, which, v, repeats, error);
  }
  if (!s->is_first || error->status)
    return;
  if (v->n < FEWEST_UNPRINTED)
    print_vectors(s, v);
  if (s->device->kind == FERRY_HOST)
    return;
  ferry_timing cpu = faster_of(times[ONE_CORE], times[ALL_CORES]);
  variant moved = times[PIPELINE].median < times[WITH_TRANSFERS].median ? PIPELINE : WITH_TRANSFERS;
  ferry_report_remark(
      s->report,
      "Against this rank's %d CPU thread%s, %s runs at %.3g times the speed with transfers\n(the "
      "%s row), and %.3g times without: %s.",
      omp_get_max_threads(), omp_get_max_threads() == 1 ? "" : "s", label_of(s->device).text,
      cpu.median / times[moved].median, variant_name(moved), cpu.median / times[RESIDENT].median,
      verdict(cpu, times[moved], times[RESIDENT]));
}

void show_sweep(survey *s, vectors *v, int64_t repeats, ferry_error *error) {
  int wins_from = -1, last = 0;
  for (int intensity = 0; intensity <= MOST_SWEPT; intensity = intensity ? 2 * intensity : 1) {
    survey_progress(s, log2(1 + intensity) / log2(2 * MOST_SWEPT), "sweep");
    v->loop.intensity = last = intensity;
    ferry_timing cpu = add_row(s, ALL_CORES, v, repeats, error);
    ferry_timing moved = add_row(s, WITH_TRANSFERS, v, repeats, error);
    add_row(s, RESIDENT, v, repeats, error);
    moved = faster_of(moved, add_row(s, PIPELINE, v, repeats, error));
    if (moved.median >= cpu.median)
      wins_from = -1;
    else if (wins_from < 0 && is_clearly_faster(moved, cpu, 1))
      wins_from = intensity;
    if (error->status ||
        (intensity >= 64 && (cpu.median > 4 * moved.median || moved.median > 8 * cpu.median)))
      break;
  }
  if (!s->is_first || error->status || s->device->kind == FERRY_HOST)
    return;
  if (wins_from < 0)
    ferry_report_remark(s->report,
                        "With its transfers, %s does not beat the CPU by more than the spread up "
                        "to %.3g operations per "
                        "byte.",
                        label_of(s->device).text, flops_per_byte(last));
  else
    ferry_report_remark(s->report,
                        "With its transfers, %s beats this rank's %d CPU threads from %.3g "
                        "operations per byte\n(--intensity %d). With less arithmetic, the data "
                        "must stay on the device.",
                        label_of(s->device).text, omp_get_max_threads(), flops_per_byte(wins_from),
                        wins_from);
}
