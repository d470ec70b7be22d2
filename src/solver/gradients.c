/* Conjugate gradients (Hestenes and Stiefel, 1952), whose vectors are f32 while u has its own
 * precision. Their recursive residual drifts, so the true one replaces it whenever it has fallen
 * far. Once the true one is only the noise of u's last digit, the recursive one goes on alone until
 * u has settled. A new round then starts from the true one, for as long as rounds gain.
 *
 * The device works out beta and alpha itself, so on one rank an iteration waits only once.
 *
 * A step's length minimises the energy along its direction, with r . p measured and not assumed,
 * so neither rounding nor a replaced residual can make a step harmful. A pass over u is the
 * dearest of an iteration, so u takes two steps at a time, and may be one behind. */
#include "gradients.h"

#include "stencil/launcher.h"

static const double fall_between_measures = 1e-4, fall_between_centrings = 1e-2;
static const double hopeless_guess = 1e6;   /* times the residual of zeros */
static const double well_conditioned = 0.1; /* then a new r has about the slope of the old one */

enum { MOST_BETWEEN_MEASURES = 30, MOST_IDLE_ROUNDS = 3, PATIENCE = 300 };

/* The solver's pinned sums, as the kernels of an iteration leave them. */
typedef struct {
  double rho;                    /* r . M r */
  double energy, direction_size; /* p . A p, and p . p */
  double residual_size, slope;   /* r . r, and r . p */
  double alpha;
} iteration_sums;

static iteration_sums *sums_of(const gradients *k) {
  return (iteration_sums *)k->solver->sums;
}

enum { BETA, ALPHA, FACTORS };

INLINE double beta_of(double rho, double last_rho) {
  return rho > 0 && last_rho > 0 ? rho / last_rho : 0;
}

INLINE bool descends(const iteration_sums *sums) {
  return sums->rho > 0 && sums->energy > 0;
}

typedef struct {
  iteration_sums *sums;
  float *factors;
  double last_rho;
  int which;
} factor_task;

/* Alpha is the step along p that leaves the least energy. The textbook's takes r . p for r . M r,
 * which rounding or a new r makes untrue. */
INLINE void find_factor(const factor_task *t) {
  iteration_sums sums = *t->sums;
  double beta = beta_of(sums.rho, t->last_rho);
  double alpha =
      descends(&sums) ? (sums.rho + (beta > 0 ? beta * sums.slope : 0)) / sums.energy : 0;
  t->factors[t->which] = (float)(t->which == BETA ? beta : alpha);
  t->sums->alpha = alpha;
}

FERRY_KERNEL(factor_finder, factor_task, find_factor)

static const float *queue_factor(const gradients *k, int which) {
  factor_task task = {sums_of(k), k->factors, k->rho, which};
  ferry_queue_launch(k->solver->queue, factor_finder, (ferry_teams){1, 1}, &task, sizeof task);
  return &k->factors[which];
}

void describe_gradients(ferry_poisson *s) {
  bool on_gpu = s->queue->device->kind == FERRY_GPU;
  ferry_teams_are_whole(s->job, on_gpu);
  if (s->options.kernel != FERRY_KERNEL_BEST && !s->has_solved)
    ferry_job_notice(s->job, "warning: conjugate gradients solve this problem, and have no choice "
                             "of kernel. Only Jacobi and the V-cycles of 2-D points do.");
  s->facts.kernel = FERRY_NVPTX && on_gpu ? "warp" : "portable"; /* they prefetch and add by PTX */
  s->facts.fuse = 2;
}

void gradients_lay_out(ferry_poisson *s, layout *m) {
  gradients *k = s->state;
  k->fine->spare = take_fields(m, s->fine.grid, 1, sizeof(float));
  k->factors = take_bytes(m, sizeof(float[FACTORS]));
}

/* Leaves the true residual in the spare field. */
static void measure(gradients *k) {
  ferry_poisson *s = k->solver;
  if (k->deferred_step != 0)
    k->vectors->step(k, NULL, (multiple){k->direction, k->deferred_step});
  k->deferred_step = 0;
  if (s->result.iterations > 0 || !s->data.u_is_zero)
    centre(s);
  fill_halos(s, s->fine.u);
  k->measured = measure_residual(s, 0, k->fine->spare);
  k->measured_at = s->result.iterations;
  k->recursive_when_measured = k->recursive_residual;
}

