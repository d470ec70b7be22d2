#include "state.h"

#include <stdio.h>

/* A first guess with so many times a constant's residual would only cost cycles. */
static const double hopeless_guess = 1e5, poor_constant = 4;

static void write_notice(ferry_poisson *s, const char *start, double constant, const char *end) {
  const char *name = s->problem.initial.name ? s->problem.initial.name : "`initial`";
  char value[32] = "";
  if (!isnan(constant))
    snprintf(value, sizeof value, "%g", constant);
  snprintf(s->guess_notice, sizeof s->guess_notice,
           s->data.guess_is_uniform || !s->problem.initial.kind
               ? "%s%s%s"
               : "%s%s%s Values inside %s are only a first guess: just its edges are held fixed.",
           start, value, end, name);
}

norms survey_guess(plane_solver *p, ferry_error *error) {
  ferry_poisson *s = p->solver;
  plane_progress *c = &p->progress;
  double mean = s->data.edge_mean;
  if (!s->data.u_is_zero)
    centre(s);
  norms guess = plane_measure(p, AS_IT_IS, error), zero = guess, constant = guess;
  if (!s->data.u_is_zero) {
    constant = zero = plane_measure(p, UNKNOWNS_ZERO, error);
    c->source = plane_measure(p, ALL_ZERO, error).residual;
  }
  if (mean != 0)
    constant = plane_measure(p, UNKNOWNS_AT_EDGE_MEAN, error);
  s->result.reference = zero.residual == 0 && s->problem.exactly ? guess.residual : zero.residual;
  c->residual_at_edge_mean = constant.residual;
  if (zero.residual == 0) {
    constant = zero;
    mean = 0;
  }

  bool uniform = s->data.guess_is_uniform, solves = constant.residual == 0;
  bool hopeless = guess.residual > (uniform ? poor_constant : hopeless_guess) * constant.residual;
  bool replaced = !s->problem.exactly && (solves || (hopeless && !s->options.jacobi));
  if (replaced && solves)
    write_notice(s, "with this source and these edge values, the solution is ", mean,
                 " everywhere inside.");
  else if (replaced && !uniform && s->problem.initial.kind)
    write_notice(s, "the first guess is far worse than ", mean, ", which is used in its place.");
  else if (!uniform && s->problem.initial.kind && guess.residual > constant.residual)
    write_notice(s, "note: the first guess fits worse than a constant", NAN, ".");

  const level *l = &p->fine;
  rect unknowns = rect_intersection(l->share, l->unknowns);
  if (replaced && !rect_is_empty(unknowns))
    p->engine.kernels->set(p->engine.device, l->u, l->pitch, unknowns, mean);
  return replaced ? constant : guess;
}
