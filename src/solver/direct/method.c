/* The direct method's row of the table. An iteration solves for the true residual and adds the
 * result, and the first is usually the last. */
#include "direct.h"

#include "solver/methods.h"
#include "solver/stationary.h"
#include "stencil/launcher.h"

enum { MOST_IDLE_STEPS = 2 };

static const char *obstacle(const ferry_poisson *s) {
  return s->separation->obstacle;
}

/* With multigrid's halos, a solve that needs that method keeps the caller's grid. */
static halo_kind create(ferry_poisson *s, ferry_error *error) {
  ((direct *)s->state)->solver = s;
  ferry_teams_are_whole(s->job, s->queue->device->kind == FERRY_GPU);
  if (s->options.kernel != FERRY_KERNEL_BEST && !s->has_solved)
    ferry_job_notice(s->job, "warning: the direct method has no choice of kernel.");
  s->facts.kernel = "portable";
  s->facts.fuse = s->facts.levels = 1;
  (void)error;
  return s->options.method ? stored_halos : multigrid_halos(s);
}

static void release_plan(direct *d) {
  ferry_queue_wait(d->solver->queue, NULL);
  release_transforms(d);
  release_lines(d);
  release_slabs(d);
  release_open_sides(d);
}

static bool plan(ferry_poisson *s, ferry_error *error) {
  direct *d = s->state;
  release_plan(d);
  plan_slabs(d, error);
  plan_transforms(d);
  plan_lines(d, error);
  if (is_open(s))
    plan_open_sides(d, error);
  return false;
}

static void lay_out(ferry_poisson *s, layout *m) {
  direct *d = s->state;
  lay_out_slabs(d, m);
  lay_out_transforms(d, m);
  lay_out_lines(d, m);
  if (d->open)
    lay_out_open_sides(d, m);
}

/* The messages to and from slabs, and cuFFT's work areas. */
static double further_bytes(const ferry_poisson *s) {
  const direct *d = s->state;
  int64_t values = d->slabs ? 2 * (field_length(s->fine.grid) + field_length(d->slabs)) : 0;
  values += s->queue->device->kind == FERRY_GPU ? (s->axes - 1) * transformed_values(d) : 0;
  return (double)values * value_bytes(s->options.type);
}

static void set_up(ferry_poisson *s, ferry_error *error) {
  direct *d = s->state;
  set_up_transforms(d, error);
  if (d->open)
    set_up_open_sides(d, error);
  set_up_lines(d, error);
  set_up_slabs(d, error);
}

static void release(ferry_poisson *s) {
  direct *d = s->state;
  release_plan(d);
  ferry_cublas_close(d->blas);
}

typedef struct {
  const equation *equation;
  void *u;
  const void *correction; /* times the scale */
  double unit;
} add_task;

INLINE void add_run(const add_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    int64_t at = offset_of(&e, r);
    if (holding_sides(&e, r))
      continue;
    double correction = value_at(t->correction, e.type, at);
    store_at(t->u, e.type, at, value_at(t->u, e.type, at) + t->unit * correction);
    totals[0] += correction;
    totals[1] += correction * correction;
  }
}

DEFINE_KERNEL(add_correction, add_task, add_run, "++")

static void measure(direct *d) {
  ferry_poisson *s = d->solver;
  if (s->result.iterations > 0 || !s->data.u_is_zero)
    centre(s);
  fill_halos(s, s->fine.u);
  d->measured = measure_residual(s, 0, NULL);
}

static assessment assess(const direct *d) {
  return (assessment){.residual = d->measured.residual,
                      .rounding = d->measured.rounding,
                      .error = d->measured.residual == 0 ? 0 : d->error,
                      .variation = d->measured.variation,
                      .size = d->measured.size,
                      .steps = "direct solves"};
}

static void start_from_measure(direct *d) {
  ferry_poisson *s = d->solver;
  d->first_residual = d->measured.residual;
  d->correction = d->error = INFINITY;
  d->steps = s->result.stalls = 0;
  s->result.best = d->measured.weighted_residual;
  assessment a = assess(d);
  judge(s, &a);
}

