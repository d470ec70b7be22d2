/* Conjugate gradients, whose vectors are f32 while u has its own precision. Their own residual
 * drifts, so the true one replaces it whenever it has fallen far. Once the true one is only the
 * noise of u's last digit, the own one goes on alone until u no longer changes. */
#include "state.h"

#include <stdio.h>

static const double fall_between_measures = 1e-4;
static const double hopeless_guess = 1e6; /* times the residual of zeros */

/* With a source that does not balance, the residual stops falling, and later grows. */
enum { PATIENCE = 30, MOST_GROWTH = 1000, HOPELESS = 300 };

static level_fields *finest(krylov_solver *k) {
  return &k->levels[0].own;
}

static void move_u(krylov_solver *k, float length, multiple earlier) {
  ferry_poisson *s = k->solver;
  step_along(&s->site, s->fine.grid, s->fine.u, s->options.type, 1 / s->data.scale,
             (multiple){k->direction, length}, earlier);
  k->pending = 0;
}

static void measure(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  if (k->pending != 0)
    move_u(k, k->pending, (multiple){0});
  if (s->result.iterations > 0 || !s->data.u_is_zero)
    centre(s);
  k->measured = measure_residual(k, false, error);
  k->measured_at = s->result.iterations;
  k->own_when_measured = k->own;
  s->result.residual = k->measured.residual == 0 ? 0 : k->measured.residual / s->result.reference;
}

static void take_true_residual(krylov_solver *k) {
  level_fields *f = finest(k);
  float *measured = f->spare;
  f->spare = f->s;
  f->s = measured;
  k->own = k->own_when_measured = k->measured.residual;
}

static double last_digit(const krylov_solver *k) {
  return epsilon_of(k->solver) * k->measured.size;
}

/* The last correction stands for the error, which a small residual alone could hide. */
static bool is_accurate(const krylov_solver *k) {
  const ferry_poisson *s = k->solver;
  return k->measured.residual == 0 ||
         (s->result.residual <= s->tolerance &&
          k->correction <= error_tolerance(s) * k->measured.variation + last_digit(k));
}

static bool is_settled(const krylov_solver *k) {
  return k->correction <= last_digit(k) / 2;
}

static bool is_noise(const krylov_solver *k) {
  return k->measured.residual <= k->measured.rounding;
}

/* Looks once, because it is slow. */
static bool has_no_solution(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  bool looks = s->has_gaps && !k->knows_regions;
  k->knows_regions = true;
  return looks && has_unbalanced_region(s, s->tolerance * s->result.reference, error);
}

/* A u that has settled gets a fresh start from its true residual, for as long as that gains. */
static ferry_poisson_ending judge(krylov_solver *k, bool is_start) {
  ferry_poisson *s = k->solver;
  ferry_poisson_result *result = &s->result;
  bool has_settled = is_settled(k), gains = k->measured.residual < result->best / 2;
  if (has_settled) {
    result->best = fmin(result->best, k->measured.residual);
    k->product = 0;
  }
  if (is_start || has_settled || k->measured.residual > 8 * k->measured.rounding)
    take_true_residual(k);
  return !isfinite(result->residual)            ? FERRY_POISSON_OVERFLOWED
         : s->problem.exactly                   ? FERRY_POISSON_GOING_ON
         : is_accurate(k)                       ? FERRY_POISSON_AT_TOLERANCE
         : has_settled && !gains && is_noise(k) ? FERRY_POISSON_AT_FLOOR
                                                : FERRY_POISSON_GOING_ON;
}

static void conclude(krylov_solver *k, ferry_poisson_ending ending, ferry_error *error) {
  ferry_poisson *s = k->solver;
  ferry_poisson_result *result = &s->result;
  result->ending = !ending && result->iterations >= s->limit ? FERRY_POISSON_AT_LIMIT : ending;
  bool is_doubtful = k->own > MOST_GROWTH * k->least_own ||
                     result->ending == FERRY_POISSON_OVERFLOWED ||
                     result->iterations - k->improved_at > PATIENCE ||
                     (result->ending == FERRY_POISSON_AT_LIMIT && !s->problem.exactly) ||
                     (result->ending == FERRY_POISSON_AT_FLOOR && result->residual > 1);
  if (is_doubtful && result->ending != FERRY_POISSON_AT_TOLERANCE && has_no_solution(k, error))
    result->ending = FERRY_POISSON_NO_SOLUTION;
  result->converged = (k->measured_at == result->iterations && is_accurate(k)) || floor_will_do(s);
  write_remark(s, "iterations", k->correction / s->data.scale / sqrt(s->facts.unknowns));
  if (result->ending == FERRY_POISSON_AT_LIMIT && !s->problem.exactly &&
      result->iterations - k->improved_at > HOPELESS)
    snprintf(result->remark, sizeof result->remark,
             "not converged: the residual, now %.3g, has stopped falling since iteration %lld. The "
             "coefficients may span too many decades: fix a conductor's points, and give an "
             "insulator a k of 0.",
             result->residual, (long long)k->improved_at);
  if (!ferry_job_agree(s->job, error))
    result->ending = FERRY_POISSON_FAILED;
}

