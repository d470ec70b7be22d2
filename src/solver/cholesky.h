/* The exact solve of a multigrid's coarsest level. Not collective. */
#ifndef SOLVER_CHOLESKY_H
#define SOLVER_CHOLESKY_H

#include "state.h"

enum { MOST_FACTORED = 1100 };

typedef struct {
  int64_t at;         /* in b and x */
  double volume, sum; /* b is multiplied by the first; the second is that of its row */

  int first, last; /* the first column of its envelope, and the last row that has its column */
  double *links;   /* by column; they become the factor's multipliers */
  double sum_size, pivot;
} unknown;

typedef struct {
  int count;
  unknown *unknowns;
  double *entries, *values;
} small_system;

/* Sets each unknown's place, volume and sum, and calls link_unknowns once for each link. It is
 * called twice, since the envelope must be known first. */
typedef void system_assembler(small_system *system, const void *context);
void link_unknowns(small_system *system, int one, int other, double link);

/* A row of the factor is entries[start + j], for first <= j < i. */
typedef struct {
  int at, first, start;
  double volume, pivot;
} factor_row;

typedef struct {
  factor_row *rows;
  double *entries;
  double *inverse; /* of the factor, and mirrored above the diagonal; NULL: solves substitute */
  double *halfway; /* between its two products */
  const float *b;  /* from the start of its storage, as is x */
  float *x;
  int64_t count;
} factor;

/* With room for so many entries in the envelope. */
factor lay_out_factor(const ferry_device *device, int64_t count, int64_t entries, layout *m);
void factorise(ferry_queue *queue, const factor *f, system_assembler *assemble, const void *context,
               ferry_error *error);
void solve_factored(ferry_queue *queue, factor f, const float *b, float *x);

#endif
