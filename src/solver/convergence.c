/* The one test of convergence. A small residual can hide a poor answer: large boundary values swell
 * the residual of zeros, and an error that is smooth, or lies where k is small, hardly shows in it.
 * So a method also states how large its error may be, and both must be small.
 *
 * All ranks hold the same numbers here, so they decide alike.
 *
 * A method takes the error to be at most the following. Jacobi: the residual over the stencil's
 * least eigenvalue. V-cycles: the same, or the first error over 16 for each cycle. The direct
 * method: its last correction, times the relative error of a solve. Conjugate gradients: the
 * last correction over the least eigenvalue of the preconditioned operator, which is estimated
 * from the iterations, or from the weakest link that an island hangs by. */
#include "state.h"

#include <inttypes.h>
#include <stdio.h>

/* At the floor. Jacobi and f32 are chosen for other things than accuracy. */
static double worst_useful_error(const ferry_poisson *s) {
  return s->options.jacobi || s->options.type == FERRY_F32 ? 0.01 : 1e-5;
}

double last_digit(const ferry_poisson *s, const assessment *a) {
  return epsilon_of(s) * a->size;
}

/* Errors are relative to the variation of u, which no added constant changes. */
bool error_is_within(const ferry_poisson *s, const assessment *a, double fraction) {
  return a->error <= fraction * a->variation + 4 * last_digit(s, a);
}

bool source_shows(const ferry_poisson *s, const assessment *a, double units) {
  return a->source_effect > units * last_digit(s, a);
}

bool hardly_varies(const ferry_poisson *s, const assessment *a) {
  return a->variation < 16 * last_digit(s, a);
}

/* The source should change u, but u varies by little more than the noise of its last digit. */
static bool is_lost_in_rounding(const ferry_poisson *s, const assessment *a) {
  return source_shows(s, a, 0.5) && hardly_varies(s, a);
}

static double relative_residual(const ferry_poisson *s, const assessment *a) {
  return a->residual == 0 ? 0 : a->residual / s->result.reference;
}

bool is_accurate(const ferry_poisson *s, const assessment *a) {
  return relative_residual(s, a) <= s->tolerance && error_is_within(s, a, error_tolerance(s)) &&
         !is_lost_in_rounding(s, a);
}

static ferry_poisson_ending ending_of(const ferry_poisson *s, const assessment *a) {
  bool at_limit = s->result.iterations >= s->limit;
  if (!isfinite(s->result.residual) || !isfinite(s->result.reference))
    return FERRY_POISSON_OVERFLOWED;
  if (s->problem.exactly || (a->is_between_checks && !at_limit))
    return at_limit ? FERRY_POISSON_AT_LIMIT : FERRY_POISSON_GOING_ON;
  if (is_accurate(s, a) && (!a->wants_more || at_limit || a->stall))
    return FERRY_POISSON_AT_TOLERANCE;
  if (a->stall == FERRY_POISSON_AT_FLOOR &&
      (!error_is_within(s, a, worst_useful_error(s)) || is_lost_in_rounding(s, a)))
    return FERRY_POISSON_SPOILT;
  return !a->stall && at_limit ? FERRY_POISSON_AT_LIMIT : a->stall;
}

static bool floor_will_do(const ferry_poisson *s) {
  return s->result.ending == FERRY_POISSON_AT_FLOOR &&
         (!s->problem.tolerance || s->result.residual <= s->tolerance);
}

/* Jacobi loses a source whose every step rounds away, though u could hold their sum. */
static ferry_poisson_reason reason_of(const ferry_poisson *s, const assessment *a) {
  if (s->result.ending != FERRY_POISSON_SPOILT)
    return s->result.ending == FERRY_POISSON_STALLED ? FERRY_POISSON_HIGH_CONTRAST
                                                     : FERRY_POISSON_NO_REASON;
  if (is_lost_in_rounding(s, a) && !(s->options.jacobi && source_shows(s, a, 24)))
    return FERRY_POISSON_WEAK_SOURCE;
  return s->options.jacobi ? FERRY_POISSON_SMALL_SWEEPS : FERRY_POISSON_HIGH_CONTRAST;
}

