#include "judge.h"

#include <math.h>

/* A healthy card's triad reaches from three quarters to over nine tenths of its peak. */
static const double least_fraction_of_peak = 0.6;

/* A CPU's speed depends on whatever else runs on it. */
static const double least_fraction_on_cpu = 1.0 / 3;

typedef struct {
  const char *basis, *phrase;
  double expected, least_fraction; /* `expected` is NaN if there is no such reference */
} reference;

/* The upper quartile of the others, which is still a healthy figure when most devices are slow. */
static double from_peers(const figure *f, figure_list all) {
  figure_group group = figures_group(f, all);
  int others = group.count - 1;
  if (others < 1)
    return NAN;
  int place = (int)ceil(0.75 * (others - 1));
  bool passes_itself = f->value <= group.members[place]->value;
  return group.members[place + passes_itself]->value;
}

/* The same card's own figure, or else the median of its model. */
static double from_baseline(const figure *f, figure_list baseline) {
  const figure *own = figures_find(f, baseline);
  figure_group group = figures_group(f, baseline);
  return own ? own->value : group.count ? group.members[group.count / 2]->value : NAN;
}

static reference strictest_reference(const figure *f, figure_list all, figure_list baseline) {
  bool on_gpu = f->device.kind == FERRY_GPU;
  double fraction = on_gpu ? quantities[f->quantity].least_fraction : least_fraction_on_cpu;
  const reference references[] = {{.basis = "baseline",
                                   .phrase = "that the baseline has",
                                   .expected = from_baseline(f, baseline),
                                   .least_fraction = fraction},
                                  {.basis = "peers",
                                   .phrase = "that its peers in this job reach",
                                   .expected = on_gpu ? from_peers(f, all) : NAN,
                                   .least_fraction = fraction},
                                  {.basis = "peak",
                                   .phrase = "that the card gives as its peak",
                                   .expected = on_gpu && f->peak > 0 ? f->peak : NAN,
                                   .least_fraction = least_fraction_of_peak}};
  reference strictest = {.expected = NAN};
  for (const reference *s = references; s < references + sizeof references / sizeof *s; s++)
    if (!isnan(s->expected) &&
        (!strictest.basis ||
         s->expected * s->least_fraction > strictest.expected * strictest.least_fraction))
      strictest = *s;
  return strictest;
}

static bool falls_short(const figure *f, reference s) {
  return s.basis && !(f->value >= s.expected * s.least_fraction);
}

bool figure_is_slow(const figure *f, figure_list all, figure_list baseline) {
  return figure_has_speed(f) && falls_short(f, strictest_reference(f, all, baseline));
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
  reference s =
      figure_has_speed(f) ? strictest_reference(f, all, baseline) : (reference){.expected = NAN};
  verdict v = {.name = traits->name,
               .device = &f->device,
               .value = f->value,
               .expected = s.expected,
               .unit = traits->unit,
               .basis = s.basis,
               .is_speed = figure_has_speed(f)};
  if (f->failure)
    judge_failure(f, v, verdicts);
  else if (falls_short(f, s))
    verdict_fail(verdicts, v, FERRY_TOO_SLOW,
                 "%s%s%s reached %.5g %s in the best of %d tries: %.0f%% of the %.5g %s, where "
                 "%.0f%% is the least. %s",
                 traits->name, *f->to ? " to " : "", f->to, f->value, traits->unit, f->attempts,
                 100 * f->value / s.expected, s.expected, s.phrase, 100 * s.least_fraction,
                 f->device.kind == FERRY_GPU
                     ? traits->cause
                     : "Other work may be using the CPU, or the ranks have fewer cores than the "
                       "baseline's had.");
  else if (f->attempts > 0)
    verdict_pass(verdicts, v);
}
