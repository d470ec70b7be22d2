/* The solve from its first residual to its last, for either method. */
#include "poisson.h"

#include <ferry/timer.h>

#include <inttypes.h>

/* A first guess with so many times a constant's residual would only cost cycles. */
static const double hopeless_guess = 1e5, poor_constant = 4;

static const char only_a_guess[] =
    "Values inside --initial are only a first guess: just its edges are held fixed.";

/* Measures what the stopping rule needs, and replaces the guess where a constant is the solution or
 * a far better start. Returns the norms of what is left. */
static poisson_norms survey_guess(run_state *run, ferry_error *error) {
  const settings *s = run->settings;
  convergence *c = &run->convergence;
  double mean = run->facts->edge_mean;
  poisson_centre(run->solver);
  poisson_norms guess = poisson_measure(run->solver, POISSON_AS_IT_IS, error);
  poisson_norms zero = guess, constant = guess;
  if (s->initial) {
    constant = zero = poisson_measure(run->solver, POISSON_UNKNOWNS_ZERO, error);
    c->source = poisson_measure(run->solver, POISSON_ALL_ZERO, error).residual;
  }
  if (mean != 0)
    constant = poisson_measure(run->solver, POISSON_UNKNOWNS_AT_EDGE_MEAN, error);
  c->so_far.reference = zero.residual == 0 && is_exact_count(s) ? guess.residual : zero.residual;
  c->residual_at_edge_mean = constant.residual;
  if (zero.residual == 0) {
    constant = zero;
    mean = 0;
  }

  bool uniform = run->facts->guess_is_uniform, solves = constant.residual == 0;
  bool hopeless = guess.residual > (uniform ? poor_constant : hopeless_guess) * constant.residual;
  bool replaced = !is_exact_count(s) && (solves || (hopeless && !is_jacobi(s)));
  if (replaced && solves)
    ferry_job_notice(run->job,
                     "with this source and these edge values, the solution is %g everywhere "
                     "inside.%s%s",
                     mean, uniform ? "" : " ", uniform ? "" : only_a_guess);
  else if (replaced && !uniform && !s->restart)
    ferry_job_notice(run->job,
                     "the first guess is far worse than %g, which is used in its place. %s", mean,
                     only_a_guess);
  else if (!uniform && guess.residual > constant.residual && !s->restart)
    ferry_job_notice(run->job, "note: the first guess fits worse than a constant. %s",
                     only_a_guess);
  if (replaced)
    poisson_set_unknowns(run->solver, mean);
  return replaced ? constant : guess;
}

static bool start(run_state *run, ferry_error *error) {
  convergence *c = &run->convergence;
  *c = convergence_create(run->settings, run->facts);
  poisson_norms first = survey_guess(run, error);
  double reference = c->so_far.reference;
  c->first_variation = first.variation;
  if (run->settings->restart) {
    if (!checkpoint_read(run, error))
      return false;
    /* The same, but at today's scale: --output may have replaced --initial, with rounded edges. */
    if (run->facts->magnitude > 0 && reference > 0)
      c->so_far.reference = reference;
    c->recorded = c->so_far.iterations;
    first = poisson_measure(run->solver, POISSON_AS_IT_IS, error);
  }
  convergence_check(c, first);
  run->first_iteration = c->so_far.iterations;
  run->first_residual = first.residual;
  if (is_jacobi(run->settings) && run->facts->has_checkerboard && !is_exact_count(run->settings))
    ferry_job_notice(run->job, "warning: with no Dirichlet side, Jacobi does not converge for "
                               "most sources. --method multigrid does.");
  return true;
}

/* Iterates up to `target`, or until it is interrupted. */
static bool advance(run_state *run, int64_t target, ferry_progress *progress, ferry_error *error) {
  convergence *c = &run->convergence;
  bool interrupted = false;
  while (c->so_far.iterations < target && !interrupted) {
    c->so_far.iterations += poisson_iterate(run->solver, target - c->so_far.iterations, error);
    ferry_progress_update(progress, convergence_fraction(c), "%s %" PRId64 ", residual %.2e",
                          is_jacobi(run->settings) ? "sweep" : "cycle", c->so_far.iterations,
                          c->residual);
    interrupted = ferry_stop_requested(run->stop);
  }
  return !interrupted;
}

/* Also when the run ends with work left, or when that is the only checkpoint that it would make. */
static bool checkpoint_is_due(const convergence *c) {
  int64_t every = c->settings->checkpoint_every;
  bool unfinished =
      c->ending == INTERRUPTED || (c->ending == AT_LIMIT && !is_exact_count(c->settings));
  return c->settings->checkpoint && c->ending != OVERFLOWED &&
         (unfinished || (every ? c->so_far.iterations % every == 0 : c->ending != GOING_ON));
}

bool iterate(run_state *run, ferry_error *error) {
  convergence *c = &run->convergence;
  int64_t every = run->settings->checkpoint_every;
  double began = ferry_now();
  if (!start(run, error))
    return false;

  ferry_progress *progress = ferry_progress_start(run->job);
  while (ferry_job_agree(run->job, error) && c->ending == GOING_ON) {
    int64_t done = c->so_far.iterations, check = convergence_next_check(c);
    int64_t target =
        every && every - done % every < check - done ? done + every - done % every : check;
    bool whole = advance(run, target, progress, error);
    if (!whole || target == check)
      convergence_check(c, poisson_measure(run->solver, POISSON_AS_IT_IS, error));
    if (!whole && c->ending == GOING_ON)
      c->ending = INTERRUPTED;
    if (checkpoint_is_due(c))
      checkpoint_write(run, error);
  }
  ferry_progress_end(progress);
  run->seconds = ferry_now() - began - run->file_seconds;
  return !error->status;
}
