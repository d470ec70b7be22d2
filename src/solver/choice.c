/* Which method solves, if the caller names none. All ranks hold the same numbers here. */
#include "methods.h"

#include "direct/separation.h"
#include "ferry/timer.h"

/* Geometric multigrid takes holes, jumps and islands in its stride while they are few, and pores
 * while they are well connected. These limits are from random media of 64^3 to 256^3 cells. */
static const double most_rough = 0.25, least_porosity = 0.37;

static bool has_many_islands(const ferry_poisson *s) {
  return (double)s->hardness.islands > fmin(1000, fmax(16, s->facts.unknowns / 1000));
}

/* The first few iterations say little of the rest. */
enum { FEWEST_TELLING = 8 };

/* A caller's limit below this was set with another method in mind. */
enum { ALGEBRAIC_ITERATIONS = 50 };

typedef struct {
  ferry_poisson_method kind;
  const char *reason;
} choice;

static bool fits(const ferry_poisson *s, ferry_poisson_method kind) {
  return !(s->choice.too_large >> kind & 1);
}

static bool has_only_direct(const ferry_poisson *s) {
  return is_open(s) || (s->equation.is_stretched && !s->is_stored);
}

bool must_store(const ferry_poisson *s) {
  ferry_poisson_method named = s->options.method;
  if (is_open(s) || named == FERRY_METHOD_DIRECT || named == FERRY_METHOD_JACOBI)
    return false;
  return named == FERRY_METHOD_ALGEBRAIC ||
         (s->equation.is_stretched && (named || !direct_pays(s)));
}

static bool may_be_algebraic(const ferry_poisson *s, int64_t iterations_left) {
  return s->is_stored && iterations_left >= ALGEBRAIC_ITERATIONS && !algebraic_method.obstacle(s);
}

static double active_part(const ferry_poisson *s) {
  const grid_axis *axes = s->domain->decomposition.axes;
  return s->facts.unknowns /
         ((double)axes[0].points * (double)axes[1].points * (double)axes[2].points);
}

/* Why algebraic multigrid should be quicker, or NULL. */
static const char *why_hard(const ferry_poisson *s) {
  const hardness *h = &s->hardness;
  return h->by_holes > most_rough && active_part(s) < least_porosity
             ? "the pores are poorly connected"
         : h->rough > most_rough        ? "k is rough"
         : has_many_islands(s)          ? "k has many islands"
         : s->choice.multigrid_was_slow ? "geometric multigrid was slow"
                                        : NULL;
}

static choice choose(const ferry_poisson *s, const ferry_poisson_problem *p) {
  if (s->options.method)
    return (choice){s->options.method, "it was asked for"};
  if (has_only_direct(s))
    return (choice){FERRY_METHOD_DIRECT,
                    is_open(s) ? "the boundaries are open" : "the problem is separable"};
  if (p->exactly)
    return (choice){FERRY_METHOD_MULTIGRID, "a count of iterations was given"};
  if (s->options.kernel != FERRY_KERNEL_BEST)
    return (choice){FERRY_METHOD_MULTIGRID, "a kernel was named"};
  if (direct_pays(s) && fits(s, FERRY_METHOD_DIRECT))
    return (choice){FERRY_METHOD_DIRECT, "the problem is separable"};
  const char *hard = why_hard(s);
  if (hard && may_be_algebraic(s, p->iterations ? p->iterations : INT64_MAX) &&
      fits(s, FERRY_METHOD_ALGEBRAIC))
    return (choice){FERRY_METHOD_ALGEBRAIC, hard};
  return (choice){
      FERRY_METHOD_MULTIGRID,
      s->choice.too_large          ? "a quicker method does not fit in memory"
      : !direct_method.obstacle(s) ? "transforms would be slower on this grid"
      : hard                       ? "few iterations are allowed"
      : s->is_stored
          ? "the problem is not separable, and k is not hard enough for algebraic multigrid"
          : "the problem is not separable"};
}

/* Geometric multigrid needs the least memory, and is what is left. */
static bool plan_choice(ferry_poisson *s, const ferry_poisson_problem *p, ferry_error *error) {
  for (;;) {
    choice c = choose(s, p);
    bool has_other = !s->options.method && !has_only_direct(s) && c.kind != FERRY_METHOD_MULTIGRID;
    s->facts.method_reason = c.reason;
    if (plan_method(s, c.kind, has_other ? &(ferry_error){0} : error))
      return true;
    if (!has_other)
      return false;
    s->choice.too_large |= 1U << c.kind;
  }
}

bool choose_method(ferry_poisson *s, ferry_error *error) {
  s->choice.too_large = 0;
  return plan_choice(s, &(ferry_poisson_problem){0}, error);
}

bool confirm_method(ferry_poisson *s, const ferry_poisson_problem *problem, ferry_error *error) {
  bool is_outdated = choose(s, problem).kind == FERRY_METHOD_DIRECT && !confirm_libraries(s);
  choice c = choose(s, problem);
  s->facts.method_reason = c.reason;
  if (is_outdated || c.kind != s->method->kind)
    s->has_coefficients = plan_choice(s, problem, error);
  return s->has_coefficients;
}

void start_watching_method(ferry_poisson *s) {
  s->choice.first_iteration = s->result.iterations;
  s->choice.first_residual = s->choice.least_residual = s->result.residual;
}

/* Whether the iterations that are left, at the mean rate so far, would take longer than a solve by
 * algebraic multigrid with its set-up. The residual may hide a slow error, so those that are done
 * count too. */
static bool is_slow(const ferry_poisson *s) {
  double algebraic = 15 + 65 * active_part(s); /* in geometric iterations */
  double done = (double)(s->result.iterations - s->choice.first_iteration);
  double gained = log(s->choice.first_residual / s->choice.least_residual);
  double wanted = log(s->choice.least_residual / fmax(s->tolerance, epsilon_of(s)));
  return done >= algebraic || (done >= FEWEST_TELLING && done * wanted > algebraic * gained);
}

void reconsider_method(ferry_poisson *s, ferry_error *error) {
  ferry_poisson_ending ending = s->result.ending;
  s->choice.least_residual = fmin(s->choice.least_residual, s->result.residual);
  bool has_failed = s->result.reason == FERRY_POISSON_HIGH_CONTRAST;
  if (s->method != &preconditioned_method || s->choice.multigrid_was_slow ||
      !may_be_algebraic(s, s->limit - s->result.iterations) ||
      !(has_failed || (ending == FERRY_POISSON_GOING_ON && is_slow(s))))
    return;
  s->choice.multigrid_was_slow = true;
  if (choose(s, &s->problem).kind != FERRY_METHOD_ALGEBRAIC)
    return;
  double start = ferry_now();
  s->method->end(s, error);
  if (ferry_job_agree(s->job, error) &&
      (s->has_coefficients = plan_choice(s, &s->problem, error)) && set_up_method(s, error)) {
    s->result.remark[0] = '\0';
    s->method->resume(s);
  } else {
    s->result.ending = FERRY_POISSON_FAILED;
    s->phase = NO_ANSWER;
  }
  double seconds = ferry_now() - start; /* the caller's watch takes them for solving */
  s->facts.set_up_seconds += seconds;
  s->facts.solve_seconds -= seconds;
  s->facts.compute_seconds -= seconds;
}
