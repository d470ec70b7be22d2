#include "ferry/progress.h"

#include "ferry/timer.h"
#include "job/job.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { QUIET_SECONDS = 3, BAR_WIDTH = 16, TEXT_WIDTH = 42 };

struct ferry_progress {
  const ferry_job *job;
  double start, next;
  bool on_terminal, drawn;
};

/* NULL, which shows nothing, on a rank that does not speak or has no memory. */
ferry_progress *ferry_progress_start(const ferry_job *job) {
  ferry_progress *progress = ferry_job_speaks(job) ? malloc(sizeof *progress) : NULL;
  double now = ferry_now();
  if (progress)
    *progress = (ferry_progress){.job = job,
                                 .start = now,
                                 .next = now + QUIET_SECONDS,
                                 .on_terminal =
                                     ferry_job_setup_of(job)->is_program && isatty(STDERR_FILENO)};
  return progress;
}

static void describe_time_left(double elapsed, double fraction, char *text, size_t room) {
  double left = elapsed * (1 - fraction) / fraction;
  if (!(left < 1e7))
    snprintf(text, room, "starting");
  else if (left < 120)
    snprintf(text, room, "%.0f s left", left);
  else if (left < 7200)
    snprintf(text, room, "%.0f min left", left / 60);
  else
    snprintf(text, room, "%.1f h left", left / 3600);
}

void ferry_progress_update(ferry_progress *progress, double fraction, const char *format, ...) {
  double now = ferry_now();
  if (!progress || now < progress->next)
    return;

  double elapsed = now - progress->start;
  char text[1024], left[32];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  fraction = fmin(fmax(fraction, 0), 1);
  describe_time_left(elapsed, fraction, left, sizeof left);

  if (progress->on_terminal) {
    fprintf(stderr, "\r[%-*.*s] %3.0f%% %.*s, %s\033[K", BAR_WIDTH, (int)(fraction * BAR_WIDTH),
            "################", 100 * fraction, TEXT_WIDTH, text, left);
    progress->drawn = true;
    progress->next = now + 0.2;
  } else {
    ferry_job_notice(progress->job, "%.0f%%, %s, %s", 100 * fraction, text, left);
    progress->next = now + fmin(fmax(elapsed / 2, 10), 300); /* a day's log stays short */
  }
}

void ferry_progress_end(ferry_progress *progress) {
  if (progress && progress->drawn)
    fputs("\r\033[K", stderr);
  free(progress);
}
