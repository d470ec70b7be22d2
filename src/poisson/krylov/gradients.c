/* Conjugate gradients, whose vectors are f32 while u has its own
 * precision. Their recursive residual drifts, so the true one replaces it whenever it has fallen
 * far. Once the true one is only the noise of u's last digit, the recursive one goes on alone until
 * u has settled. A new round then starts from the true one, for as long as rounds gain. */
#include "state.h"

static const double fall_between_measures = 1e-4, fall_between_centrings = 1e-2;
static const double hopeless_guess = 1e6;   /* times the residual of zeros */
static const double well_conditioned = 0.1; /* then a new r has about the slope of the old one */

enum { MOST_BETWEEN_MEASURES = 30, MOST_IDLE_ROUNDS = 3, PATIENCE = 300 };

static level_fields *finest(krylov_solver *k) {
  return &k->levels[0].own;
}

static void move_u(krylov_solver *k, float length, multiple earlier) {
  ferry_poisson *s = k->solver;
  step_along(&s->site, s->fine.grid, s->fine.u, s->options.type, 1 / s->data.scale,
             (multiple){k->direction, length}, earlier);
  k->deferred_step = 0;
}

static void measure(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  if (k->deferred_step != 0)
    move_u(k, k->deferred_step, (multiple){0});
  if (s->result.iterations > 0 || !s->data.u_is_zero)
    centre(s);
  k->measured = measure_residual(k, error);
  k->measured_at = s->result.iterations;
  k->recursive_when_measured = k->recursive_residual;
}

/* Of the cycle times the operator. The iteration shows it in time, but an island's is as small as
 * its anchor, and may hide below the tolerance. */
static double least_possible_eigenvalue(const krylov_solver *k) {
  return fmin(k->least_eigenvalue, k->solver->weakest_anchor);
}

static void take_true_residual(krylov_solver *k) {
  level_fields *f = finest(k);
  float *measured = f->spare;
  f->spare = f->s;
  f->s = measured;
  k->recursive_residual = k->recursive_when_measured = k->measured.residual;
  k->recursive_when_centred = INFINITY;
  k->unchecked_travel = 0;
  k->knows_slope = least_possible_eigenvalue(k) > well_conditioned;
}

/* The cycle returns at least that eigenvalue times the error. */
static double error_left(const krylov_solver *k) {
  return fmax(k->correction / k->least_eigenvalue, k->unexplained / least_possible_eigenvalue(k));
}

/* The part of the corrections that rounding has kept from the recursive residual. */
static double drift(const krylov_solver *k) {
  return FLT_EPSILON * k->unchecked_travel;
}

static assessment assess(const krylov_solver *k) {
  const norms *now = &k->measured;
  double from_drift = drift(k) / least_possible_eigenvalue(k);
  return (assessment){.residual = now->residual,
                      .rounding = now->rounding,
                      .error = now->residual == 0 ? 0 : error_left(k) + from_drift,
                      .variation = now->variation,
                      .size = now->size,
                      .steps = "iterations"};
}

static bool is_noise(const krylov_solver *k) {
  return k->measured.residual <= k->measured.rounding;
}

/* Further steps would change no digit of u, or would only follow rounding. */
static bool has_settled(const krylov_solver *k) {
  assessment a = assess(k);
  return error_left(k) <= last_digit(k->solver, &a) / 2 || k->correction <= drift(k) ||
         k->has_broken_down;
}

/* A round gains if it halves the residual, or moves u by more than noise but less than the last. */
static ferry_poisson_ending end_round(krylov_solver *k, const assessment *a) {
  ferry_poisson_result *result = &k->solver->result;
  bool gains = a->residual < result->best / 2 ||
               (k->travel > 4 * last_digit(k->solver, a) && k->travel < k->last_travel / 2);
  result->best = fmin(result->best, a->residual);
  result->stalls = gains ? 0 : result->stalls + 1;
  k->last_travel = k->travel;
  k->travel = k->rho = 0;
  return !gains && is_noise(k)                ? FERRY_POISSON_AT_FLOOR
         : result->stalls >= MOST_IDLE_ROUNDS ? FERRY_POISSON_STALLED
                                              : FERRY_POISSON_GOING_ON;
}

