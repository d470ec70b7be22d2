#include "state.h"

#include "base/hash.h"
#include "ferry/timer.h"
#include "files/files.h"

#include <math.h>
#include <stdlib.h>

enum { FEW_BYTES = MIB };

/* Ranks that disagree on these would wait for each other's messages. */
static bool ranks_agree(const pipeline_plan *plan, ferry_error *error) {
  uint64_t digest = ferry_hash_at(plan->given->n, 2 * plan->total_count + !plan->given->trace);
  for (const planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++) {
    const ferry_pipeline_array *array = a->given;
    digest = ferry_hash(digest + ferry_hash_at(a->element_size, 4 * array->neighbours +
                                                                    2 * (int64_t)array->periodic +
                                                                    !array->input));
    if (a->is_total)
      digest = ferry_hash(digest + ferry_hash_at(a->table_size, 4 * array->type + array->how));
  }
  return ferry_ranks_match(plan->job, digest) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "the ranks describe different pipelines. Give all the same arrays and totals, "
                    "and as n the elements of all ranks together.");
}

/* Asking the system takes as long as many launches, so a call that allocates little does not. */
static bool check_memory(const pipeline_plan *plan, ferry_error *error) {
  double per_worker = (double)(plan->worker_host_bytes + plan->worker_check_bytes);
  double on_host = (double)plan->slices * plan->total_count * sizeof(double);
  for (const planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++) {
    per_worker += a->is_total ? (double)(whole_bytes(a) * (plan->on_host ? a->copies : 1)) : 0;
    on_host += a->is_table && a->given->input && a->copied_in ? (double)whole_bytes(a) : 0;
  }
  on_host += per_worker * plan->depth * plan->device_count;
  double on_device = ferry_ring_is_kept(plan) ? 0 : (double)plan_ring_bytes(plan);
  return ferry_job_max(plan->job, on_device + on_host) < FEW_BYTES ||
         ferry_job_check_memory(plan->job, on_device, on_host, "the pipeline", error);
}

static bool prepare(pipeline_run *run, ferry_error *error) {
  pipeline_plan *plan = &run->plan;
  const ferry_job *job = plan->job;
  const char *trace = plan->given->trace;
  if (ferry_pipeline_check_arguments(plan, error) && ferry_pipeline_choose_sizes(plan, error) &&
      trace && ferry_job_rank(job) == 0)
    ferry_check_text_output(trace, error);
  if (!ferry_job_agree(job, error) || !ranks_agree(plan, error) || !check_memory(plan, error))
    return false;

  run->slice_totals = ferry_allocate(plan->slices * plan->total_count, sizeof(double), error);
  if (trace)
    run->timeline.traced = ferry_allocate(FERRY_TRACED_SLICES, sizeof(traced_slice), error);
  ferry_ring_create(&run->ring, plan, error);
  return ferry_borders_fetch(&run->borders, plan, error);
}

/* The CPU's run shares these two mistakes, so comparing slices cannot find them. */
/* Only in a loop's first call: in a later one, a total may well come to zero. */
static void warn_of_idle_totals(const pipeline_run *run) {
  static const ferry_attachment_kind last_kernel = {sizeof(ferry_kernel *)};
  const pipeline_plan *plan = &run->plan;
  ferry_kernel **seen = ferry_job_attach(plan->job, &last_kernel, &(ferry_error){0});
  for (int k = 0; k < plan->total_count && plan->given->n > 0; k++) {
    bool moved = false;
    for (int64_t slice = 0; slice < plan->slices; slice++) {
      double part = run->slice_totals[slice * plan->total_count + k];
      moved |= part != 0 && !isinf(part);
    }
    bool is_idle = ferry_job_max(plan->job, moved) == 0;
    if (is_idle && seen && *seen != plan->given->kernel)
      ferry_job_notice(plan->job,
                       "warning: the total '%s' is zero or infinite in every slice. Does the "
                       "loop have a reduction clause for it, and set slice->totals[%d]?",
                       plan->given->totals[k].name, k);
  }
  if (seen)
    *seen = plan->given->kernel;
}

