/* What Ferry's own programs do with a report, beyond the installed header. */
#ifndef FERRY_REPORT_EXTRAS_H
#define FERRY_REPORT_EXTRAS_H

#include "ferry/report.h"

/* Cells that are null where there is nothing to say; the host, or NULL, has no device number. */
void ferry_report_count_if(bool known, ferry_report *report, const char *key, int64_t value);
void ferry_report_flag_if(bool known, ferry_report *report, const char *key, bool value);
void ferry_report_device(ferry_report *report, const char *key, const ferry_device *device);

/* Collective. Moves the rows that each rank has added since the last call to rank 0, in rank
 * order. */
void ferry_report_collect(const ferry_job *job, ferry_report *report);

/* Frees the report without printing it. */
void ferry_report_discard(ferry_report *report);

#endif
