#include "survey.h"

#include "allocate.h"
#include "messages.h"
#include "vendor/gpu.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

void survey_start(survey *s, const ferry_job *job) {
  *s = (survey){job, ferry_report_create(job), job->devices};
}

bool survey_devices(survey *s, survey_visit *visit, void *context, ferry_error *error) {
  const ferry_job *job = s->job;
  int *counts = ferry_gather_on_node(job, &job->device_count, sizeof *counts, error);
  if (!counts)
    return false;
  int first = 0;
  for (int rank = 0; rank < job->node_rank; rank++)
    first += counts[rank];
  free(counts);

  s->turns = (int)ferry_max(job, first + job->device_count);
  s->progress = ferry_progress_start(job);
  for (s->turn = 0; s->turn < s->turns && !error->status; s->turn++) {
    if ((s->device = ferry_job_device(job, s->turn - first))) {
      ferry_job_isolate(job, s->device, &s->alone);
      s->leads = job->rank == 0 && s->turn == 0;
      omp_set_default_device(s->device->id);
      visit(s, context, error);
    }
    ferry_job_agree(job, error);
    if (s->turn + 1 < s->turns)
      survey_progress(s, 1, "the next device");
  }
  ferry_progress_end(&s->progress);
  s->device = &job->devices[0];
  omp_set_default_device(s->device->id);
  ferry_report_collect(job, s->report);
  return !error->status;
}

void survey_finish(survey *s, ferry_error *error) {
  if (s->has_times && s->job->devices[0].kind != FERRY_GPU)
    ferry_report_remark(s->report, "These times are a CPU's, and say nothing about a GPU.");
  if (error->status == FERRY_OK || error->status == FERRY_WRONG_RESULT)
    ferry_report_finish(s->report, error);
  else
    ferry_report_discard(s->report);
}

void survey_progress(survey *s, double fraction, const char *what) {
  ferry_progress_update(&s->progress, (s->turn + fraction) / s->turns, "%s", what);
}

void survey_row(survey *s, const char *name) {
  ferry_report_row(s->report, name);
  ferry_report_count(s->report, "rank", s->job->rank);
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
