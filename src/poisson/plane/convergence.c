/* A small residual beside that of a zero guess can hide a poor answer: large edge values swell the
 * one, and a smooth error hardly shows in the other. So a solve must also be accurate, by a bound
 * on its error, and it goes on while it can until it is thorough. */
#include "state.h"

#include <inttypes.h>
#include <stdio.h>

enum { SWEEPS_PER_CHECK = 200, JACOBI_PATIENCE = 3 };

/* On a large grid, rounding hides the residual before the smooth part of the error is gone. */
enum { CYCLES_BEFORE_FLOOR = 6 };
static const double error_before_floor = 1e-6;

static const double worst_useful_error = 0.01;
static const double least_gain_of_a_cycle = 16; /* they are seen to gain 25 to 45 */

static bool is_jacobi(const plane_solver *p) {
  return p->solver->options.jacobi;
}

static int64_t iterations_per_check(const plane_solver *p) {
  return is_jacobi(p) ? SWEEPS_PER_CHECK : 1;
}

int64_t convergence_next_check(const plane_solver *p) {
  int64_t done = p->solver->result.iterations, limit = p->solver->limit;
  int64_t to_go = iterations_per_check(p) - done % iterations_per_check(p);
  return to_go < limit - done ? done + to_go : limit;
}

/* A unit in the last digit of u, as a norm. */
static double last_digit(const plane_solver *p) {
  return epsilon_of(p->solver) * p->convergence.now.size;
}

/* The stencil's weights add up to 8, and a sweep's own rounding to a few units more. */
double convergence_rounding(const plane_solver *p) {
  return 32 * last_digit(p);
}

/* Of the error's norm, apart from the last digits of u. */
static double error_bound(const plane_solver *p) {
  const convergence *c = &p->convergence;
  const ferry_poisson_result *result = &p->solver->result;
  double bound = c->now.residual / p->least_eigenvalue;
  if (!is_jacobi(p))
    return fmin(bound, (c->first_variation + c->now.variation) /
                           pow(least_gain_of_a_cycle, (double)result->iterations));
  /* Once Jacobi has stalled, the error is what its roundings can keep up. */
  return result->stalls < JACOBI_PATIENCE
             ? bound
             : fmin(bound, 4 * last_digit(p) / p->least_eigenvalue + c->now.residual / 4);
}

/* Errors are relative to the variation of u, which no added constant changes. */
static bool error_is_within(const plane_solver *p, double fraction) {
  return error_bound(p) <= fraction * p->convergence.now.variation + 4 * last_digit(p);
}

/* Whether the source could change u by so many units in its last digit. */
static bool source_shows(const plane_solver *p, double units) {
  return p->convergence.source / p->least_eigenvalue > units * last_digit(p);
}

/* The source should change u, but u varies by little more than the noise of its last digit. */
static bool is_lost_in_rounding(const plane_solver *p) {
  return source_shows(p, 0.5) && p->convergence.now.variation < 16 * last_digit(p);
}

static bool is_useful(const plane_solver *p) {
  return error_is_within(p, worst_useful_error) && !is_lost_in_rounding(p);
}

static bool is_accurate(const plane_solver *p) {
  const ferry_poisson *s = p->solver;
  return s->result.residual <= s->tolerance && error_is_within(p, error_tolerance(s)) &&
         !is_lost_in_rounding(p);
}

/* As far as it would have gone without a constant in the edges, and with the source's effect
 * resolved, however weak, if u can hold it at all. */
static bool is_thorough(const plane_solver *p) {
  const convergence *c = &p->convergence;
  return c->now.residual <= 2 * p->solver->tolerance * c->residual_at_edge_mean &&
         (!source_shows(p, 0.5) || c->now.residual <= error_tolerance(p->solver) * c->source);
}

