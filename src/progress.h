/* Progress on rank 0's stderr once work has lasted a few seconds: a bar on a terminal,
 * occasional lines in a job log. */
#ifndef FERRY_PROGRESS_H
#define FERRY_PROGRESS_H

#include "ferry/job.h"

typedef struct {
  const ferry_job *job;
  double start, next;
  bool on_terminal, drawn;
} ferry_progress;

ferry_progress ferry_progress_start(const ferry_job *job);

/* `fraction` runs from 0 to 1. Cheap when nothing is due. */
void ferry_progress_update(ferry_progress *progress, double fraction, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void ferry_progress_end(ferry_progress *progress);

#endif
