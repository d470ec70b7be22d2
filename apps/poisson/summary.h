#ifndef POISSON_SUMMARY_H
#define POISSON_SUMMARY_H

#include "iterate.h"
#include "output.h"

/* Collective. Prints the report. `bandwidth` is the devices' in bytes per second, and `error`
 * holds any failure so far. */
void summary_print(const solver *s, const problem *p, const course *c, const output_summary *output,
                   double bandwidth, ferry_error *error);

#endif
