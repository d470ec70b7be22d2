/* The built-in problem. Its solution is a sum of two products of waves that fit the boundaries. */
#ifndef POISSON_BUILT_IN_H
#define POISSON_BUILT_IN_H

#include "field.h"
#include "problem.h"

/* Fills a block with g = h*h*f. */
bool built_in_source(const problem *p, ferry_block block, double *values, ferry_error *error);

typedef struct {
  double largest, sum_of_squares;
} solution_error;

/* Adds a band's distance from the known solution to *sum. */
bool built_in_compare(const problem *p, const band *rows, solution_error *sum, ferry_error *error);

/* The most that the root-mean-square error can be, given that of the residual of h*h*f. */
double built_in_error_bound(const problem *p, double residual, double epsilon);

#endif
