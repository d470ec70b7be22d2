/* How much of a segmented image each label fills. */
#include "poisson.h"

enum { MANY_LABELS = 16 };
typedef struct {
  const phase_list *phases;
  double points[MOST_PHASES + 1]; /* of each label, and then of all others */
  int other_count;
  double others[MANY_LABELS];
} phase_census;

static void count_label(void *context, double label) {
  phase_census *census = context;
  int k = place_of_label(census->phases, label), other = 0;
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
  run->inputs[COEFFICIENT].phases = NULL; /* so that it gives its labels */
  input_visit(run, COEFFICIENT, count_label, &census, error);
  run->inputs[COEFFICIENT].phases = phases;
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