/* Of M A. The iteration shows it in time, but an island's is as small as
 * its anchor, and may hide below the tolerance. */
static double least_possible_eigenvalue(const gradients *k) {
  return fmin(k->least_eigenvalue, k->solver->weakest_anchor);
}

static void take_true_residual(gradients *k) {
  k->vectors->take_measured(k);
  k->recursive_residual = k->recursive_when_measured = k->measured.residual;
  k->recursive_when_centred = INFINITY;
  k->unchecked_travel = 0;
  k->knows_slope = least_possible_eigenvalue(k) > well_conditioned;
}

/* M returns at least that eigenvalue times the error. */
static double error_left(const gradients *k) {
  return fmax(k->correction / k->least_eigenvalue, k->unexplained / least_possible_eigenvalue(k));
}

/* The part of the corrections that rounding has kept from the recursive residual. */
static double drift(const gradients *k) {
  return FLT_EPSILON * k->unchecked_travel;
}

static assessment assess(const gradients *k) {
  const norms *now = &k->measured;
  double from_drift = drift(k) / least_possible_eigenvalue(k);
  return (assessment){.residual = now->residual,
                      .rounding = now->rounding,
                      .error = now->residual == 0 ? 0 : error_left(k) + from_drift,
                      .variation = now->variation,
                      .size = now->size,
                      .steps = "iterations"};
}

static bool is_noise(const gradients *k) {
  return k->measured.residual <= k->measured.rounding;
}

/* Further steps would change no digit of u, or would only follow rounding. */
static bool has_settled(const gradients *k) {
  assessment a = assess(k);
  return error_left(k) <= last_digit(k->solver, &a) / 2 || k->correction <= drift(k) ||
         k->has_broken_down;
}

