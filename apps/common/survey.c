#include "survey.h"

#include "base/base.h"
#include "device/vendor/gpu.h"
#include "job/job.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

void survey_start(survey *s, const ferry_job *job) {
  *s = (survey){.job = job, .report = ferry_report_create(job), .device = ferry_job_device(job, 0)};
}

bool survey_devices(survey *s, survey_visit *visit, void *context, ferry_error *error) {
  const ferry_job *job = s->job;
  int *counts =
      ferry_gather_on_node(job, &(int){ferry_job_device_count(job)}, sizeof *counts, error);
  if (!counts)
    return false;
  int first = 0;
  for (int rank = 0; rank < ferry_job_node(job)->rank; rank++)
    first += counts[rank];
  free(counts);

  s->turns = (int)ferry_job_max(job, first + ferry_job_device_count(job));
  s->progress = ferry_progress_start(job);
  for (s->turn = 0; s->turn < s->turns && !error->status; s->turn++) {
    s->device_index = s->turn - first;
    s->device = ferry_job_device(job, s->device_index);
    if (s->device && (s->alone = ferry_job_isolate(job, s->device, error))) {
      s->is_first = ferry_job_rank(job) == 0 && s->turn == 0;
      omp_set_default_device(s->device->id);
      visit(s, context, error);
      ferry_job_destroy(s->alone);
    }
    ferry_job_agree(job, error);
    if (s->turn + 1 < s->turns)
      survey_progress(s, 1, "the next device");
  }
  ferry_progress_end(s->progress);
  s->device = ferry_job_device(job, 0);
  omp_set_default_device(s->device->id);
  ferry_report_collect(job, s->report);
  return !error->status;
}

void survey_finish(survey *s, ferry_error *error) {
  if (s->has_times && ferry_job_device(s->job, 0)->kind != FERRY_GPU)
    ferry_report_remark(s->report, "These times are a CPU's, and say nothing about a GPU.");
  if (error->status == FERRY_OK || error->status == FERRY_WRONG_RESULT)
    ferry_report_finish(s->report, error);
  else
    ferry_report_discard(s->report);
}

const ferry_device *survey_next_device(const survey *s) {
  return ferry_job_device(s->job, (s->device_index + 1) % ferry_job_device_count(s->job));
}

void survey_progress(survey *s, double fraction, const char *what) {
  ferry_progress_update(s->progress, (s->turn + fraction) / s->turns, "%s", what);
}

void survey_row(survey *s, const char *name) {
  ferry_report_row(s->report, name);
  ferry_report_count(s->report, "rank", ferry_job_rank(s->job));
  ferry_report_device(s->report, "device", s->device);
}

void survey_timing(survey *s, ferry_timing timing, bool verified) {
  s->has_times = true;
  ferry_report_real(s->report, "seconds", timing.median);
  ferry_report_real(s->report, "spread", timing.spread);
  ferry_report_flag(s->report, "verified", verified);
}

double survey_room(const ferry_device *device, double on_host) {
  double host = ferry_host_memory_available();
  return 0.8 * (device->kind == FERRY_GPU
                    ? fmin(ferry_gpu_memory_available(device->id), host / on_host)
                    : host / (1 + on_host));
}
