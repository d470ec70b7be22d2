#include "convergence.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_SWEEPS = 1000000, PATIENCE = 3 };
static const double default_tolerance = 1e-8;
static const double worst_useful_floor = 0.1; /* Jacobi's error is about its relative residual */

convergence convergence_create(const settings *s) {
  return (convergence){.tolerance = s->tolerance ? s->tolerance : default_tolerance,
                       .limit = s->iterations_given ? s->iterations : MOST_SWEEPS,
                       .exact_count = s->iterations_given && !s->tolerance,
                       .tolerance_given = s->tolerance != 0,
                       .best = INFINITY};
}

/* In exact arithmetic every sweep lowers the residual, so only rounding can stall it. */
void convergence_check(convergence *c, double norm) {
  c->residual = norm == 0 ? 0 : norm / c->reference;
  c->stalls = c->residual < c->best ? 0 : c->stalls + 1;
  c->best = fmin(c->best, c->residual);

  if (!isfinite(c->residual) || !isfinite(c->reference))
    c->ending = OVERFLOWED;
  else if (!c->exact_count && c->residual <= c->tolerance)
    c->ending = MET_TOLERANCE;
  else if (!c->exact_count && c->stalls >= PATIENCE)
    c->ending = AT_FLOOR;
  else if (c->iterations >= c->limit)
    c->ending = AT_LIMIT;
}

bool convergence_reached(const convergence *c) {
  return c->residual <= c->tolerance ||
         (c->ending == AT_FLOOR && !c->tolerance_given && c->residual <= worst_useful_floor);
}

double convergence_fraction(const convergence *c) {
  double of_limit = (double)c->iterations / (double)c->limit;
  return c->exact_count ? of_limit : fmax(of_limit, log(c->residual) / log(c->tolerance));
}

bool convergence_conclude(const convergence *c, const ferry_job *job, const settings *s,
                          ferry_error *error) {
  const char *remedy = s->precision == F32 ? " --precision f64 goes further." : "";
  if (c->ending == AT_FLOOR && convergence_reached(c))
    ferry_job_notice(job, "the residual stopped at %.3g, the floor that rounding sets.%s",
                     c->residual, remedy);
  else if (c->ending == AT_FLOOR)
    return ferry_fail(error, FERRY_STOPPED,
                      "not converged: rounding stops the residual at %.3g, above the tolerance of "
                      "%g.%s",
                      c->residual, c->tolerance, remedy);
  else if (c->ending == AT_LIMIT && !c->exact_count)
    return ferry_fail(error, FERRY_STOPPED,
                      "not converged: after %" PRId64 " sweeps the residual is %.3g, above the "
                      "tolerance of %g. Allow more with --iterations and --tolerance together, or "
                      "pass the --output to --initial.",
                      c->iterations, c->residual, c->tolerance);
  return true;
}
