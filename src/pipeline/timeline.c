#include "state.h"

#include "ferry/timer.h"

#include <math.h>
#include <stdio.h>

const char *const ferry_stage_names[FERRY_STAGES] = {"read", "copy-in", "kernel", "copy-out",
                                                     "write"};

void ferry_timeline_advance(pipeline_timeline *timeline, const pipeline_worker *worker,
                            traced_slice *slice, int stage) {
  pthread_mutex_lock(&timeline->lock);
  double now = slice->times[stage] = ferry_now() - timeline->start;
  int device = worker->device_index, last = stage - 1;
  if (stage > 0) {
    timeline->slice_seconds[last] += now - slice->times[last];
    if (--timeline->stages[device][last].slices == 0)
      timeline->stages[device][last].busy += now - timeline->stages[device][last].since;
  }
  if (stage < FERRY_STAGES && timeline->stages[device][stage].slices++ == 0)
    timeline->stages[device][stage].since = now;
  if (stage == FERRY_STAGES && timeline->traced && timeline->traced_count < FERRY_TRACED_SLICES)
    timeline->traced[timeline->traced_count++] = *slice;
  pthread_mutex_unlock(&timeline->lock);
}

void ferry_timeline_summarise(const pipeline_timeline *timeline, const pipeline_plan *plan,
                              ferry_pipeline_result *result) {
  double spent[FERRY_STAGES];
  for (int stage = 0; stage < FERRY_STAGES; stage++) {
    spent[stage] = timeline->slice_seconds[stage];
    for (int device = 0; device < plan->device_count; device++)
      result->busy[stage] = fmax(result->busy[stage], timeline->stages[device][stage].busy);
  }
  ferry_job_combine(plan->job, result->busy, FERRY_STAGES, MPI_DOUBLE, MPI_MAX);
  ferry_job_combine(plan->job, spent, FERRY_STAGES, MPI_DOUBLE, MPI_SUM);
  for (int stage = 0; stage < FERRY_STAGES; stage++)
    if (spent[stage] > spent[result->limit])
      result->limit = (ferry_stage)stage;
}

static void report_residents(ferry_report *report, const ferry_pipeline_result *result) {
  ferry_report_count(report, "resident_bytes", result->resident_bytes);
  ferry_report_count(report, "loaded_bytes", result->loaded_bytes);
  ferry_report_count(report, "streamed_bytes", result->streamed_bytes);
  if (result->streamed_bytes)
    ferry_report_remark(report,
                        "%s of resident arrays did not fit on the devices, and were streamed.",
                        ferry_bytes_text((double)result->streamed_bytes).text);
  else
    ferry_report_remark(report, "The resident arrays stayed on the devices: %s.",
                        ferry_bytes_text((double)result->resident_bytes).text);
}

void ferry_pipeline_report(ferry_report *report, const ferry_pipeline_result *result) {
  static const char *const keys[FERRY_STAGES] = {
      "read_seconds", "copy_in_seconds", "kernel_seconds", "copy_out_seconds", "write_seconds"};
  static const char *const meanings[FERRY_STAGES] = {
      "the disk, or the CPU's copies into pinned memory, which ferry_pinned_alloc would save",
      "the link to the device; only fewer bytes or more devices would help",
      "the copies are hidden behind it, so a faster kernel would pay",
      "the link from the device; only fewer bytes or more devices would help",
      "the disk, or the CPU's copies out of pinned memory, which ferry_pinned_alloc would save"};
  ferry_report_row(report, "stages");
  ferry_report_count(report, "slices", result->slices);
  ferry_report_count(report, "slice_size", result->slice_size);
  ferry_report_count(report, "depth", result->depth);
  ferry_report_count(report, "device_bytes", result->device_bytes);
  for (int stage = 0; stage < FERRY_STAGES; stage++)
    ferry_report_real(report, keys[stage], result->busy[stage]);
  ferry_report_text(report, "limit", result->slices ? ferry_stage_names[result->limit] : NULL);
  if (result->resident_bytes || result->streamed_bytes)
    report_residents(report, result);
  if (result->slices)
    ferry_report_remark(report, "The %s stage limits the run: %s.",
                        ferry_stage_names[result->limit], meanings[result->limit]);
}
