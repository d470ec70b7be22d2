/* The source, the initial guess and the sides on their way in, and what a method needs to know of
 * them. */
#include "state.h"

typedef struct {
  const equation *equation;
  const void *u;
  double per_point;
  unsigned given_sides; /* a bit for each side whose values fix points */
} survey_task;

/* The last is the largest size of a held value that no side gave. */
enum {
  EDGE_SUM,
  EDGE_COUNT,
  LEAST_EDGE,
  MOST_EDGE,
  LEAST_GUESS,
  MOST_GUESS,
  FROM_GUESS,
  SURVEY_TOTALS
};

INLINE bool has_value_of_a_side(const survey_task *t, const equation *e, const equation_row *point,
                                run r) {
  bool has = false;
  UNROLLED (int side = 0; side < SIDES; side++)
    has |=
        (t->given_sides >> side & 1) && !signbit(outward(point, side)) &&
        index_along(r, side / 2) == (side % 2 ? e->axis[side / 2].last : e->axis[side / 2].first);
  return has;
}

INLINE void survey_run(const survey_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    equation_row point = row_at(&e, r);
    double value = value_at(t->u, e.type, point.at), links = 0;
    UNROLLED (int a = 0; a < AXES; a++)
      links += point.low[a] + point.high[a];
    if (!point.is_unknown && !has_value_of_a_side(t, &e, &point, r))
      totals[FROM_GUESS] = fmax(totals[FROM_GUESS], fabs(value));
    if (point.is_unknown) {
      totals[MOST_GUESS] = fmax(totals[MOST_GUESS], value);
      totals[LEAST_GUESS] = fmin(totals[LEAST_GUESS], value);
    } else if (holding_sides(&e, r) < 2 && links > 0) { /* a corner or a hole touches no unknown */
      totals[EDGE_SUM] += value * t->per_point;
      totals[EDGE_COUNT] += t->per_point;
      totals[MOST_EDGE] = fmax(totals[MOST_EDGE], value);
      totals[LEAST_EDGE] = fmin(totals[LEAST_EDGE], value);
    }
  }
}

DEFINE_KERNEL(survey_points, survey_task, survey_run, "++<><>>")

static bool starts_from_solution(const ferry_poisson *s) {
  return s->problem.warm_start && !s->problem.initial.kind && s->problem.solution.kind;
}

/* Returns the largest size of a fixed value. */
static double survey_u(ferry_poisson *s, ferry_error *error) {
  problem_facts *data = &s->data;
  data->guess_is_uniform = true;
  if (data->u_is_zero)
    return 0;
  survey_task task = {s->equation_on_device, s->fine.u, 0x1p-60}; /* no sum can overflow */
  for (int side = 0; side < 2 * s->axes; side++)
    task.given_sides |= (unsigned)(fixes_points(s, side) && s->problem.sides[side].kind) << side;
  double totals[SURVEY_TOTALS];
  survey_points(over_subdomain(s), &task, totals);
  const char *name = s->problem.solution.name ? s->problem.solution.name : "solution";
  if (starts_from_solution(s) && totals[FROM_GUESS] > 0)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "%s has values of up to %g in size at fixed points, but these take "
                    "theirs only from `initial` and the boundary values. Pass initial=%s to keep "
                    "them, or initial=0.",
                    name, totals[FROM_GUESS], name);
  data->guess_is_uniform = totals[MOST_GUESS] <= totals[LEAST_GUESS];
  if (totals[EDGE_COUNT] > 0) { /* exact where all are equal */
    double mean = totals[EDGE_SUM] / totals[EDGE_COUNT];
    mean = fmin(fmax(mean, totals[LEAST_EDGE]), totals[MOST_EDGE]);
    data->edge_mean = s->options.type == FERRY_F32 ? (float)mean : mean;
  }
  return fmax(totals[MOST_EDGE], -totals[LEAST_EDGE]);
}

