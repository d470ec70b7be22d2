/* Results, printed by rank 0 as a table, or as --csv or --json ask. Every form names the back end
 * and the devices. Build the report on all ranks alike, or on rank 0 alone. */
#ifndef FERRY_REPORT_H
#define FERRY_REPORT_H

#include "job.h"

FERRY_API_BEGIN

typedef struct ferry_report ferry_report;

/* A lack of memory, here or later, is reported by ferry_report_finish. */
ferry_report *ferry_report_create(const ferry_job *job);

/* Starts a row; the calls below add cells to it. */
void ferry_report_row(ferry_report *report, const char *name);
void ferry_report_count(ferry_report *report, const char *key, int64_t value);
void ferry_report_real(ferry_report *report, const char *key, double value); /* NaN: null */
void ferry_report_flag(ferry_report *report, const char *key, bool value);
void ferry_report_text(ferry_report *report, const char *key, const char *value);

/* A sentence below the table; in JSON, an entry of "remarks". */
void ferry_report_remark(ferry_report *report, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Prints the report and frees it. */
bool ferry_report_finish(ferry_report *report, ferry_error *error);

FERRY_API_END

#endif
