/* A solve from its inputs to its answer, by any method. */
#include "methods.h"

#include "direct/direct.h"
#include "ferry/timer.h"

#include <stdio.h>

static const double default_tolerance = 1e-8;

static double number_of(const ferry_values *values) {
  return values->kind == FERRY_NUMBER ? values->number : 0;
}

static void check_side_values(const ferry_poisson *s, const ferry_values *values, int side,
                              ferry_error *error) {
  const ferry_poisson_options *o = &s->options;
  if (values->kind && (side >= 2 * s->axes || o->sides[side] == FERRY_BC_PERIODIC || is_open(s)))
    ferry_error_set(error, FERRY_BAD_INPUT, "%s %s, so it takes no values.", side_name(side),
                    side >= 2 * s->axes ? "is not one of this grid's"
                    : is_open(s)        ? "is open"
                                        : "is periodic");
  else if (values->kind && o->sides[side] == FERRY_BC_ROBIN && o->robin[side] == 0 &&
           !o->robin_is_given)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "%s is a Robin side with values but no H, so they would have no effect. Set "
                    ".robin[%d] in the options.",
                    side_name(side), side);
  else if (side < 2 * s->axes)
    check_values(s, values, side_name(side), side_box(s, side), error);
}

static bool check_problem(const ferry_poisson *s, const ferry_poisson_problem *p,
                          ferry_error *error) {
  ferry_box subdomain = s->domain->subdomain;
  if (!s->has_coefficients)
    ferry_error_set(error, FERRY_BAD_INPUT, "after a failure, the coefficients must be set again.");
  if (!(p->tolerance >= 0 && isfinite(p->tolerance)))
    ferry_error_set(error, FERRY_BAD_INPUT, "the tolerance cannot be %g.", p->tolerance);
  check_values(s, &p->source, "the source", subdomain, error);
  if (p->initial.kind != FERRY_LAST_ANSWER)
    check_values(s, &p->initial, "the initial guess", subdomain, error);
  if (p->solution.kind == FERRY_NUMBER || p->solution.kind == FERRY_BY_FUNCTION)
    ferry_error_set(error, FERRY_BAD_INPUT, "the solution must be an array or a field.");
  check_values(s, &p->solution, "the solution", subdomain, error);

  double numbers[8 + SIDES] = {p->tolerance,
                               (double)p->iterations,
                               p->exactly,
                               p->initial.kind,
                               number_of(&p->initial),
                               p->source.kind,
                               number_of(&p->source),
                               p->warm_start && p->solution.kind};
  for (int side = 0; side < SIDES; side++) {
    numbers[8 + side] = p->sides[side].kind != FERRY_NOT_GIVEN;
    check_side_values(s, &p->sides[side], side, error);
  }
  return check_ranks_agree(s, numbers, 8 + SIDES, "limits, kinds of value, or numbers", error);
}

/* Seconds go to solving, but for those that went to loading meanwhile. */
typedef struct {
  double start, halos;
} stopwatch;

static stopwatch start_watch(const ferry_poisson *s) {
  return (stopwatch){ferry_now() - s->facts.load_seconds, s->facts.halo_seconds};
}

/* The caller may use the device next. */
static ferry_poisson_result stop_watch(ferry_poisson *s, stopwatch watch, ferry_error *error) {
  ferry_job_wait(s->job, error);
  double seconds = ferry_now() - s->facts.load_seconds - watch.start;
  s->facts.solve_seconds += seconds;
  s->facts.compute_seconds += seconds - (s->facts.halo_seconds - watch.halos);
  return s->result;
}

static const ferry_poisson_result failed = {.ending = FERRY_POISSON_FAILED, .residual = NAN};

static bool is_solving(const ferry_poisson *s, ferry_error *error) {
  return (s && s->phase == SOLVING) ||
         ferry_fail(error, FERRY_BAD_INPUT, "no solve has begun on this solver.");
}

static void take_problem(ferry_poisson *s, const ferry_poisson_problem *problem) {
  s->problem = *problem;
  s->result = (ferry_poisson_result){.best = INFINITY};
  s->guess_notice[0] = '\0';
  s->tolerance = problem->tolerance ? problem->tolerance : default_tolerance;
  s->limit = problem->iterations || problem->exactly ? greater(problem->iterations, 0)
                                                     : s->method->most_iterations;
}

static bool prepare(ferry_poisson *s, const ferry_poisson_problem *problem, ferry_error *error) {
  double start = ferry_now() - s->facts.load_seconds, halos = s->facts.halo_seconds;
  if (!confirm_method(s, problem, error))
    return false;
  take_problem(s, problem);
  bool loaded = set_up_method(s, error) && load_problem(s, error);
  ferry_job_wait(s->job, error);
  s->facts.set_up_seconds += ferry_now() - s->facts.load_seconds - start;
  s->facts.halo_seconds = halos;
  return loaded;
}

