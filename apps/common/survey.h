/* Visits every device of every rank, and reports on each. Nodes work at the same time. Within a
 * node, devices take turns, because they share its links, its memory and perhaps each other. */
#ifndef COMMON_SURVEY_H
#define COMMON_SURVEY_H

#include "common.h"
#include "ferry/progress.h"
#include "ferry/timer.h"
#include "job/job.h"
#include "program/program.h"

typedef struct {
  const ferry_job *job;
  ferry_report *report;
  const ferry_device *device; /* the visited one, or else the rank's first */

  bool has_times;

  /* During a visit. */
  ferry_job *alone; /* of this rank and device only */
  bool is_first;    /* the job's first device, on which the closing remarks are made */
  int device_index; /* among the rank's */
  int turn, turns;
  ferry_progress *progress;
} survey;

typedef void survey_visit(survey *s, void *context, ferry_error *error);

void survey_start(survey *s, const ferry_job *job);

/* Collective. Stops after the first turn in which any rank has an error. */
bool survey_devices(survey *s, survey_visit *visit, void *context, ferry_error *error);

/* Prints the report, unless there is an error other than a wrong result, and frees it. */
void survey_finish(survey *s, ferry_error *error);

/* For a visit: the rank's next device, in a ring. */
const ferry_device *survey_next_device(const survey *s);

/* For a visit. `fraction` is of this visit. */
void survey_progress(survey *s, double fraction, const char *what);

/* A row that names the visited device, and cells that end one. */
void survey_row(survey *s, const char *name);
void survey_timing(survey *s, ferry_timing timing, bool verified);

/* The bytes on the device that a visit may take by default, if it needs `on_host` times as many on
 * the host. */
double survey_room(const ferry_device *device, double on_host);

#endif
