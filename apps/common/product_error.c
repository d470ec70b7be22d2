/* Freivalds' check: c x must equal a (b x) for a random x. It takes only three passes over the
 * matrices, shares no code with any kernel, and every element of c counts in it. */
#include "product.h"

#include "base/base.h"
#include "common.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef long double wide; /* its own rounding and range do not matter beside f64's */

typedef struct {
  wide dot, squares;
} row_sums;

static row_sums sum_row(const product *p, const void *matrix, int64_t first, int64_t count,
                        const wide *x) {
  row_sums sums = {0};
  for (int64_t j = 0; j < count; j++) {
    wide value = product_value(p, matrix, first + j);
    sums.dot += value * x[j];
    sums.squares += value * value;
  }
  return sums;
}

double product_error(const product *p, ferry_error *error) {
  wide *x = ferry_allocate(p->n + 2 * p->k, sizeof *x, error), b_squares = 0;
  if (!x)
    return NAN;
  wide *bx = x + p->n, *row_squares = bx + p->k;
  for (int64_t j = 0; j < p->n; j++)
    x[j] = (noise_bits(3, j) & 1 ? 0.5 : -0.5) * (1 + noise_fraction(4, j));

#pragma omp parallel for
  for (int64_t i = 0; i < p->k; i++) {
    row_sums b = sum_row(p, p->on_host.b, i * p->pitch, p->n, x);
    bx[i] = b.dot;
    row_squares[i] = b.squares;
  }
  for (int64_t i = 0; i < p->k; i++)
    b_squares += row_squares[i];

  /* Products below the smallest normal number lose digits that no relative bound covers. */
  wide floor = (p->single ? FLT_MIN : DBL_MIN) * sqrtl((wide)p->n * (wide)p->k);
  double worst = 0;
#pragma omp parallel for reduction(max : worst)
  for (int64_t i = 0; i < p->m; i++) {
    row_sums a = sum_row(p, p->on_host.a, i * p->depth, p->k, bx);
    row_sums c = sum_row(p, p->on_host.c, i * p->pitch, p->n, x);
    double relative = (double)(fabsl(c.dot - a.dot) / (sqrtl(a.squares * b_squares) + floor));
    worst = isnan(relative) ? INFINITY : fmax(worst, relative);
  }
  free(x);
  return worst;
}

/* A sum of k products errs by at most k half-epsilons, and the random signs of x keep a row's
 * total within eight times that. With random inputs, the errors do not grow with k at all. */
double product_tolerance(const product *p) {
  double worst_case = 4 * ((double)p->k + 1);
  return (p->single ? FLT_EPSILON : DBL_EPSILON) * (p->random ? fmin(worst_case, 16) : worst_case);
}
