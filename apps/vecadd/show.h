/* The rows and the conclusions for one device. */
#ifndef VECADD_SHOW_H
#define VECADD_SHOW_H

#include "common/survey.h"
#include "vectors.h"

void show_ways(survey *s, const vectors *v, int64_t repeats, ferry_error *error);

/* Raises the intensity until the device has clearly won, or never will. */
void show_sweep(survey *s, vectors *v, int64_t repeats, ferry_error *error);

#endif
