/* A small residual beside that of a zero guess can hide a poor answer: large edge values swell the
 * one, and a smooth error hardly shows in the other. So a solve must also be accurate, by a bound
 * on its error, and it goes on while it can until it is thorough. */
#include "poisson.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_SWEEPS = 1000000, SWEEPS_PER_CHECK = 200, JACOBI_PATIENCE = 3, MOST_CYCLES = 50 };

/* On a large grid, rounding hides the residual before the smooth part of the error is gone. */
enum { CYCLES_BEFORE_FLOOR = 6 };
static const double error_before_floor = 1e-6;

static const double default_tolerance = 1e-8;
static const double worst_useful_error = 0.01;
static const double least_gain_of_a_cycle = 16; /* they are seen to gain 25 to 45 */

convergence convergence_create(const settings *s, const poisson_facts *facts) {
  return (convergence){.settings = s,
                       .facts = facts,
                       .tolerance = s->tolerance ? s->tolerance : default_tolerance,
                       .limit = s->iterations_given ? s->iterations
                                : is_jacobi(s)      ? MOST_SWEEPS
                                                    : MOST_CYCLES,
                       .iterations_per_check = is_jacobi(s) ? SWEEPS_PER_CHECK : 1,
                       .so_far.best = INFINITY,
                       .recorded = -1};
}

int64_t convergence_next_check(const convergence *c) {
  int64_t done = c->so_far.iterations;
  int64_t to_go = c->iterations_per_check - done % c->iterations_per_check;
  return to_go < c->limit - done ? done + to_go : c->limit;
}

/* The stencil's weights add up to 8, and a sweep's own rounding to a few units more. */
double convergence_rounding(const convergence *c) {
  return 32 * c->facts->epsilon * c->now.size;
}

/* Of the error's norm, apart from the last digits of u. */
static double error_bound(const convergence *c) {
  double eigenvalue = c->facts->least_eigenvalue, bound = c->now.residual / eigenvalue;
  if (!is_jacobi(c->settings))
    return fmin(bound, (c->first_variation + c->now.variation) /
                           pow(least_gain_of_a_cycle, (double)c->so_far.iterations));
  /* Once Jacobi has stalled, the error is what its roundings can keep up. */
  return c->so_far.stalls < JACOBI_PATIENCE
             ? bound
             : fmin(bound, 4 * c->facts->epsilon * c->now.size / eigenvalue + c->now.residual / 4);
}

/* Errors are relative to the variation of u, which no added constant changes. */
static bool error_is_within(const convergence *c, double fraction) {
  return error_bound(c) <= fraction * c->now.variation + 4 * c->facts->epsilon * c->now.size;
}

/* Wide enough that on most problems the residual decides alone. */
static double error_tolerance(const convergence *c) {
  return fmin(1000 * c->tolerance, sqrt(c->tolerance));
}

static bool source_shows(const convergence *c) {
  return c->source / c->facts->least_eigenvalue > c->facts->epsilon / 2 * c->now.size;
}

/* The source should change u, but u varies by little more than the noise of its last digit. */
static bool is_lost_in_rounding(const convergence *c) {
  return source_shows(c) && c->now.variation < 16 * c->facts->epsilon * c->now.size;
}

static bool is_useful(const convergence *c) {
  return error_is_within(c, worst_useful_error) && !is_lost_in_rounding(c);
}

static bool is_accurate(const convergence *c) {
  return c->residual <= c->tolerance && error_is_within(c, error_tolerance(c)) &&
         !is_lost_in_rounding(c);
}

/* As far as it would have gone without a constant in the edges, and with the source's effect
 * resolved, however weak, if u can hold it at all. */
static bool is_thorough(const convergence *c) {
  return c->now.residual <= 2 * c->tolerance * c->residual_at_edge_mean &&
         (!source_shows(c) || c->now.residual <= error_tolerance(c) * c->source);
}

/* In exact arithmetic, every sweep lowers the residual, and every cycle far more than halves it. */
static void record(convergence *c) {
  history *h = &c->so_far;
  double to_beat = is_jacobi(c->settings) ? h->best : h->best / 2;
  h->stalls = c->now.weighted_residual < to_beat ? 0 : h->stalls + 1;
  h->best = fmin(h->best, c->now.weighted_residual);
  c->recorded = h->iterations;
}

static ending judge_stall(const convergence *c) {
  const history *h = &c->so_far;
  bool explained = c->now.residual <= convergence_rounding(c);
  if (!is_jacobi(c->settings))
    return h->stalls > 0 && explained && h->iterations >= CYCLES_BEFORE_FLOOR &&
                   error_is_within(c, error_before_floor)
               ? AT_FLOOR
               : GOING_ON;
  if (h->stalls < JACOBI_PATIENCE)
    return GOING_ON;
  return c->facts->has_checkerboard && !explained ? OSCILLATING : AT_FLOOR;
}

