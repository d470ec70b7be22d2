/* A first kernel: one team of four threads, each of which writes its own element.
 *
 *   ferry-launch first
 */
#include "launch.h"

#include <omp.h>
#include <stdio.h>

enum { THREADS = 4 };

void show_first(survey *s, void *context, ferry_error *error) {
  (void)context;
  int data[THREADS] = {0};
  ferry_teams teams = ferry_device_teams(s->device, 1, THREADS);

#pragma omp target teams num_teams(1) thread_limit(teams.size) map(tofrom : data)
#pragma omp parallel
  for (int thread = omp_get_thread_num(); thread < THREADS; thread += omp_get_num_threads())
    data[thread] += 2 * (omp_get_team_num() + thread);

  char values[64];
  snprintf(values, sizeof values, "%d %d %d %d", data[0], data[1], data[2], data[3]);
  for (int thread = 0; thread < THREADS; thread++)
    if (data[thread] != 2 * thread)
      ferry_error_set(error, FERRY_WRONG_RESULT, "thread %d on %s wrote %d, not %d.", thread,
                      label_of(s->device).text, data[thread], 2 * thread);
  survey_row(s, "first");
  ferry_report_text(s->report, "values", values);
  ferry_report_flag(s->report, "verified", !error->status);
  if (s->is_first && !error->status) {
    ferry_report_remark(s->report, "%s", values);
    ferry_report_remark(s->report, "Every thread ran the same line; only its number differed.");
  }
}
