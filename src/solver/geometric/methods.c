/* Multigrid's two rows of the table of methods. */
#include "levels.h"

#include "plane/kernels.h"
#include "solver/gradients.h"

typedef struct {
  union {
    stationary cycles;
    gradients gradients;
  };
  hierarchy levels;
} multigrid;

static hierarchy *levels_of(const ferry_poisson *s) {
  return &((multigrid *)s->state)->levels;
}

halo_kind multigrid_halos(const ferry_poisson *s) {
  return s->is_stored      ? stored_halos
         : beyond_plane(s) ? (halo_kind){FERRY_FIXED, uniform_levels.halo}
                           : (halo_kind){FERRY_MIRRORED, PASS_REACH};
}

static bool plan(ferry_poisson *s, ferry_error *error) {
  return hierarchy_plan(levels_of(s), error);
}

static void set_up(ferry_poisson *s, ferry_error *error) {
  hierarchy_set_up(levels_of(s), error);
}

static void release(ferry_poisson *s) {
  hierarchy_release(levels_of(s));
  ferry_launcher_release(&levels_of(s)->launcher);
}

/* V-cycles alone, where the plane's fused pass serves. */

/* On a large grid, rounding hides the residual before the smooth part of the error is gone. */
enum { CYCLES_BEFORE_FLOOR = 6 };
static const double error_before_floor = 1e-6;

static const double least_gain_of_a_cycle = 16; /* they are seen to gain 25 to 45 */

static int64_t iterate(ferry_poisson *s, int64_t most, double *residual, ferry_error *error) {
  stationary *it = s->state;
  *s->sums = NAN;
  apply_cycle(levels_of(s), s->sums, error);
  it->passes++;
  it->fresh = s->fine.grid->options.halo;
  ferry_queue_wait(s->queue, error);
  ferry_queue_follow(s->queue); /* the halos of u are on their way */
  add_over_ranks(s, s->sums, "+");
  *residual = sqrt(*s->sums);
  (void)most;
  return 1;
}

static double error_bound(const ferry_poisson *s, const assessment *a) {
  const stationary *it = s->state;
  return (it->first_variation + a->variation) /
         pow(least_gain_of_a_cycle, (double)s->result.iterations);
}

static ferry_poisson_ending stall(const ferry_poisson *s, const assessment *a) {
  bool is_at_floor = s->result.stalls > 0 && a->residual <= a->rounding &&
                     s->result.iterations >= CYCLES_BEFORE_FLOOR &&
                     error_is_within(s, a, error_before_floor);
  return is_at_floor ? FERRY_POISSON_AT_FLOOR : FERRY_POISSON_GOING_ON;
}

static const stationary_rules rules = {.steps = "cycles",
                                       .per_check = 1,
                                       .gain = 0.5,
                                       .iterate = iterate,
                                       .error_bound = error_bound,
                                       .stall = stall};

static halo_kind create_cycles(ferry_poisson *s, ferry_error *error) {
  multigrid *c = s->state;
  c->cycles = (stationary){&rules, &c->levels.levels[0].own};
  c->levels = (hierarchy){s, &plane_levels, s->options.type,
                          sweep_launcher(s, kernels_for(s->options.type)->smoother, error)};
  s->facts.fuse = SMOOTHING;
  return multigrid_halos(s);
}

static void lay_out_cycles(ferry_poisson *s, layout *m) {
  stationary_lay_out(s, m);
  hierarchy_lay_out(levels_of(s), m);
}

const solver_method cycles_method = {.kind = FERRY_METHOD_MULTIGRID,
                                     .most_iterations = 50,
                                     .state_bytes = sizeof(multigrid),
                                     .obstacle = beyond_plane,
                                     .create = create_cycles,
                                     .plan = plan,
                                     .lay_out = lay_out_cycles,
                                     .set_up = set_up,
                                     .begin = stationary_begin,
                                     .resume = stationary_resume,
                                     .step = stationary_step,
                                     .end = stationary_end,
                                     .release = release};

/* Conjugate gradients round a V-cycle, for all else. Their vectors are fields, with r as b. */

static void take_measured(gradients *k) {
  void *measured = k->fine->spare;
  k->fine->spare = k->fine->b;
  k->fine->b = measured;
}

static void centre_in_field(gradients *k) {
  centre_residual(k->solver, k->fine->b);
}

static void precondition(gradients *k, double *rho, ferry_error *error) {
  apply_cycle(levels_of(k->solver), rho, error);
}

static void turn(gradients *k, const float *beta) {
  add_vector(k->solver, k->fine, k->direction, beta, k->fine->x);
}

static void find_energy(gradients *k, double *totals) {
  operator_task task = {.x = k->direction};
  apply_operator(k->solver, k->fine, ENERGY, task, k->fine->halos, totals);
}

static void update_residual(gradients *k, const float *alpha, double *totals) {
  operator_task task = {.x = k->direction, .s = k->fine->b, .found_weight = alpha};
  apply_operator(k->solver, k->fine, ADVANCE, task, NULL, totals);
}

static void step(gradients *k, const float *alpha, multiple further) {
  step_along(k->solver, k->fine, alpha, alpha ? k->direction : NULL, further);
}

static const vector_space field_vectors = {.take_measured = take_measured,
                                           .centre = centre_in_field,
                                           .precondition = precondition,
                                           .turn = turn,
                                           .find_energy = find_energy,
                                           .update_residual = update_residual,
                                           .step = step};

static void lay_out_gradients(ferry_poisson *s, layout *m) {
  gradients *k = s->state;
  k->direction = take_fields(m, s->fine.grid, 1, sizeof(float));
  k->fine->b = take_fields(m, s->fine.grid, 1, sizeof(float));
  k->fine->x = take_fields(m, s->fine.grid, 1, sizeof(float));
  gradients_lay_out(s, m);
  hierarchy_lay_out(levels_of(s), m);
}

static halo_kind create_gradients(ferry_poisson *s, ferry_error *error) {
  multigrid *p = s->state;
  p->gradients = (gradients){s, &p->levels.levels[0].own, &field_vectors};
  p->levels = (hierarchy){s, s->is_stored ? &stored_levels : &uniform_levels, FERRY_F32};
  describe_gradients(s);
  (void)error;
  return multigrid_halos(s);
}

const solver_method preconditioned_method = {.kind = FERRY_METHOD_MULTIGRID,
                                             .most_iterations = 1000,
                                             .state_bytes = sizeof(multigrid),
                                             .create = create_gradients,
                                             .plan = plan,
                                             .lay_out = lay_out_gradients,
                                             .set_up = set_up,
                                             .begin = gradients_begin,
                                             .resume = gradients_resume,
                                             .step = gradients_step,
                                             .end = gradients_end,
                                             .release = release};