/* A round gains if it halves the residual, or moves u by more than noise but less than the last. */
static ferry_poisson_ending end_round(gradients *k, const assessment *a) {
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
static bool has_stagnated(const gradients *k) {
  const ferry_poisson *s = k->solver;
  return !s->problem.iterations &&
         s->result.iterations - k->improved_at > greater(PATIENCE, k->improved_at);
}

/* Judges what was just measured. */
static void check(gradients *k) {
  assessment a = assess(k);
  bool settled = has_settled(k);
  a.stall = settled            ? end_round(k, &a)
            : has_stagnated(k) ? FERRY_POISSON_STALLED
                               : FERRY_POISSON_GOING_ON;
  judge(k->solver, &a);
  if (settled || k->measured.residual > 8 * k->measured.rounding)
    take_true_residual(k);
}

static void start_from_measure(gradients *k, double energy) {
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

void gradients_begin(ferry_poisson *s) {
  gradients *k = s->state;
  k->deferred_step = 0;
  measure(k);
  rivals guess = {.residual_of_zeros = k->measured.residual};
  if (!s->data.u_is_zero)
    guess = measure_rivals(s);
  s->result.reference = guess.residual_of_zeros;
  if (!(k->measured.residual <= hopeless_guess * s->result.reference) ||
      (s->result.reference == 0 && k->measured.size > 0)) {
    set_unknowns(s, s->fine.u, 0);
    measure(k);
    guess.energy = 0;
  }
  start_from_measure(k, guess.energy);
  note_poor_guess(s, k->measured.residual);
}

void gradients_resume(ferry_poisson *s) {
  measure(s->state);
  start_from_measure(s->state, measure_rivals(s).energy);
}

/* r <- r - alpha A p, with r . r and r . p. */
static void update_residual(gradients *k, const float *alpha) {
  k->vectors->update_residual(k, alpha, &sums_of(k)->residual_size);
  add_over_ranks(k->solver, &sums_of(k)->residual_size, "++");
  k->knows_slope = true;
}

/* Returns alpha. The last p is left in x. */
static const float *find_direction(gradients *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  level_fields *f = k->fine;
  iteration_sums *sums = sums_of(k);
  if (k->rho > 0 && !k->knows_slope)
    update_residual(k, NULL);
  /* Rounding gives r a mean in a closed region, which no step can remove and the preconditioner
   * magnifies. With constant coefficients it takes long to show. */
  if (k->recursive_residual <= fall_between_centrings * k->recursive_when_centred ||
      s->equation.stored) {
    k->vectors->centre(k);
    k->recursive_when_centred = k->recursive_residual;
  }

  k->vectors->precondition(k, &sums->rho, error);
  add_over_ranks(s, &sums->rho, "+");
  float *last = k->direction;
  k->direction = f->x;
  f->x = last;
  if (k->rho > 0)
    k->vectors->turn(k, queue_factor(k, BETA)); /* p <- M r + beta p */
  k->vectors->find_energy(k, &sums->energy);
  add_over_ranks(s, &sums->energy, "++");
  return queue_factor(k, ALPHA);
}

/* u <- u + alpha p, and r with it. u takes two steps at a time, which saves a pass over it. */
static void advance(gradients *k, const float *alpha) {
  if (k->deferred_step != 0)
    k->vectors->step(k, alpha, (multiple){k->fine->x, k->deferred_step});
  update_residual(k, alpha);
}

/* These two read the sums, after a wait. */
static void note_direction(gradients *k) {
  const iteration_sums *sums = sums_of(k);
  double rho = sums->rho, beta = beta_of(rho, k->rho);
  double length = isfinite(rho) ? sqrt(sums->direction_size) : NAN;
  k->direction_weight = rho + (beta > 0 ? beta * beta * k->direction_weight : 0);
  if (descends(sums))
    k->least_eigenvalue = fmin(k->least_eigenvalue, sums->energy / k->direction_weight);
  k->correction = descends(sums) ? rho / sums->energy * length : length;
  k->unexplained = descends(sums) ? rho / k->direction_weight * length : length;
  k->rho = descends(sums) ? rho : 0;
}

static void note_advance(gradients *k) {
  const iteration_sums *sums = sums_of(k);
  ferry_poisson_result *result = &k->solver->result;
  k->deferred_step = k->deferred_step != 0 ? 0 : (float)sums->alpha;
  k->recursive_residual = sqrt(sums->residual_size);
  k->has_broken_down = !(fabs(sums->slope) < k->rho / 2);
  k->travel += k->correction;
  k->unchecked_travel += k->correction;
  result->iterations++;
  result->residual = k->recursive_residual == 0 ? 0 : k->recursive_residual / result->reference;
  result->converged = false;
}

/* While the iteration finds a smaller eigenvalue, the residual may rise as the error falls. */
static void note_progress(gradients *k) {
  if (k->recursive_residual < k->improved_residual / 2 ||
      k->least_eigenvalue < k->improved_eigenvalue / 2) {
    k->improved_residual = fmin(k->improved_residual, k->recursive_residual);
    k->improved_eigenvalue = k->least_eigenvalue;
    k->improved_at = k->solver->result.iterations;
  }
}

/* A measure costs half an iteration, so it waits until the recursive residual promises an end. */
static bool measure_is_due(const gradients *k) {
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

/* A guess that is merely good enough still gets a step: a time loop's whole change may be less than
 * the tolerance. */
static bool guess_will_do(gradients *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  if (!isinf(k->correction) || s->problem.exactly || !is_noise(k))
    return false;
  ferry_queue_wait(s->queue, error);
  gradients seen = *k;
  note_direction(&seen);
  assessment guess = assess(&seen);
  if (!is_accurate(s, &guess))
    return false;
  *k = seen;
  judge(s, &guess);
  return true;
}

void gradients_step(ferry_poisson *s, int64_t most, ferry_error *error) {
  gradients *k = s->state;
  const float *alpha = find_direction(k, error);
  if (!guess_will_do(k, error)) {
    advance(k, alpha);
    ferry_queue_wait(s->queue, error);
    note_direction(k);
    note_advance(k);
    note_progress(k);
    if (measure_is_due(k)) {
      measure(k);
      check(k);
    }
  }
  agree_to_go_on(s, error);
  (void)most;
}

/* On the way the residual may grow, but every step lowers the energy. */
void gradients_end(ferry_poisson *s, ferry_error *error) {
  gradients *k = s->state;
  if (k->measured_at != s->result.iterations) {
    measure(k);
    s->result.residual = k->measured.residual / s->result.reference;
  }
  assessment now = assess(k);
  if (s->result.ending == FERRY_POISSON_OVERFLOWED || !residual_has_grown(&now, k->first_residual))
    return;
  rivals last = measure_rivals(s);
  if (last.energy > k->first_energy + last.rounding)
    fail_as_diverged(s, k->first_residual, "", error);
}
