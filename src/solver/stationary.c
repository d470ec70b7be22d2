#include "stationary.h"

void stationary_lay_out(ferry_poisson *s, layout *m) {
  stationary *it = s->state;
  it->second_u = take_fields(m, s->fine.grid, 1, value_bytes(s->options.type));
}

static norms measure(ferry_poisson *s) {
  stationary *it = s->state;
  if (!it->fresh)
    fill_halos(s, s->fine.u);
  it->fresh = it->fresh ? it->fresh : s->fine.grid->options.halo;
  return measure_residual(s, s->data.edge_mean, NULL);
}

static norms measure_centred(ferry_poisson *s) {
  stationary *it = s->state;
  if (!it->rules->keeps_bits && s->singular) {
    centre(s);
    it->fresh = 0;
  }
  return measure(s);
}

/* As far as it would have gone without a constant in the edges, and with the source's effect
 * resolved, however weak, if u can hold it at all. */
static bool is_thorough(const ferry_poisson *s, const stationary *it, const assessment *a) {
  return a->residual <= 2 * s->tolerance * it->residual_at_edge_mean &&
         (!source_shows(s, a, 0.5) || a->residual <= error_tolerance(s) * it->source);
}

/* Takes the norms after the result's iterations, and sets its ending if a check is due there. In
 * exact arithmetic, every sweep lowers the weighted residual, and every cycle far more than halves
 * it. */
static void check(ferry_poisson *s, norms now) {
  stationary *it = s->state;
  ferry_poisson_result *result = &s->result;
  assessment *a = &it->now;
  double edges = fabs(s->data.scale * s->data.edge_mean) * sqrt(s->facts.unknowns);
  *a = (assessment){.residual = now.residual,
                    .variation = now.size,
                    .size = now.size + edges,
                    .source_effect = it->source / it->least_eigenvalue,
                    .is_between_checks = result->iterations % it->rules->per_check != 0,
                    .steps = it->rules->steps};
  it->checked = result->iterations;
  if (!a->is_between_checks && result->iterations > it->recorded) {
    result->stalls =
        now.weighted_residual < it->rules->gain * result->best ? 0 : result->stalls + 1;
    result->best = fmin(result->best, now.weighted_residual);
    it->recorded = result->iterations;
  }
  /* The stencil's weights add up to 8, and a sweep's own rounding to a few units more. */
  a->rounding = 32 * last_digit(s, a);
  a->error = fmin(a->residual / it->least_eigenvalue, it->rules->error_bound(s, a));
  a->wants_more = !is_thorough(s, it, a);
  a->stall = it->rules->stall(s, a);
  judge(s, a);
}

static void start_from(ferry_poisson *s, norms first) {
  stationary *it = s->state;
  it->passes = 0;
  it->first_residual = first.residual;
  check(s, first);
}

double least_eigenvalue_of_plane(const ferry_poisson *s) {
  grid_axis axes[2], *x = axes, *y = x + 1;
  const ferry_bc *sides = s->options.sides;
  for (int a = 0; a < 2; a++, sides += 2) {
    axes[a] = s->fine.grid->decomposition.axes[a];
    axes[a].low = sides[0] == FERRY_BC_NEUMANN ? FERRY_MIRRORED : axes[a].low;
    axes[a].high = sides[1] == FERRY_BC_NEUMANN ? FERRY_MIRRORED : axes[a].high;
  }
  return s->singular ? fmin(axis_eigenvalue(x, 1), axis_eigenvalue(y, 1))
                     : axis_eigenvalue(x, 0) + axis_eigenvalue(y, 0);
}

void stationary_begin(ferry_poisson *s) {
  stationary *it = s->state;
  *it = (stationary){it->rules, it->fine, it->second_u, .recorded = -1};
  it->least_eigenvalue = least_eigenvalue_of_plane(s);
  *it->fine = fields_on(s->fine.grid);
  it->fine->halos = s->fine.halos;
  it->fine->b = s->fine.b;
  it->fine->x = s->fine.u;
  it->fine->spare = s->fine.u == it->second_u ? s->fine.first_u : it->second_u;

  fill_halos(s, s->fine.b);
  if (!s->data.u_is_zero)
    centre(s);
  norms first = measure(s);
  if (survey_guess(s, it, first.residual)) {
    it->fresh = 0;
    first = measure(s);
  }
  it->first_variation = first.size;
  start_from(s, first);
}

void stationary_resume(ferry_poisson *s) {
  stationary *it = s->state;
  it->fresh = 0;
  it->recorded = s->result.iterations;
  start_from(s, measure_centred(s));
}

/* Whether a residual that a kernel saw is plainly on its way, so that the check can be left out. If
 * so, it becomes the result's. */
static bool is_far_off(ferry_poisson *s, double residual) {
  ferry_poisson_result *result = &s->result;
  if (!(residual > s->tolerance * result->reference && residual < result->best / 4) ||
      result->iterations >= s->limit)
    return false;
  result->residual = residual / result->reference;
  result->converged = false;
  result->best = residual;
  result->stalls = 0;
  return true;
}

void stationary_step(ferry_poisson *s, int64_t most, ferry_error *error) {
  stationary *it = s->state;
  int64_t done = s->result.iterations, per_check = it->rules->per_check;
  int64_t to_check = lesser(per_check - done % per_check, s->limit - done);
  double seen = NAN;
  s->result.iterations += it->rules->iterate(s, lesser(most, to_check), &seen, error);
  s->fine.u = it->fine->x;
  if (s->result.iterations < done + to_check)
    return;
  if (!is_far_off(s, seen))
    check(s, measure_centred(s));
  agree_to_go_on(s, error);
}

/* The residual comes from a kernel of its own, so it checks the ones that iterate. */
void stationary_end(ferry_poisson *s, ferry_error *error) {
  stationary *it = s->state;
  if (it->checked != s->result.iterations)
    check(s, measure_centred(s));
  if (s->result.ending == FERRY_POISSON_OVERFLOWED ||
      (it->rules->verify && !it->rules->verify(s, error)))
    return;
  if (residual_has_grown(&it->now, it->first_residual))
    fail_as_diverged(s, it->first_residual, "the plain kernel, and ", error);
  if (it->rules->keeps_bits)
    centre(s);
}