ferry_poisson_result ferry_poisson_begin(ferry_poisson *s, const ferry_poisson_problem *problem,
                                         ferry_error *error) {
  KEEP_CALLERS_STATE;
  if (!s || !problem)
    ferry_error_set(error, FERRY_BAD_INPUT, "a solve needs a solver and a problem, not NULL.");
  if (!s)
    return failed;
  s->phase = NO_ANSWER;
  if (!ferry_job_settle(s->job, error) || !problem || !check_problem(s, problem, error) ||
      !prepare(s, problem, error))
    return failed;
  stopwatch watch = start_watch(s);
  if (!is_open(s) || find_open_sides(s, error))
    s->method->begin(s);
  start_watching_method(s);
  stop_watch(s, watch, error);
  if (!ferry_job_agree(s->job, error))
    return failed;
  s->phase = SOLVING;
  return s->result;
}

ferry_poisson_result ferry_poisson_resume(ferry_poisson *s, const ferry_poisson_result *saved,
                                          ferry_error *error) {
  KEEP_CALLERS_STATE;
  if (!is_solving(s, error))
    return failed;
  if (!saved || saved->iterations < 0)
    ferry_error_set(error, FERRY_BAD_INPUT, "there is no saved result to resume from.");
  if (!ferry_job_settle(s->job, error) || !saved)
    return failed;
  stopwatch watch = start_watch(s);
  s->guess_notice[0] = '\0';
  s->data.u_is_zero = false;
  /* The same, but at today's scale: the answer may have replaced the guess, with rounded edges. */
  double reference = s->result.reference;
  s->result = (ferry_poisson_result){
      .iterations = saved->iterations,
      .removed_mean = s->result.removed_mean,
      .reference = s->data.magnitude > 0 && reference > 0 ? reference : saved->reference,
      .best = saved->best,
      .stalls = saved->stalls};
  s->method->resume(s);
  start_watching_method(s);
  stop_watch(s, watch, error);
  return ferry_job_agree(s->job, error) ? s->result : failed;
}

static void give_guess_notice(ferry_poisson *s) {
  if (s->guess_notice[0] && !s->has_solved)
    ferry_job_notice(s->job, "%s", s->guess_notice);
  s->guess_notice[0] = '\0';
}

/* One step, or all that are left. */
static ferry_poisson_result take_steps(ferry_poisson *s, int64_t most, bool all,
                                       ferry_error *error) {
  KEEP_CALLERS_STATE;
  if (!is_solving(s, error))
    return failed;
  ferry_job_wait(s->job, error);
  stopwatch watch = start_watch(s);
  give_guess_notice(s);
  for (bool going = true; going && s->result.ending == FERRY_POISSON_GOING_ON; going = all) {
    s->method->step(s, greater(most, 1), error);
    reconsider_method(s, error);
  }
  return stop_watch(s, watch, error);
}

ferry_poisson_result ferry_poisson_step(ferry_poisson *s, int64_t most, ferry_error *error) {
  return take_steps(s, most, false, error);
}

static void write_piece(void *solver, grid_view view, ferry_box box, ferry_error *error) {
  const ferry_poisson *s = solver;
  ferry_copy_box(s->queue, view, ferry_field_view(&s->solution, 0, box), box);
  (void)error;
}

ferry_poisson_result ferry_poisson_end(ferry_poisson *s, ferry_error *error) {
  KEEP_CALLERS_STATE;
  if (!is_solving(s, error))
    return failed;
  s->phase = NO_ANSWER;
  if (!ferry_job_settle(s->job, error))
    return failed;
  stopwatch watch = start_watch(s);
  give_guess_notice(s);
  s->method->end(s, error);
  if (!s->result.ending)
    s->result.ending = FERRY_POISSON_INTERRUPTED;
  if (s->result.ending == FERRY_POISSON_OVERFLOWED)
    ferry_error_set(error, FERRY_WRONG_RESULT,
                    "after %lld iterations the residual is not finite: the values overflowed. "
                    "Nothing was written. Choose units that make them smaller.",
                    (long long)s->result.iterations);
  const ferry_values *solution = &s->problem.solution;
  if (solution->kind && solution->data != &s->solution)
    stream_values(s, solution, s->domain->subdomain, false, write_piece, s, error);
  s->has_solved = true;
  if (ferry_job_settle(s->job, error))
    s->phase = ANSWERED;
  s->result.converged &= !error->status;
  return stop_watch(s, watch, error);
}

ferry_poisson_result ferry_poisson_solve(ferry_poisson *s, const ferry_poisson_problem *problem,
                                         ferry_error *error) {
  ferry_poisson_result result = ferry_poisson_begin(s, problem, error);
  if (result.ending == FERRY_POISSON_FAILED)
    return result;
  take_steps(s, INT64_MAX, true, error);
  return ferry_poisson_end(s, error);
}

void solve_correction(ferry_poisson *s, double tolerance, ferry_error *error) {
  take_problem(s, &(ferry_poisson_problem){.tolerance = tolerance});
  s->data =
      (problem_facts){.magnitude = 1, .scale = 1, .u_is_zero = true, .guess_is_uniform = true};
  zero_field(s, s->fine.grid, s->fine.u);
  balance_regions(s);
  keep_means_of_guess(s, false);
  s->method->begin(s);
  while (s->result.ending == FERRY_POISSON_GOING_ON)
    s->method->step(s, INT64_MAX, error);
}
