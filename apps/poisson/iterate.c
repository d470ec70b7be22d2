#include "iterate.h"

#include "checkpoint.h"
#include "ferry/progress.h"
#include "ferry/timer.h"
#include "jacobi.h"
#include "multigrid.h"
#include "singular.h"

#include <inttypes.h>

/* A first guess whose residual is this much above a zero guess's would only cost cycles. */
static const double hopeless_guess = 1e5;

static void discard_guess(const solver *s) {
  const engine *e = s->engine;
  e->kernels->clear(e->device, s->fine.u, s->fine.grid.pitch, solver_sum_task(s, NULL).region);
}

/* Residuals are relative to that of a zero guess. If that is zero, so is the solution. */
static norms start_afresh(solver *s, convergence *c, ferry_error *error) {
  const ferry_job *job = s->engine->job;
  if (s->singular)
    singular_centre_solution(s);
  norms of_guess = solver_measure(s, false, error);
  norms of_zero = c->settings->initial ? solver_measure(s, true, error) : of_guess;
  c->so_far.reference =
      of_zero.residual == 0 && c->exact_count ? of_guess.residual : of_zero.residual;
  if (c->exact_count)
    return of_guess;
  if (of_zero.residual == 0)
    ferry_job_notice(job, "the source and the edge values are all zero, and so is the solution.");
  else if (c->settings->method == MULTIGRID &&
           of_guess.residual > hopeless_guess * of_zero.residual)
    ferry_job_notice(job, "the first guess is far worse than zero, which is used in its place.");
  else
    return of_guess;
  discard_guess(s);
  return of_zero;
}

static bool start(solver *s, const problem *p, course *c, ferry_error *error) {
  convergence *progress = &c->convergence;
  if (s->singular)
    singular_balance_source(s, p, error);
  exchange_halos(s->fine.halos, s->fine.source, error);
  if (p->settings->restart && !checkpoint_read(s, p, &progress->so_far, error))
    return false;
  if (p->settings->restart)
    progress->recorded = progress->so_far.iterations;
  convergence_check(progress, p->settings->restart ? solver_measure(s, false, error)
                                                   : start_afresh(s, progress, error));
  c->first_iteration = progress->so_far.iterations;
  c->first_residual = progress->residual;
  if (progress->may_oscillate && !progress->exact_count)
    ferry_job_notice(s->engine->job,
                     "warning: with no Dirichlet side, Jacobi does not converge for "
                     "most sources. --method multigrid does.");
  return true;
}

/* Iterates up to `target`, or until it is interrupted. */
static bool advance(solver *s, course *c, int64_t target, ferry_progress *progress,
                    ferry_error *error) {
  int64_t *done = &c->convergence.so_far.iterations;
  bool jacobi = c->convergence.settings->method == JACOBI, interrupted = false;
  while (*done < target && !interrupted) {
    int count = jacobi ? (int)lesser(s->fine.grid.halo, target - *done) : 1;
    if (jacobi)
      jacobi_pass(s, count, *done / s->fine.grid.halo % 2, error);
    else
      multigrid_cycle(s, *done == c->first_iteration, error);
    if (!jacobi && s->singular)
      singular_centre_solution(s);
    *done += count;
    ferry_progress_update(progress, convergence_fraction(&c->convergence),
                          "%s %" PRId64 ", residual %.2e", jacobi ? "sweep" : "cycle", *done,
                          c->convergence.residual);
    interrupted = ferry_stop_requested(c->stop);
  }
  return !interrupted;
}

/* Also when the run ends with work left, or when that is the only checkpoint that it would make. */
static bool checkpoint_is_due(const convergence *c) {
  int64_t every = c->settings->checkpoint_every;
  bool unfinished = c->ending == INTERRUPTED || (c->ending == AT_LIMIT && !c->exact_count);
  return c->settings->checkpoint && c->ending != OVERFLOWED &&
         (unfinished || (every ? c->so_far.iterations % every == 0 : c->ending != GOING_ON));
}

bool iterate(solver *s, const problem *p, course *c, ferry_error *error) {
  const ferry_job *job = s->engine->job;
  int64_t every = p->settings->checkpoint_every;
  double began = ferry_now(), in_files = s->seconds.io;
  *c = (course){convergence_create(p), ferry_stop_create(job, p->settings->time_limit, error)};
  convergence *state = &c->convergence;
  if (!c->stop || !start(s, p, c, error))
    return false;

  ferry_progress *progress = ferry_progress_start(job);
  while (ferry_job_agree(job, error) && state->ending == GOING_ON) {
    int64_t done = state->so_far.iterations, check = convergence_next_check(state);
    int64_t target = every ? done + lesser(every - done % every, check - done) : check;
    bool whole = advance(s, c, target, progress, error);
    if (!whole || target == check)
      convergence_check(state, solver_measure(s, false, error));
    if (!whole && state->ending == GOING_ON)
      state->ending = INTERRUPTED;
    if (checkpoint_is_due(state) && ferry_job_agree(job, error))
      checkpoint_write(s, p, &state->so_far, error);
  }
  ferry_progress_end(progress);
  s->seconds.solve += ferry_now() - began - (s->seconds.io - in_files);
  return !error->status;
}