void convergence_check(convergence *c, poisson_norms now) {
  const history *h = &c->so_far;
  bool scheduled = h->iterations % c->iterations_per_check == 0;
  bool at_limit = h->iterations >= c->limit;
  c->now = now;
  c->residual = now.residual == 0 ? 0 : now.residual / h->reference;
  if (scheduled && h->iterations > c->recorded)
    record(c);

  if (!isfinite(c->residual) || !isfinite(h->reference)) {
    c->ending = OVERFLOWED;
  } else if (!is_exact_count(c->settings) && (scheduled || at_limit)) {
    c->ending = judge_stall(c);
    if (is_accurate(c) && (is_thorough(c) || at_limit || c->ending != GOING_ON))
      c->ending = MET_TOLERANCE;
  }
  if (c->ending == GOING_ON && at_limit)
    c->ending = AT_LIMIT;
}

bool convergence_reached(const convergence *c) {
  bool tolerance_yields = !c->settings->tolerance || c->residual <= c->tolerance;
  return is_accurate(c) || (c->ending == AT_FLOOR && tolerance_yields && is_useful(c));
}

bool convergence_fell_short(const convergence *c) {
  return c->ending == AT_FLOOR   ? !convergence_reached(c)
         : c->ending == AT_LIMIT ? !is_exact_count(c->settings)
                                 : c->ending != MET_TOLERANCE;
}

bool convergence_is_spoilt(const convergence *c) {
  return c->ending == AT_FLOOR && !convergence_reached(c) && !is_useful(c);
}

double convergence_fraction(const convergence *c) {
  double of_limit = (double)c->so_far.iterations / (double)c->limit;
  return is_exact_count(c->settings) ? of_limit
                                     : fmax(of_limit, log(c->residual) / log(c->tolerance));
}

/* As a root mean square, in the units of u. */
static double typical_error(const convergence *c) {
  return error_bound(c) / c->facts->scale / sqrt(c->facts->unknowns);
}

/* Jacobi loses a source whose every step rounds away, though u could hold their sum. */
static bool multigrid_may_resolve_source(const convergence *c) {
  return is_jacobi(c->settings) &&
         c->source / c->facts->least_eigenvalue > 24 * c->facts->epsilon * c->now.size;
}

static void conclude_at_floor(const convergence *c, const ferry_job *job, ferry_error *error) {
  bool single = c->settings->solver.type == FERRY_F32;
  const char *remedy = single ? " --precision f64 goes further." : "";
  if (convergence_reached(c) && is_jacobi(c->settings))
    ferry_job_notice(job,
                     "the residual stopped at %.3g, the floor that rounding sets. A typical value "
                     "may be wrong by %.2g.%s",
                     c->residual, typical_error(c), remedy);
  else if (convergence_reached(c))
    ferry_job_notice(job, "the residual stopped at %.3g, the floor that rounding sets.%s",
                     c->residual, remedy);
  else if (is_lost_in_rounding(c))
    ferry_error_set(error, FERRY_STOPPED,
                    "not converged: beside edge values near %g, the source's effect is lost in "
                    "rounding. Subtract that constant from --initial%s.%s",
                    c->facts->edge_mean,
                    multigrid_may_resolve_source(c) ? ", or try --method multigrid" : "", remedy);
  else if (!is_useful(c))
    ferry_error_set(error, FERRY_STOPPED,
                    "not converged: rounding stops Jacobi while a typical value may be wrong by "
                    "%.2g. Use --method multigrid%s, or subtract a large constant from --initial.",
                    typical_error(c), single ? " or --precision f64" : "");
  else
    ferry_error_set(
        error, FERRY_STOPPED,
        "not converged: rounding stops the residual at %.3g, above the tolerance of %g.%s",
        c->residual, c->tolerance, remedy);
}

static void conclude_at_limit(const convergence *c, ferry_error *error) {
  bool jacobi = is_jacobi(c->settings), small = c->residual <= c->tolerance;
  ferry_error_set(error, FERRY_STOPPED,
                  "not converged: after %" PRId64 " %s the residual is %.3g, %s %.3g. Allow more "
                  "with --iterations and --tolerance together%s.",
                  c->so_far.iterations, jacobi ? "sweeps" : "cycles", c->residual,
                  small ? "but a typical value may still be wrong by" : "above the tolerance of",
                  small ? typical_error(c) : c->tolerance,
                  jacobi ? ", or use --method multigrid" : "");
}

void convergence_conclude(const convergence *c, const ferry_job *job, ferry_error *error) {
  if (c->ending == AT_FLOOR)
    conclude_at_floor(c, job, error);
  else if (c->ending == OSCILLATING)
    ferry_error_set(error, FERRY_STOPPED,
                    "not converged: with no Dirichlet side, Jacobi never damps the checkerboard "
                    "pattern, and the residual stays at %.3g. Use --method multigrid.",
                    c->residual);
  else if (c->ending == AT_LIMIT && !is_exact_count(c->settings))
    conclude_at_limit(c, error);
}