/* Plateaus are part of the method, and the harder the problem, the longer they last. A caller who
 * has set a limit is willing to wait. */
static bool has_stagnated(const krylov_solver *k) {
  const ferry_poisson *s = k->solver;
  return !s->problem.iterations &&
         s->result.iterations - k->improved_at > greater(PATIENCE, k->improved_at);
}

/* Judges what was just measured. */
static void check(krylov_solver *k) {
  assessment a = assess(k);
  bool settled = has_settled(k);
  a.stall = settled            ? end_round(k, &a)
            : has_stagnated(k) ? FERRY_POISSON_STALLED
                               : FERRY_POISSON_GOING_ON;
  judge(k->solver, &a);
  if (settled || k->measured.residual > 8 * k->measured.rounding)
    take_true_residual(k);
}

static void start_from_measure(krylov_solver *k, double energy) {
  ferry_poisson *s = k->solver;
  k->first_residual = k->improved_residual = k->measured.residual;
  k->first_energy = energy;
  k->improved_at = k->measured_at;
  k->rho = k->travel = 0;
  k->correction = k->last_travel = s->result.best = INFINITY;
  k->least_eigenvalue = k->improved_eigenvalue = 1;
  k->unexplained = 0;
  k->has_broken_down = false;
  s->result.stalls = 0;
  take_true_residual(k);
  assessment a = assess(k);
  judge(s, &a);
  look_for_imbalance(s);
}

void krylov_begin(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  k->deferred_step = 0;
  measure(k, error);
  energy_balance guess = {.residual_of_zeros = k->measured.residual};
  if (!s->data.u_is_zero)
    guess = measure_energy(k);
  s->result.reference = guess.residual_of_zeros;
  if (!(k->measured.residual <= hopeless_guess * s->result.reference) ||
      (s->result.reference == 0 && k->measured.size > 0)) {
    shift_unknowns(s, s->fine.u, NAN);
    measure(k, error);
    guess.energy = 0;
  }
  start_from_measure(k, guess.energy);
}

void krylov_resume(krylov_solver *k, ferry_error *error) {
  measure(k, error);
  start_from_measure(k, measure_energy(k).energy);
}

/* z <- M r, in the finest x. Returns r . z. Rounding gives r a mean in a closed region, which no
 * step can remove and the cycle magnifies. With constant coefficients it takes long to show. */
static double precondition(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  if (k->recursive_residual <= fall_between_centrings * k->recursive_when_centred ||
      s->equation.stored) {
    centre_residual(s, finest(k)->s);
    k->recursive_when_centred = k->recursive_residual;
  }
  double rho = apply_cycle(k, error);
  add_over_ranks(s, &rho, 1);
  return rho;
}

/* r <- r - alpha A p. Notes the norm of r, and r . p. */
static void update_residual(krylov_solver *k, float alpha) {
  level_fields *f = finest(k);
  operator_task task = {.op = f->op, .x = k->direction, .s = f->s, .weight = alpha};
  double sums[2];
  apply_operator(&k->solver->site, f->grid, ADVANCE, &task, sums);
  add_over_ranks(k->solver, sums, 2);
  k->recursive_residual = sqrt(sums[0]);
  k->slope = sums[1];
  k->knows_slope = true;
}

/* p <- z + beta p, with the last p left in the finest x. Returns the step along it that leaves the
 * least energy. The textbook's takes r . p for r . z, which rounding or a new r makes untrue. */
