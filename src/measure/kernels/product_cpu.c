/* On the host's cores: a few rows of c at a time stay in vector registers, and a panel of b in the
 * cache. A tuned BLAS is faster still. */
#include "kernels.h"
#include "measure/cpu_clones.h"
#include "real.h"

enum { ROWS = 4, COLUMNS = 64 / sizeof(real), PANEL_ROWS = 64, PANEL_DEPTH = 256 };

static inline int64_t least(int64_t a, int64_t b) {
  return a < b ? a : b;
}

/* Adds part of the sums to a patch of c. Constant sizes let the compiler use registers. */
static inline __attribute__((always_inline)) void add_patch(const product *p, int64_t i, int64_t j,
                                                            int64_t first, int rows, int columns) {
  const real *a = (const real *)p->on_host.a + i * p->depth, *b = (const real *)p->on_host.b + j;
  real *c = (real *)p->on_host.c + i * p->pitch + j, sums[ROWS][COLUMNS] = {{0}};
  for (int64_t l = first; l < least(first + PANEL_DEPTH, p->k); l++)
    for (int row = 0; row < rows; row++)
#pragma omp simd
      for (int column = 0; column < columns; column++)
        sums[row][column] += a[row * p->depth + l] * b[l * p->pitch + column];
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++)
      c[row * p->pitch + column] = sums[row][column] + (first ? c[row * p->pitch + column] : 0);
}

CPU_CLONES static void TYPED(multiply_rows)(const product *p, int64_t begin, int64_t end) {
  for (int64_t first = 0; first < p->k; first += PANEL_DEPTH)
    for (int64_t j = 0; j < p->n; j += COLUMNS)
      for (int64_t i = begin; i < end; i += ROWS)
        if (i + ROWS <= end && j + COLUMNS <= p->n)
          add_patch(p, i, j, first, ROWS, COLUMNS);
        else
          add_patch(p, i, j, first, (int)least(ROWS, end - i), (int)least(COLUMNS, p->n - j));
}

void TYPED(product_cpu)(const product *p) {
#pragma omp parallel for schedule(dynamic)
  for (int64_t i = 0; i < p->m; i += PANEL_ROWS)
    TYPED(multiply_rows)(p, i, least(i + PANEL_ROWS, p->m));
}
