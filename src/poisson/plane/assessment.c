/* What the plane's methods tell the test of convergence. They know the stencil's least eigenvalue,
 * and so a bound on their error. */
#include "state.h"

enum { SWEEPS_PER_CHECK = 200, JACOBI_PATIENCE = 3 };

/* On a large grid, rounding hides the residual before the smooth part of the error is gone. */
enum { CYCLES_BEFORE_FLOOR = 6 };
static const double error_before_floor = 1e-6;

static const double least_gain_of_a_cycle = 16; /* they are seen to gain 25 to 45 */

static bool is_jacobi(const plane_solver *p) {
  return p->solver->options.jacobi;
}

static int64_t iterations_per_check(const plane_solver *p) {
  return is_jacobi(p) ? SWEEPS_PER_CHECK : 1;
}

int64_t plane_next_check(const plane_solver *p) {
  int64_t done = p->solver->result.iterations, limit = p->solver->limit;
  int64_t to_go = iterations_per_check(p) - done % iterations_per_check(p);
  return to_go < limit - done ? done + to_go : limit;
}

/* Of the error's norm, apart from the last digits of u. */
static double error_bound(const plane_solver *p, const assessment *a) {
  const ferry_poisson *s = p->solver;
  double bound = a->residual / p->least_eigenvalue;
  if (!is_jacobi(p))
    return fmin(bound, (p->progress.first_variation + a->variation) /
                           pow(least_gain_of_a_cycle, (double)s->result.iterations));
  /* Once Jacobi has stalled, the error is what its roundings can keep up. */
  return s->result.stalls < JACOBI_PATIENCE
             ? bound
             : fmin(bound, 4 * last_digit(s, a) / p->least_eigenvalue + a->residual / 4);
}

/* As far as it would have gone without a constant in the edges, and with the source's effect
 * resolved, however weak, if u can hold it at all. */
static bool is_thorough(const plane_solver *p, const assessment *a) {
  const ferry_poisson *s = p->solver;
  return a->residual <= 2 * s->tolerance * p->progress.residual_at_edge_mean &&
         (!source_shows(s, a, 0.5) || a->residual <= error_tolerance(s) * p->progress.source);
}

static ferry_poisson_ending stall_of(const plane_solver *p, const assessment *a) {
  const ferry_poisson_result *result = &p->solver->result;
  bool explained = a->residual <= a->rounding;
  bool has_stalled = is_jacobi(p) ? result->stalls >= JACOBI_PATIENCE
                                  : result->stalls > 0 && explained &&
                                        result->iterations >= CYCLES_BEFORE_FLOOR &&
                                        error_is_within(p->solver, a, error_before_floor);
  return !has_stalled                        ? FERRY_POISSON_GOING_ON
         : p->has_checkerboard && !explained ? FERRY_POISSON_OSCILLATING
                                             : FERRY_POISSON_AT_FLOOR;
}

/* In exact arithmetic, every sweep lowers the residual, and every cycle far more than halves it. */
static void record(plane_solver *p, double residual) {
  ferry_poisson_result *result = &p->solver->result;
  bool gains = residual < (is_jacobi(p) ? result->best : result->best / 2);
  result->stalls = gains ? 0 : result->stalls + 1;
  result->best = fmin(result->best, residual);
  p->progress.recorded = result->iterations;
}

bool plane_is_far_off(plane_solver *p, double residual) {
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

void plane_check(plane_solver *p, norms now) {
  ferry_poisson *s = p->solver;
  assessment *a = &p->progress.now;
  *a = (assessment){.residual = now.residual,
                    .variation = now.variation,
                    .size = now.size,
                    .source_effect = p->progress.source / p->least_eigenvalue,
                    .is_between_checks = s->result.iterations % iterations_per_check(p) != 0,
                    .steps = is_jacobi(p) ? "sweeps" : "cycles"};
  p->progress.checked = s->result.iterations;
  if (!a->is_between_checks && s->result.iterations > p->progress.recorded)
    record(p, now.weighted_residual);
  /* The stencil's weights add up to 8, and a sweep's own rounding to a few units more. */
  a->rounding = 32 * last_digit(s, a);
  a->error = error_bound(p, a);
  a->wants_more = !is_thorough(p, a);
  a->stall = stall_of(p, a);
  judge(s, a);
}