/* In exact arithmetic, every sweep lowers the residual, and every cycle far more than halves it. */
static void record(plane_solver *p) {
  ferry_poisson_result *result = &p->solver->result;
  double now = p->convergence.now.weighted_residual;
  result->stalls = now < (is_jacobi(p) ? result->best : result->best / 2) ? 0 : result->stalls + 1;
  result->best = fmin(result->best, now);
  p->convergence.recorded = result->iterations;
}

bool convergence_is_far_off(plane_solver *p, double residual) {
  const ferry_poisson *s = p->solver;
  ferry_poisson_result *result = &p->solver->result;
  if (!(residual > s->tolerance * result->reference && residual < result->best / 4) ||
      result->iterations >= s->limit)
    return false;
  result->residual = residual / result->reference;
  result->converged = false;
  result->best = residual;
  result->stalls = 0;
  return true;
}

static ferry_poisson_ending judge_stall(const plane_solver *p) {
  const ferry_poisson_result *result = &p->solver->result;
  bool explained = p->convergence.now.residual <= convergence_rounding(p);
  bool has_stalled = is_jacobi(p) ? result->stalls >= JACOBI_PATIENCE
                                  : result->stalls > 0 && explained &&
                                        result->iterations >= CYCLES_BEFORE_FLOOR &&
                                        error_is_within(p, error_before_floor);
  return !has_stalled                        ? FERRY_POISSON_GOING_ON
         : p->has_checkerboard && !explained ? FERRY_POISSON_OSCILLATING
         : is_useful(p)                      ? FERRY_POISSON_AT_FLOOR
                                             : FERRY_POISSON_SPOILT;
}

/* As a root mean square, in the units of u. */
static double typical_error(const plane_solver *p) {
  return error_bound(p) / p->solver->data.scale / sqrt(p->solver->facts.unknowns);
}

static void explain(const plane_solver *p) {
  ferry_poisson *s = p->solver;
  ferry_poisson_result *result = &s->result;
  char *remark = result->remark;
  size_t room = sizeof result->remark;
  bool is_spoilt = result->ending == FERRY_POISSON_SPOILT;
  /* Jacobi loses a source whose every step rounds away, though u could hold their sum. */
  if (is_spoilt && is_lost_in_rounding(p))
    snprintf(
        remark, room,
        "not converged: beside edge values near %g, the source's effect is lost in rounding.%s",
        s->data.edge_mean,
        is_jacobi(p) && source_shows(p, 24) ? " It may show with multigrid." : "");
  else if (is_spoilt)
    snprintf(remark, room,
             "not converged: rounding stops Jacobi while a typical value may be wrong by %.2g.",
             typical_error(p));
  else if (result->ending == FERRY_POISSON_OSCILLATING)
    snprintf(remark, room,
             "not converged: with no Dirichlet side, Jacobi never damps the checkerboard pattern, "
             "and the residual stays at %.3g.",
             result->residual);
  else
    write_remark(s, is_jacobi(p) ? "sweeps" : "cycles", typical_error(p));
}

void convergence_check(plane_solver *p, norms now) {
  const ferry_poisson *s = p->solver;
  ferry_poisson_result *result = &p->solver->result;
  bool scheduled = result->iterations % iterations_per_check(p) == 0;
  bool at_limit = result->iterations >= s->limit;
  p->convergence.now = now;
  p->convergence.checked = result->iterations;
  result->residual = now.residual == 0 ? 0 : now.residual / result->reference;
  if (scheduled && result->iterations > p->convergence.recorded)
    record(p);

  if (!isfinite(result->residual) || !isfinite(result->reference)) {
    result->ending = FERRY_POISSON_OVERFLOWED;
  } else if (!s->problem.exactly && (scheduled || at_limit)) {
    result->ending = judge_stall(p);
    if (is_accurate(p) && (is_thorough(p) || at_limit || result->ending))
      result->ending = FERRY_POISSON_AT_TOLERANCE;
  }
  if (!result->ending && at_limit)
    result->ending = FERRY_POISSON_AT_LIMIT;
  result->converged = is_accurate(p) || floor_will_do(s);
  explain(p);
}
