/* The solver's remarks know no options. These add the ones that would help. */
#include "poisson.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_FUSED_SWEEPS = 10 };

bool fell_short(const run_state *run) {
  return run->result.ending == FERRY_POISSON_AT_LIMIT ? !is_exact_count(run->settings)
                                                      : !run->result.converged;
}

/* A mode that Jacobi never damps. */
static bool has_checkerboard(const ferry_poisson_options *options) {
  for (int side = 0; side < 4; side++)
    if (options->sides[side] == FERRY_BC_DIRICHLET ||
        (options->sides[side] == FERRY_BC_PERIODIC && options->size[side / 2] % 2))
      return false;
  return true;
}

/* Problems that have an answer, but hardly the one that was meant. */
void explain_problem(const run_state *run) {
  const argument *inputs = run->settings->inputs;
  if (run->facts->unknowns == 0)
    ferry_job_notice(run->job, "warning: every point is fixed or inactive, and keeps its value.");
  else if (inputs[FIXED].option && !inputs[INITIAL].option && run->result.reference == 0)
    ferry_job_notice(run->job, "warning: the answer is 0. --fixed says only which points are "
                               "fixed; give their values with --initial.");
}

void explain_method(const run_state *run) {
  int64_t wish = run->settings->fuse;
  int depth = run->facts->fuse;
  if (wish && !run->options.jacobi)
    ferry_job_notice(run->job, "warning: --fuse is for --method jacobi, and is ignored.");
  else if (depth < wish)
    ferry_job_notice(
        run->job, "--fuse %" PRId64 " is lowered to %d, %s. The result is the same.", wish, depth,
        depth == MOST_FUSED_SWEEPS ? "the most there is" : "the width of the thinnest subdomain");
  if (run->options.jacobi && has_checkerboard(&run->options) && !is_exact_count(run->settings))
    ferry_job_notice(run->job, "warning: with no Dirichlet side, Jacobi does not converge for "
                               "most sources. --method multigrid does.");
}

static const char *advice(const run_state *run) {
  static const char *const when_spoilt[] = {
      [FERRY_POISSON_NO_REASON] = "",
      [FERRY_POISSON_WEAK_SOURCE] =
          " Subtract a large constant from --initial and the boundary values.",
      [FERRY_POISSON_SMALL_SWEEPS] =
          " Use --method multigrid, or subtract the boundary values' large constant.",
      [FERRY_POISSON_HIGH_CONTRAST] =
          " Fix a conductor's points with --fixed, and give an insulator a k of 0."};
  switch (run->result.ending) {
  case FERRY_POISSON_SPOILT:
    return when_spoilt[run->result.reason];
  case FERRY_POISSON_OSCILLATING:
    return " Use --method multigrid.";
  case FERRY_POISSON_AT_LIMIT:
    return run->options.jacobi
               ? " Allow more with --iterations and --tolerance together, or use --method "
                 "multigrid."
               : " Allow more with --iterations and --tolerance together.";
  case FERRY_POISSON_NO_SOLUTION:
    return " Make --source balance in that region, or anchor it with --fixed or --shift.";
  default:
    return "";
  }
}

void explain_ending(const run_state *run, ferry_error *error) {
  const ferry_poisson_result *result = &run->result;
  bool at_floor =
      result->ending == FERRY_POISSON_AT_FLOOR || result->ending == FERRY_POISSON_SPOILT;
  const char *remedy =
      at_floor && run->options.type == FERRY_F32 ? " --precision f64 goes further." : "";
  if (result->ending == FERRY_POISSON_INTERRUPTED) {
    char when[64];
    snprintf(when, sizeof when, "after %" PRId64 " iterations", result->iterations);
    ferry_run_explain_stop(run->rules, when, error);
  } else if (fell_short(run)) {
    ferry_error_set(error, FERRY_STOPPED, "%s%s%s", result->remark, advice(run), remedy);
  } else if (at_floor) {
    ferry_job_notice(run->job, "%s%s", result->remark, remedy);
  }
}
