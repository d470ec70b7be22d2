#include "stationary.h"

#include <stdio.h>

/* An initial guess with so many times a constant's residual would only cost cycles. */
static const double hopeless_guess = 1e5, poor_constant = 4;

static void write_notice(ferry_poisson *s, const char *start, double constant, const char *end) {
  const char *name = s->problem.initial.name ? s->problem.initial.name : "`initial`";
  char value[32] = "";
  if (!isnan(constant))
    snprintf(value, sizeof value, "%g", constant);
  snprintf(s->guess_notice, sizeof s->guess_notice,
           s->data.guess_is_uniform || !s->problem.initial.kind
               ? "%s%s%s"
               : "%s%s%s Values inside %s are only an initial guess: just its edges are fixed.",
           start, value, end, name);
}

void note_poor_guess(ferry_poisson *s, double residual) {
  const char *name = s->problem.initial.name ? s->problem.initial.name : "`initial`";
  if (s->problem.initial.kind && !s->data.guess_is_uniform &&
      (residual > 0.999 * s->result.reference || s->result.reference == 0))
    snprintf(s->guess_notice, sizeof s->guess_notice,
             "note: the initial guess fits no better than zeros. Values inside %s are only an "
             "initial guess, except at fixed points.",
             name);
}

bool survey_guess(ferry_poisson *s, stationary *it, double residual) {
  rivals others = {.residual_of_zeros = residual, .residual_at_edge_mean = residual};
  if (!s->data.u_is_zero)
    others = measure_rivals(s);
  double zeros = others.residual_of_zeros;
  it->source = others.source;
  it->residual_at_edge_mean = others.residual_at_edge_mean;
  s->result.reference = zeros == 0 && s->problem.exactly ? residual : zeros;
  double mean = zeros == 0 ? 0 : s->data.edge_mean;
  double constant = zeros == 0 ? 0 : others.residual_at_edge_mean;

  bool uniform = s->data.guess_is_uniform, solves = constant == 0;
  bool hopeless = residual > (uniform ? poor_constant : hopeless_guess) * constant;
  bool replaced = !s->problem.exactly && (solves || (hopeless && !it->rules->keeps_bits));
  if (replaced && solves)
    write_notice(s, "with this source and these edge values, the solution is ", mean,
                 " everywhere inside.");
  else if (replaced && !uniform && s->problem.initial.kind)
    write_notice(s, "the initial guess is far worse than ", mean, ", which is used in its place.");
  else if (!uniform && s->problem.initial.kind && residual > constant)
    write_notice(s, "note: the initial guess fits worse than a constant", NAN, ".");
  if (replaced)
    set_unknowns(s, s->fine.u, mean);
  return replaced;
}
