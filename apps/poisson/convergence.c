#include "convergence.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_SWEEPS = 1000000, SWEEPS_PER_CHECK = 200, JACOBI_PATIENCE = 3, MOST_CYCLES = 50 };

/* On a large grid, rounding hides the residual before the smooth part of the error is gone. */
enum { CYCLES_BEFORE_FLOOR = 6 };

static const double default_tolerance = 1e-8;
static const double worst_useful_floor = 0.1; /* Jacobi's error is about its relative residual */

static bool has_checkerboard(const axis *a) {
  return axis_is_floating(a) && (a->low == NEUMANN || a->points % 2 == 0);
}

convergence convergence_create(const problem *p) {
  const settings *s = p->settings;
  bool jacobi = s->method == JACOBI;
  return (convergence){s,
                       .tolerance = s->tolerance ? s->tolerance : default_tolerance,
                       .limit = s->iterations_given ? s->iterations
                                : jacobi            ? MOST_SWEEPS
                                                    : MOST_CYCLES,
                       .iterations_per_check = jacobi ? SWEEPS_PER_CHECK : 1,
                       .exact_count = s->iterations_given && !s->tolerance,
                       .may_oscillate =
                           jacobi && has_checkerboard(&p->x) && has_checkerboard(&p->y),
                       .so_far.best = INFINITY,
                       .recorded = -1};
}

int64_t convergence_next_check(const convergence *c) {
  int64_t done = c->so_far.iterations;
  return done + lesser(c->iterations_per_check - done % c->iterations_per_check, c->limit - done);
}

/* In exact arithmetic, every sweep lowers the residual, and every cycle far more than halves it. */
static void record(convergence *c, double weighted_residual) {
  history *h = &c->so_far;
  double to_beat = c->settings->method == JACOBI ? h->best : h->best / 2;
  h->stalls = weighted_residual < to_beat ? 0 : h->stalls + 1;
  h->best = fmin(h->best, weighted_residual);
  c->recorded = h->iterations;
}

static ending judge_stall(const convergence *c) {
  const history *h = &c->so_far;
  bool explained = c->residual <= c->rounding;
  if (c->settings->method == MULTIGRID)
    return h->stalls > 0 && explained && h->iterations >= CYCLES_BEFORE_FLOOR ? AT_FLOOR : GOING_ON;
  if (h->stalls < JACOBI_PATIENCE)
    return GOING_ON;
  return c->may_oscillate && !explained ? OSCILLATING : AT_FLOOR;
}

void convergence_check(convergence *c, norms now) {
  const history *h = &c->so_far;
  bool scheduled = h->iterations % c->iterations_per_check == 0,
       at_limit = h->iterations >= c->limit;
  c->residual = now.residual == 0 ? 0 : now.residual / h->reference;
  c->rounding = now.rounding / h->reference;
  if (scheduled && h->iterations > c->recorded)
    record(c, now.weighted_residual);

  if (!isfinite(c->residual) || !isfinite(h->reference))
    c->ending = OVERFLOWED;
  else if (!c->exact_count && (scheduled || at_limit))
    c->ending = c->residual <= c->tolerance ? MET_TOLERANCE : judge_stall(c);
  if (c->ending == GOING_ON && at_limit)
    c->ending = AT_LIMIT;
}

bool convergence_reached(const convergence *c) {
  bool useful = c->settings->method == MULTIGRID || c->residual <= worst_useful_floor;
  return c->residual <= c->tolerance ||
         (c->ending == AT_FLOOR && !c->settings->tolerance && useful);
}

double convergence_fraction(const convergence *c) {
  double of_limit = (double)c->so_far.iterations / (double)c->limit;
  return c->exact_count ? of_limit : fmax(of_limit, log(c->residual) / log(c->tolerance));
}

void convergence_conclude(const convergence *c, const ferry_job *job, ferry_error *error) {
  bool jacobi = c->settings->method == JACOBI;
  const char *remedy = c->settings->precision == F32 ? " --precision f64 goes further." : "";
  if (c->ending == AT_FLOOR && convergence_reached(c))
    ferry_job_notice(job, "the residual stopped at %.3g, the floor that rounding sets.%s",
                     c->residual, remedy);
  else if (c->ending == AT_FLOOR)
    ferry_error_set(
        error, FERRY_STOPPED,
        "not converged: rounding stops the residual at %.3g, above the tolerance of %g.%s",
        c->residual, c->tolerance, remedy);
  else if (c->ending == OSCILLATING)
    ferry_error_set(error, FERRY_STOPPED,
                    "not converged: with no Dirichlet side, Jacobi never damps the checkerboard "
                    "pattern, and the residual stays at %.3g. Use --method multigrid.",
                    c->residual);
  else if (c->ending == AT_LIMIT && !c->exact_count)
    ferry_error_set(error, FERRY_STOPPED,
                    "not converged: after %" PRId64 " %s the residual is %.3g, above the tolerance "
                    "of %g. Allow more with --iterations and --tolerance together%s.",
                    c->so_far.iterations, jacobi ? "sweeps" : "cycles", c->residual, c->tolerance,
                    jacobi ? ", or use --method multigrid" : "");
}
