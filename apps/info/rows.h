/* This rank's rows of each table. */
#ifndef INFO_ROWS_H
#define INFO_ROWS_H

#include "ferry/report.h"

/* One for each of its devices. */
void add_placement(ferry_report *report, const ferry_job *job);

/* One for each GPU of which it is the first user. */
void add_hardware(ferry_report *report, const ferry_job *job);

void add_software(ferry_report *report, const ferry_job *job);

#endif