/* An initial guess saves nothing. It is measured only to be returned, or to be remarked on. */
static void begin(ferry_poisson *s) {
  direct *d = s->state;
  bool is_kept = s->limit == 0 && !s->data.u_is_zero;
  double guess = 0;
  if (is_kept || (!s->has_solved && !s->data.guess_is_uniform)) {
    measure(d);
    guess = d->measured.residual;
  }
  if (!is_kept && !s->data.u_is_zero) {
    set_unknowns(s, s->fine.u, 0);
    s->data.u_is_zero = true;
    for (int side = 0; side < 2 * s->axes; side++)
      s->data.u_is_zero &= !fixes_points(s, side);
  }
  if (!is_kept)
    measure(d);
  s->result.reference = is_kept ? measure_rivals(s).residual_of_zeros : d->measured.residual;
  start_from_measure(d);
  note_poor_guess(s, guess);
}

static void resume(ferry_poisson *s) {
  measure(s->state);
  start_from_measure(s->state);
}

/* Returns the correction's norm, or NaN if that is the norm of u. Far from 1, values are scaled, so
 * that no sum in a transform overflows. */
static double correct(direct *d) {
  ferry_poisson *s = d->solver;
  void *scratch = scratch_field(d);
  double scale = s->data.scale, sums[2];
  bool is_first = s->data.u_is_zero && s->result.iterations == 0;
  if (is_first && !d->slabs && fabs(log2(scale)) < 40) {
    solve_directly(d, s->fine.b, s->fine.u);
    return NAN;
  }
  store_residual(s, scratch, scale);
  solve_directly(d, scratch, scratch);
  add_correction(over_subdomain(s),
                 &(add_task){s->equation_on_device, s->fine.u, scratch, 1 / scale}, sums);
  return sqrt(fmax(sums[1] - (s->singular ? sums[0] * sums[0] / s->facts.unknowns : 0), 0));
}

/* A solve is wrong by a small part of its own result. If it leaves more than noise in the residual,
 * that shows how large a part. */
static void step(ferry_poisson *s, int64_t most, ferry_error *error) {
  direct *d = s->state;
  ferry_poisson_result *result = &s->result;
  double before = d->measured.residual, last = d->correction, correction = correct(d);
  result->iterations++;
  d->steps++;
  measure(d);
  const norms *now = &d->measured;
  bool is_noise = now->residual <= now->rounding;
  d->correction = isnan(correction) ? now->size : correction;
  d->error = d->correction *
             (16 * epsilon_of(s) + s->separation->defect + (is_noise ? 0 : now->residual / before));

  assessment a = assess(d);
  if (hardly_varies(s, &a) && !beyond_plane(s)) { /* only then is it worth two passes */
    a.variation = measure_residual(s, s->data.edge_mean, NULL).size;
    a.source_effect = measure_rivals(s).source / least_eigenvalue_of_plane(s);
  }
  bool gains = d->steps == 1 || now->residual < before / 2 ||
               (d->correction > 4 * last_digit(s, &a) && d->correction < last / 2);
  bool will_do = s->options.type == FERRY_F32 && !s->problem.tolerance &&
                 error_is_within(s, &a, error_tolerance(s));
  result->best = now->weighted_residual;
  result->stalls = gains ? 0 : result->stalls + 1;
  a.stall = is_noise && (!gains || will_do)     ? FERRY_POISSON_AT_FLOOR
            : result->stalls >= MOST_IDLE_STEPS ? FERRY_POISSON_STALLED
                                                : FERRY_POISSON_GOING_ON;
  judge(s, &a);
  agree_to_go_on(s, error);
  (void)most;
}

static void end(ferry_poisson *s, ferry_error *error) {
  const direct *d = s->state;
  assessment now = assess(d);
  if (s->result.ending != FERRY_POISSON_OVERFLOWED && residual_has_grown(&now, d->first_residual))
    fail_as_diverged(s, d->first_residual, "multigrid, and ", error);
}

const solver_method direct_method = {.kind = FERRY_METHOD_DIRECT,
                                     .most_iterations = 1000, /* a restart may bring many */
                                     .state_bytes = sizeof(direct),
                                     .obstacle = obstacle,
                                     .create = create,
                                     .plan = plan,
                                     .lay_out = lay_out,
                                     .further_bytes = further_bytes,
                                     .set_up = set_up,
                                     .begin = begin,
                                     .resume = resume,
                                     .step = step,
                                     .end = end,
                                     .release = release};