static double load_u(ferry_poisson *s, ferry_error *error) {
  const ferry_poisson_problem *p = &s->problem;
  bool is_warm = starts_from_solution(s);
  const ferry_values *guess = is_warm ? &p->solution : &p->initial;
  intake how = {.role = is_warm ? AS_LEFTOVER : AS_GUESS,
                .name = "the initial guess",
                .field = s->fine.u,
                .factor = 1};
  bool is_there = guess->kind == FERRY_LAST_ANSWER || (!guess->kind && s->fine.is_fresh);
  s->data.u_is_zero = !guess->kind || (guess->kind == FERRY_NUMBER && guess->number == 0);
  double lost = 0;
  if (!is_there && s->data.u_is_zero)
    zero_field(s, s->fine.grid, s->fine.u);
  else if (!is_there)
    lost = take_in(s, guess, s->domain->subdomain, how, error);
  hand_out_solution(s);
  double magnitude = fmax(lost, apply_sides(s, true, error));
  for (int side = 0; side < 2 * s->axes; side++)
    s->data.u_is_zero &= !fixes_points(s, side) || !p->sides[side].kind;
  return magnitude;
}

static double load_b(ferry_poisson *s, double less, ferry_error *error) {
  intake how = {
      .role = AS_SOURCE, .name = "the source", .field = s->fine.b, .factor = s->unit, .less = less};
  double magnitude = take_in(s, &s->problem.source, s->domain->subdomain, how, error);
  return fmax(magnitude, apply_sides(s, false, error));
}

typedef struct {
  double mean; /* that was removed, times the scale */
  moments rest;
} balance;

/* The second turn takes what rounding left of a large mean. */
static balance remove_mean(ferry_poisson *s) {
  balance b = {0, shift_unknowns(s, s->fine.b, 0)};
  for (int turn = 0; turn < 2 && fabs(b.rest.mean) > epsilon_of(s) * b.rest.root_mean_square;
       turn++)
    b = (balance){b.mean + b.rest.mean, shift_unknowns(s, s->fine.b, b.rest.mean)};
  return b;
}

/* With nothing to anchor u, only a source of zero mean has a solution. */
static void balance_source(ferry_poisson *s, ferry_error *error) {
  double epsilon = epsilon_of(s), scale = s->data.scale;
  balance b = remove_mean(s);
  double noise = 4 * epsilon * fabs(b.mean), removed = b.mean;
  if (s->options.type == FERRY_F32 && fabs(b.mean) > 4 * b.rest.root_mean_square) {
    load_b(s, b.mean / scale, error); /* beside it, f32 would keep few digits of the rest */
    b = remove_mean(s);
    noise = 4 * epsilon * fabs(b.mean) + 4 * DBL_EPSILON * fabs(removed);
    removed += b.mean;
  }
  bool was_constant = b.rest.root_mean_square <= noise;
  if (was_constant)
    set_unknowns(s, s->fine.b, 0);
  s->result.removed_mean = removed / scale / s->unit;
  bool has_fluxes = false;
  for (int side = 0; side < SIDES; side++)
    has_fluxes |= s->problem.sides[side].kind != FERRY_NOT_GIVEN;
  if (fabs(removed) > fmax(1e-10, 8 * epsilon) * b.rest.root_mean_square && !s->has_solved)
    ferry_job_notice(
        s->job, "with no Dirichlet side, f%s must have zero mean. Its mean, %.6g, was removed.",
        has_fluxes ? ", with what flows in through the sides," : "", s->result.removed_mean);
}

bool load_problem(ferry_poisson *s, ferry_error *error) {
  problem_facts *data = &s->data;
  *data = (problem_facts){0};
  double magnitude = load_u(s, error);
  magnitude = fmax(magnitude, load_b(s, 0, error));
  if (!ferry_job_agree(s->job, error))
    return false;
  data->magnitude = magnitude = fmax(ferry_job_max(s->job, magnitude), survey_u(s, error));
  if (error->status)
    return false;
  data->scale = magnitude > 0 ? ldexp(1, (int)clamped(-ilogb(magnitude), -1000, 1000)) : 1;
  if (magnitude > 0 && magnitude < smallest_of(s) && !s->problem.exactly)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "h*h*f and the edge values are at most %g, which is too small for the "
                      "precision. Choose other units.",
                      magnitude);
  if (s->singular)
    balance_source(s, error);
  if (s->regions.are_listed)
    data->unbalanced = balance_regions(s);
  keep_means_of_guess(s, s->problem.initial.kind && !data->u_is_zero);
  return ferry_job_agree(s->job, error);
}