static void start_from_measure(krylov_solver *k, ferry_error *error) {
  k->least_own = k->measured.residual;
  k->improved_at = k->measured_at;
  k->product = 0;
  k->correction = INFINITY;
  k->knows_regions = false;
  k->solver->result.best = INFINITY;
  conclude(k, judge(k, true), error);
}

void krylov_begin(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  ferry_poisson_result *result = &s->result;
  k->pending = 0;
  measure(k, error);
  result->reference =
      s->data.u_is_zero ? k->measured.residual : measure_residual(k, true, error).residual;
  if (!(k->measured.residual <= hopeless_guess * result->reference) ||
      (result->reference == 0 && k->measured.size > 0)) {
    shift_unknowns(s, s->fine.u, NAN);
    measure(k, error);
  }
  result->residual = k->measured.residual == 0 ? 0 : k->measured.residual / result->reference;
  start_from_measure(k, error);
}

void krylov_resume(krylov_solver *k, ferry_error *error) {
  measure(k, error);
  start_from_measure(k, error);
}

/* Returns how far to go along the new direction. The last one is left in the finest x. */
static double find_direction(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  level_fields *f = finest(k);
  double product = apply_cycle(k, error), sums[2];
  add_over_ranks(s, &product, 1);
  float *last = k->direction;
  k->direction = f->x;
  f->x = last;
  if (k->product > 0)
    combine_vectors(&s->site, f->grid, k->direction,
                    (multiple){last, (float)(product / k->product)});
  exchange_halos(k, f, k->direction, error);
  apply_operator(&s->site, f->grid, ENERGY, &(operator_task){f->op, k->direction}, sums);
  add_over_ranks(s, sums, 2);
  double length = product > 0 && sums[0] > 0 ? product / sums[0] : 0;
  k->product = length > 0 ? product : 0;
  k->correction = isfinite(product) ? length * sqrt(sums[1]) : NAN;
  return length;
}

/* u takes two steps at a time, which saves a pass over it. */
static void advance(krylov_solver *k, double length) {
  ferry_poisson *s = k->solver;
  level_fields *f = finest(k);
  operator_task task = {.op = f->op, .x = k->direction, .s = f->s, .weight = (float)length};
  if (k->pending != 0)
    move_u(k, task.weight, (multiple){f->x, k->pending});
  else
    k->pending = task.weight;
  double square;
  apply_operator(&s->site, f->grid, ADVANCE, &task, &square);
  add_over_ranks(s, &square, 1);
  k->own = sqrt(square);
  s->result.iterations++;
  s->result.residual = k->own == 0 ? 0 : k->own / s->result.reference;
  if (k->own < k->least_own / 2) {
    k->least_own = k->own;
    k->improved_at = s->result.iterations;
  }
}

void krylov_step(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  const ferry_poisson_result *result = &s->result;
  bool is_first = isinf(k->correction);
  double length = find_direction(k, error);
  /* A guess that is merely good enough still gets a step: a time loop's whole change may be less
   * than the tolerance. */
  if (is_first && !s->problem.exactly && is_accurate(k) && is_noise(k)) {
    conclude(k, FERRY_POISSON_AT_TOLERANCE, error);
    return;
  }
  advance(k, length);
  bool may_end = result->residual <= s->tolerance &&
                 (k->own > k->measured.rounding / 64 ||
                  k->measured.residual <= 2 * s->tolerance * result->reference);
  bool is_due = may_end || is_settled(k) || !isfinite(k->own) || result->iterations >= s->limit ||
                k->own <= fall_between_measures * k->own_when_measured ||
                result->iterations - k->measured_at >= PATIENCE;
  if (is_due)
    measure(k, error);
  conclude(k, is_due ? judge(k, false) : FERRY_POISSON_GOING_ON, error);
}

void krylov_end(krylov_solver *k, ferry_error *error) {
  ferry_poisson_result *result = &k->solver->result;
  if (k->measured_at != result->iterations)
    measure(k, error);
  if (!result->ending)
    result->ending = FERRY_POISSON_INTERRUPTED;
}
