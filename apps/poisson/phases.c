/* A segmented image: the k of its labels, and how much of it each one fills. */
#include "poisson.h"

#include <math.h>

/* The list's count, if it has no such label. */
static int place_of(const phase_list *phases, double label) {
  int k = 0;
  while (k < phases->count && phases->labels[k] != label)
    k++;
  return k;
}

/* A NaN stays, for the solver to refuse. */
void phases_look_up(const phase_list *phases, double *values, int64_t count) {
  for (double *value = values; value < values + count; value++) {
    int k = place_of(phases, *value);
    *value = k < phases->count ? phases->k[k] : isnan(*value) ? *value : 0;
  }
}

void phases_count(phase_census *census, double label) {
  int k = place_of(census->phases, label), other = 0;
  census->points[k]++;
  if (k < census->phases->count || census->other_count == MANY_LABELS)
    return;
  while (other < census->other_count && census->others[other] != label)
    other++;
  census->others[other] = label;
  census->other_count += other == census->other_count;
}

bool phases_survey(run_state *run, ferry_error *error) {
  const phase_list *phases = run->inputs[COEFFICIENT].phases;
  const char *path = run->settings->inputs[COEFFICIENT].path;
  if (!phases)
    return true;
  phase_census census = {phases};
  input_census(run, COEFFICIENT, &census, error);
  if (!ferry_job_agree(run->job, error))
    return false;
  ferry_job_combine(run->job, census.points, phases->count + 1, MPI_DOUBLE, MPI_SUM);
  double all = census.points[phases->count], conducting = 0, sum = 0;
  for (int k = 0; k < phases->count; k++) {
    all += census.points[k];
    conducting += phases->k[k] > 0 ? census.points[k] : 0;
    sum += phases->k[k] * census.points[k];
    if (census.points[k] == 0)
      ferry_job_notice(run->job, "warning: --phases names the label %.9g, but %s has none.",
                       phases->labels[k], path);
  }
  run->porosity = conducting / all;
  run->mean_k = sum / all;
  if (ferry_job_max(run->job, census.other_count) == MANY_LABELS)
    ferry_job_notice(run->job,
                     "warning: %s has %d or more values that --phases does not name, and all get a "
                     "k of 0. If they are grey levels, or come from lossy compression, segment it "
                     "first.",
                     path, MANY_LABELS);
  return true;
}
