#include "judge.h"

#include <math.h>
#include <string.h>

/* A healthy card's triad reaches from three quarters to over nine tenths of its peak. */
static const double least_share_of_peak = 0.6;

/* A CPU's speed depends on whatever else runs on it. */
static const double least_share_on_cpu = 1.0 / 3;

typedef struct {
  const char *basis, *phrase;
  double expected, least_share; /* `expected` is NaN if there is no such standard */
} standard;

/* The upper quartile of the others, which is still a healthy figure when most devices are slow. */
static double from_peers(const figure *f, figure_list all) {
  figure_group group = figures_like(f, all);
  int others = group.count - 1;
  if (others < 1)
    return NAN;
  int place = (int)ceil(0.75 * (others - 1));
  bool passes_itself = f->value <= group.members[place]->value;
  return group.members[place + passes_itself]->value;
}

/* The same card's own figure, or else the median of its model. */
static double from_baseline(const figure *f, figure_list baseline) {
  figure_group group = figures_like(f, baseline);
  for (int k = 0; *f->device.uuid && k < group.count; k++)
    if (strcmp(f->device.uuid, group.members[k]->device.uuid) == 0)
      return group.members[k]->value;
  return group.count ? group.members[group.count / 2]->value : NAN;
}

static standard strictest_standard(const figure *f, figure_list all, figure_list baseline) {
  bool on_gpu = f->device.kind == FERRY_GPU;
  double share = on_gpu ? quantities[f->quantity].least_share : least_share_on_cpu;
  const standard standards[] = {
      {"baseline", "that the baseline has", from_baseline(f, baseline), share},
      {"peers", "that its like in this job reach", on_gpu ? from_peers(f, all) : NAN, share},
      {"peak", "that the card gives as its peak", on_gpu && f->peak > 0 ? f->peak : NAN,
       least_share_of_peak}};
  standard strictest = {NULL, NULL, NAN};
  for (const standard *s = standards; s < standards + sizeof standards / sizeof *s; s++)
    if (!isnan(s->expected) && (!strictest.basis || s->expected * s->least_share >
                                                        strictest.expected * strictest.least_share))
      strictest = *s;
  return strictest;
}

static bool falls_short(const figure *f, standard s) {
  return s.basis && !(f->value >= s.expected * s.least_share);
}

bool figure_is_slow(const figure *f, figure_list all, figure_list baseline) {
  return figure_has_speed(f) && falls_short(f, strictest_standard(f, all, baseline));
}

static void judge_failure(const figure *f, verdict v, verdict_list *verdicts) {
  v.value = NAN;
  verdict_fail(verdicts, v, f->failure, "%s %s", f->message,
               f->failure == FERRY_WRONG_RESULT
                   ? "The hardware is likely faulty: trust no result from it, exclude the node "
                     "and report it."
                   : "Is another process holding the memory?");
}

void judge_figure(const figure *f, figure_list all, figure_list baseline, verdict_list *verdicts) {
  const quantity_traits *traits = &quantities[f->quantity];
  standard s =
      figure_has_speed(f) ? strictest_standard(f, all, baseline) : (standard){.expected = NAN};
  verdict v = {traits->name,
               &f->device,
               f->value,
               s.expected,
               traits->unit,
               s.basis,
               .is_speed = figure_has_speed(f)};
  if (f->failure)
    judge_failure(f, v, verdicts);
  else if (falls_short(f, s))
    verdict_fail(verdicts, v, FERRY_TOO_SLOW,
                 "%s%s%s reached %.5g %s in the best of %d tries: %.0f%% of the %.5g %s, where "
                 "%.0f%% is the least. %s",
                 traits->name, *f->to ? " to " : "", f->to, f->value, traits->unit, f->attempts,
                 100 * f->value / s.expected, s.expected, s.phrase, 100 * s.least_share,
                 f->device.kind == FERRY_GPU
                     ? traits->cause
                     : "Other work may be using the CPU, or the ranks have fewer cores than the "
                       "baseline's had.");
  else if (f->attempts > 0)
    verdict_pass(verdicts, v);
}