/* As a root mean square, in the units of u. */
static double typical_error(const ferry_poisson *s, const assessment *a) {
  return a->error / s->data.scale / sqrt(s->facts.unknowns);
}

#define REMARK(s, ...) snprintf((s)->result.remark, sizeof(s)->result.remark, __VA_ARGS__)

static void explain_floor(ferry_poisson *s, const assessment *a) {
  double residual = s->result.residual;
  if (!floor_will_do(s))
    REMARK(s, "not converged: rounding stops the residual at %.3g, above the tolerance of %g.",
           residual, s->tolerance);
  else if (s->options.jacobi || !error_is_within(s, a, error_tolerance(s)))
    REMARK(s,
           "the residual stopped at %.3g, the rounding limit. A typical value may be "
           "wrong by %.2g.",
           residual, typical_error(s, a));
  else
    REMARK(s, "the residual stopped at %.3g, the rounding limit.", residual);
}

static void explain_spoilt(ferry_poisson *s, const assessment *a) {
  if (is_lost_in_rounding(s, a))
    REMARK(s,
           "not converged: beside edge values near %g, the source's effect is lost in rounding.%s",
           s->data.edge_mean,
           s->result.reason == FERRY_POISSON_SMALL_SWEEPS ? " It may show with multigrid." : "");
  else
    REMARK(s, "not converged: rounding stops %s while a typical value may be wrong by %.2g.",
           s->options.jacobi ? "Jacobi" : "the solve", typical_error(s, a));
}

static void explain_limit(ferry_poisson *s, const assessment *a) {
  const ferry_poisson_result *result = &s->result;
  bool is_small = result->residual <= s->tolerance;
  REMARK(s, "not converged: after %" PRId64 " %s the residual is %.3g, %s %.3g.",
         result->iterations, a->steps, result->residual,
         is_small ? "but a typical value may still be wrong by" : "above the tolerance of",
         is_small ? typical_error(s, a) : s->tolerance);
}

static void explain(ferry_poisson *s, const assessment *a) {
  ferry_poisson_ending ending = s->result.ending;
  if (ending == FERRY_POISSON_AT_FLOOR)
    explain_floor(s, a);
  else if (ending == FERRY_POISSON_SPOILT)
    explain_spoilt(s, a);
  else if (ending == FERRY_POISSON_AT_LIMIT && !s->problem.exactly)
    explain_limit(s, a);
  else if (ending == FERRY_POISSON_OSCILLATING)
    REMARK(s,
           "not converged: with no Dirichlet side, Jacobi never damps the checkerboard pattern, "
           "and the residual stays at %.3g.",
           s->result.residual);
  else if (ending == FERRY_POISSON_STALLED)
    REMARK(s,
           "not converged: the error has stopped falling, at a residual of %.3g. The coefficients "
           "may span too many decades: fix a conductor's points, and give an insulator a k of 0.",
           s->result.residual);
}

void judge(ferry_poisson *s, const assessment *a) {
  ferry_poisson_result *result = &s->result;
  result->residual = relative_residual(s, a);
  result->ending = ending_of(s, a);
  result->reason = reason_of(s, a);
  result->converged = is_accurate(s, a) || floor_will_do(s);
  explain(s, a);
}

bool residual_has_grown(const assessment *a, double first_residual) {
  return a->residual > fmax(4 * first_residual, a->rounding);
}

void fail_as_diverged(const ferry_poisson *s, double first_residual, const char *remedy,
                      ferry_error *error) {
  ferry_error_set(error, FERRY_WRONG_RESULT,
                  "the residual grew from %.3g to %.3g, which the method does not allow. Nothing "
                  "was written. Try %sanother device.",
                  first_residual / s->result.reference, s->result.residual, remedy);
}

void agree_to_go_on(ferry_poisson *s, ferry_error *error) {
  ferry_queue_wait(s->queue, error);
  if (!ferry_job_agree(s->job, error))
    s->result.ending = FERRY_POISSON_FAILED;
}
