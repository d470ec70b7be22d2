/* The result's way out: one pass over the field writes it, draws it and compares it. */
#ifndef POISSON_OUTPUT_H
#define POISSON_OUTPUT_H

#include "convergence.h"
#include "solver.h"

typedef struct {
  double error;             /* the built-in problem's largest; NaN if there is none */
  double darkest, lightest; /* the values at the ends of the picture's colours */
  bool written;
} output_summary;

/* Collective. Finds out before the solve whether the files could be written. */
bool output_check(const engine *e, const problem *p, ferry_error *error);

/* Collective. Replaces earlier files only once the new ones are whole and verified. */
bool output_write(solver *s, const problem *p, const convergence *c, output_summary *summary,
                  ferry_error *error);

#endif
