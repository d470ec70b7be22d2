#include "deal.h"

#include "allocate.h"
#include "ferry/timer.h"
#include "files/draft.h"
#include "messages.h"

#include <math.h>
#include <stdlib.h>

/* Ranks that disagree on these would wait for each other's messages. */
static bool ranks_agree(const pipeline_plan *plan, ferry_error *error) {
  uint64_t digest = (uint64_t)plan->given->n * 2 + (plan->given->trace != NULL);
  digest = digest * 1000003 + (uint64_t)plan->total_count;
  for (const planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++)
    digest = (digest * 1000003 + (uint64_t)a->element_size) * 1000003 +
             2 * (uint64_t)a->given->neighbours + (a->given->input != NULL);
  uint64_t bits[] = {digest, ~digest};
  ferry_combine(plan->job, bits, 2, MPI_UINT64_T, MPI_BOR);
  return (bits[0] & bits[1]) == 0 ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "the ranks describe different pipelines. Give all the same arrays and totals, "
                    "and as n the elements of all ranks together.");
}

static bool prepare(pipeline_run *run, ferry_error *error) {
  pipeline_plan *plan = &run->plan;
  const ferry_job *job = plan->job;
  const char *trace = plan->given->trace;
  if (ferry_pipeline_check_arguments(plan, error) && ferry_pipeline_choose_sizes(plan, error) &&
      trace && job->rank == 0)
    ferry_check_writable(trace, 0, error);
  if (!ferry_job_agree(job, error) || !ranks_agree(plan, error))
    return false;

  double on_host = (double)plan->depth * plan->device_count *
                       (double)(plan->lane_host_bytes + plan->lane_check_bytes) +
                   (double)plan->slices * plan->total_count * sizeof(double);
  if (!ferry_job_check_memory(job, (double)plan_device_bytes(plan), on_host, "the pipeline", error))
    return false;
  run->slice_totals = ferry_allocate(plan->slices * plan->total_count, sizeof(double), error);
  if (trace)
    run->timeline.traced = ferry_allocate(FERRY_TRACED_SLICES, sizeof(traced_slice), error);
  ferry_ring_create(&run->ring, plan, error);
  return ferry_borders_fetch(&run->borders, plan, error);
}

/* A NaN stays, where fmin and fmax would drop it. */
static void combine_in_order(const pipeline_plan *plan, const double *parts, int64_t count,
                             double *totals) {
  for (int k = 0; k < plan->total_count; k++) {
    ferry_combination how = plan->given->totals[k].how;
    totals[k] = ferry_total_identity(how);
    for (int64_t index = 0; index < count; index++) {
      double part = parts[index * plan->total_count + k];
      if (how == FERRY_SUM)
        totals[k] += part;
      else if (isnan(part) || (how == FERRY_MIN ? part < totals[k] : part > totals[k]))
        totals[k] = part;
    }
  }
}

static bool combine_totals(const pipeline_run *run, double *totals, ferry_error *error) {
  const pipeline_plan *plan = &run->plan;
  void *by_rank = NULL;
  int count;
  combine_in_order(plan, run->slice_totals, plan->slices, totals);
  if (plan->total_count &&
      ferry_gather(plan->job, totals, plan->total_count, sizeof *totals, &by_rank, &count, error)) {
    if (by_rank)
      combine_in_order(plan, by_rank, plan->job->ranks, totals);
    ferry_broadcast(plan->job, totals, plan->total_count * (int)sizeof *totals, 0);
  }
  free(by_rank);
  return !error->status;
}

static void summarise(const pipeline_run *run, ferry_pipeline_result *result) {
  const pipeline_plan *plan = &run->plan;
  int64_t most[] = {plan->slice_size, plan->depth, plan->slices ? plan_device_bytes(plan) : 0};
  result->slices = plan->slices;
  ferry_combine(plan->job, &result->slices, 1, MPI_INT64_T, MPI_SUM);
  ferry_combine(plan->job, most, 3, MPI_INT64_T, MPI_MAX);
  result->slice_size = most[0];
  result->depth = most[1];
  result->device_bytes = most[2];
  ferry_timeline_summarise(&run->timeline, plan, result);
}

bool ferry_pipeline_run(const ferry_job *job, const ferry_pipeline *pipeline,
                        ferry_pipeline_result *result, ferry_error *error) {
  ferry_pipeline_result summary = {0};
  pipeline_run run = {.plan = {job, pipeline}, .timeline.lock = PTHREAD_MUTEX_INITIALIZER};
  if (!ferry_job_agree(job, error)) /* which also lines up the ranks' clocks */
    return false;
  run.timeline.start = ferry_now();

  bool done = prepare(&run, error) && ferry_pipeline_deal(&run, error) &&
              combine_totals(&run, summary.totals, error);
  ferry_ring_destroy(&run.ring, &run.plan);
  if (done) {
    summarise(&run, &summary);
    summary.seconds = ferry_max(job, ferry_now() - run.timeline.start);
    done = !pipeline->trace || ferry_timeline_write(&run.timeline, &run.plan, error);
  }
  ferry_borders_free(&run.borders);
  free(run.slice_totals);
  free(run.timeline.traced);
  if (result)
    *result = summary;
  return done;
}