static double find_direction(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  level_fields *f = finest(k);
  if (k->rho > 0 && !k->knows_slope)
    update_residual(k, 0);
  double rho = precondition(k, error), beta = k->rho > 0 ? rho / k->rho : 0, sums[2];
  float *last = k->direction;
  k->direction = f->x;
  f->x = last;
  if (beta > 0)
    combine_vectors(&s->site, f->grid, k->direction, (multiple){last, (float)beta});
  exchange_halos(k, f, k->direction, error);
  apply_operator(&s->site, f->grid, ENERGY, &(operator_task){f->op, k->direction}, sums);
  add_over_ranks(s, sums, 2);
  bool descends = rho > 0 && sums[0] > 0;
  double alpha = descends ? (rho + (beta > 0 ? beta * k->slope : 0)) / sums[0] : 0;
  double length = isfinite(rho) ? sqrt(sums[1]) : NAN;
  k->direction_weight = rho + (beta > 0 ? beta * beta * k->direction_weight : 0);
  if (descends)
    k->least_eigenvalue = fmin(k->least_eigenvalue, sums[0] / k->direction_weight);
  k->correction = descends ? rho / sums[0] * length : length;
  k->unexplained = descends ? rho / k->direction_weight * length : length;
  k->rho = descends ? rho : 0;
  return alpha;
}

/* u <- u + alpha p. It takes two steps at a time, which saves a pass over it. */
static void advance(krylov_solver *k, double alpha) {
  ferry_poisson_result *result = &k->solver->result;
  if (k->deferred_step != 0)
    move_u(k, (float)alpha, (multiple){finest(k)->x, k->deferred_step});
  else
    k->deferred_step = (float)alpha;
  update_residual(k, (float)alpha);
  k->has_broken_down = !(fabs(k->slope) < k->rho / 2);
  k->travel += k->correction;
  k->unchecked_travel += k->correction;
  result->iterations++;
  result->residual = k->recursive_residual == 0 ? 0 : k->recursive_residual / result->reference;
  result->converged = false;
}

/* While the iteration finds a smaller eigenvalue, the residual may rise as the error falls. */
static void note_progress(krylov_solver *k) {
  if (k->recursive_residual < k->improved_residual / 2 ||
      k->least_eigenvalue < k->improved_eigenvalue / 2) {
    k->improved_residual = fmin(k->improved_residual, k->recursive_residual);
    k->improved_eigenvalue = k->least_eigenvalue;
    k->improved_at = k->solver->result.iterations;
  }
}

/* A measure costs half an iteration, so it waits until the recursive residual promises an end. */
static bool measure_is_due(const krylov_solver *k) {
  const ferry_poisson *s = k->solver;
  assessment hoped = assess(k);
  hoped.variation += k->unchecked_travel;
  bool may_end = s->result.residual <= s->tolerance &&
                 error_is_within(s, &hoped, error_tolerance(s)) &&
                 (k->recursive_residual > k->measured.rounding / 64 ||
                  k->measured.residual <= 2 * s->tolerance * s->result.reference);
  return may_end || has_settled(k) || !isfinite(k->recursive_residual) ||
         s->result.iterations >= s->limit ||
         k->recursive_residual <= fall_between_measures * k->recursive_when_measured ||
         s->result.iterations - k->measured_at >= MOST_BETWEEN_MEASURES;
}

void krylov_step(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  bool is_first = isinf(k->correction);
  double alpha = find_direction(k, error);
  /* A guess that is merely good enough still gets a step: a time loop's whole change may be less
   * than the tolerance. */
  assessment guess = assess(k);
  if (is_first && !s->problem.exactly && is_accurate(s, &guess) && is_noise(k)) {
    judge(s, &guess);
  } else {
    advance(k, alpha);
    note_progress(k);
    if (measure_is_due(k)) {
      measure(k, error);
      check(k);
    }
  }
  if (!ferry_job_agree(s->job, error))
    s->result.ending = FERRY_POISSON_FAILED;
}

/* On the way the residual may grow, but every step lowers the energy. */
void krylov_end(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  if (k->measured_at != s->result.iterations) {
    measure(k, error);
    s->result.residual = k->measured.residual / s->result.reference;
  }
  if (!s->result.ending)
    s->result.ending = FERRY_POISSON_INTERRUPTED;
  assessment now = assess(k);
  if (s->result.ending == FERRY_POISSON_OVERFLOWED || !residual_has_grown(&now, k->first_residual))
    return;
  energy_balance last = measure_energy(k);
  if (last.energy > k->first_energy + last.rounding)
    fail_as_diverged(s, k->first_residual, error);
}