static bool run_and_watch(pipeline_run *run, ferry_error *error) {
  const pipeline_plan *plan = &run->plan;
  ferry_totals_reset(plan);
  if (!plan->given->check)
    return ferry_pipeline_schedule(run, error);
  uint64_t tables = ferry_check_tables(plan, &run->ring);
  if (ferry_pipeline_schedule(run, error) && ferry_check_tables(plan, &run->ring) != tables)
    ferry_error_set(
        error, FERRY_WRONG_RESULT,
        "the loop changes a FERRY_TABLE, of which every device has its own copy. Tables "
        "are only read; write to an array or a total.");
  if (!ferry_job_agree(plan->job, error))
    return false;
  warn_of_idle_totals(run);
  return true;
}

static bool combine_totals(const pipeline_run *run, double *totals, ferry_error *error) {
  const pipeline_plan *plan = &run->plan;
  void *by_rank = NULL;
  int count;
  ferry_totals_share(plan);
  ferry_pipeline_combine(plan, run->slice_totals, plan->slices, plan->total_count, totals);
  if (plan->total_count &&
      ferry_gather(plan->job, totals, plan->total_count, sizeof *totals, &by_rank, &count, error)) {
    if (by_rank)
      ferry_pipeline_combine(plan, by_rank, ferry_job_ranks(plan->job), plan->total_count, totals);
    ferry_broadcast(plan->job, totals, plan->total_count * (int)sizeof *totals, 0);
  }
  free(by_rank);
  return !error->status;
}

static void count_slices_and_residents(const pipeline_plan *plan, ferry_pipeline_result *result) {
  static const ferry_attachment_kind warning = {sizeof(bool), NULL};
  int64_t resident = 0, loaded = 0, streamed = 0;
  for (const planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++) {
    int64_t bytes = a->is_table ? whole_bytes(a) : plan->share.size * a->element_size;
    resident += a->resident ? bytes : 0;
    loaded += a->loading ? bytes : 0;
    streamed += a->given->resident && !a->resident && !plan->on_host && plan->slices ? bytes : 0;
  }
  int64_t sums[] = {plan->slices, resident, loaded, streamed};
  ferry_job_combine(plan->job, sums, 4, MPI_INT64_T, MPI_SUM);
  result->slices = sums[0];
  result->resident_bytes = sums[1];
  result->loaded_bytes = sums[2];
  result->streamed_bytes = sums[3];
  bool *warned = sums[3] ? ferry_job_attach(plan->job, &warning, &(ferry_error){0}) : NULL;
  if (warned && !*warned) {
    ferry_job_notice(plan->job,
                     "warning: %s of resident arrays do not fit on the devices, and are copied at "
                     "every call. Use more devices, or raise the device budget.",
                     ferry_bytes_text((double)sums[3]).text);
    *warned = true;
  }
}

static void summarise(const pipeline_run *run, ferry_pipeline_result *result) {
  const pipeline_plan *plan = &run->plan;
  int64_t most[] = {plan->slice_size, plan->depth,
                    plan->slices ? plan_ring_bytes(plan) + plan->resident_device_bytes : 0};
  count_slices_and_residents(plan, result);
  ferry_job_combine(plan->job, most, 3, MPI_INT64_T, MPI_MAX);
  result->slice_size = most[0];
  result->depth = most[1];
  result->device_bytes = most[2];
  ferry_timeline_summarise(&run->timeline, plan, result);
}

bool ferry_pipeline_run(const ferry_job *job, const ferry_pipeline *pipeline,
                        ferry_pipeline_result *result, ferry_error *error) {
  ferry_pipeline_result summary = {0};
  pipeline_run run = {.plan = {.job = job, .given = pipeline},
                      .timeline.lock = PTHREAD_MUTEX_INITIALIZER,
                      .totals_lock = PTHREAD_MUTEX_INITIALIZER};
  if (!ferry_job_agree(job, error)) /* which also lines up the ranks' clocks */
    return false;
  run.timeline.start = ferry_now();

  bool prepared = prepare(&run, error);
  bool done = prepared && run_and_watch(&run, error) && combine_totals(&run, summary.totals, error);
  ferry_ring_destroy(&run.ring, &run.plan);
  ferry_resident_record(&run.plan, prepared, done);
  if (done) {
    summarise(&run, &summary);
    summary.seconds = ferry_job_max(job, ferry_now() - run.timeline.start);
    done = !pipeline->trace || ferry_timeline_write(&run.timeline, &run.plan, error);
  }
  ferry_borders_free(&run.borders);
  free(run.slice_totals);
  free(run.timeline.traced);
  if (result)
    *result = summary;
  return done;
}
