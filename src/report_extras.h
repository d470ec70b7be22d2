/* What Ferry's own programs do with a report, beyond the installed header. */
#ifndef FERRY_REPORT_EXTRAS_H
#define FERRY_REPORT_EXTRAS_H

#include "ferry/report.h"

/* Collective. Moves the rows that each rank has added since the last call to rank 0, in rank
 * order. */
void ferry_report_collect(const ferry_job *job, ferry_report *report);

/* Frees the report without printing it. */
void ferry_report_discard(ferry_report *report);

#endif
