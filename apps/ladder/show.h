/* Runs steps and puts them in the report. All of these are collective. */
#ifndef LADDER_SHOW_H
#define LADDER_SHOW_H

#include "trial.h"

/* t->step, with its first elements. */
bool show_step(trial *t, ferry_report *report, ferry_error *error);

/* Every step in one table, then slices against overlap as the intensity grows. */
bool show_all(trial *t, ferry_report *report, ferry_error *error);

#endif
