/* On the host's cores: a few rows of c at a time stay in vector registers, and a panel of b in the
 * cache. A tuned BLAS is faster still. */
#include "base/real.h"
#include "common/common.h"
#include "kernels.h"

enum { ROWS = 6, COLUMNS = 64 / sizeof(real), PANEL_ROWS = 96, PANEL_DEPTH = 256 };

static inline int64_t least(int64_t a, int64_t b) {
  return a < b ? a : b;
}

/* A copy, because the rows of b may all fall into one set of the cache. Zeros fill up its edge. */
typedef struct {
  real values[PANEL_DEPTH][COLUMNS];
  int64_t first, depth, j, columns;
} panel;

static inline void copy_panel(const product *p, panel *b) {
  const real *from = (const real *)p->on_host.b + b->first * p->pitch + b->j;
  for (int64_t l = 0; l < b->depth; l++)
    for (int column = 0; column < COLUMNS; column++)
      b->values[l][column] = column < b->columns ? from[l * p->pitch + column] : 0;
}

/* Adds the panel's part to some rows of c. Rows beyond the last repeat it, and are not stored. */
static inline __attribute__((always_inline)) void add_patch(const product *p, const panel *b,
                                                            int64_t i, int64_t rows) {
  const real *a[ROWS];
  real *c = (real *)p->on_host.c + i * p->pitch + b->j, sums[ROWS][COLUMNS] = {{0}};
  for (int row = 0; row < ROWS; row++)
    a[row] = (const real *)p->on_host.a + (i + least(row, rows - 1)) * p->depth + b->first;
  for (int64_t l = 0; l < b->depth; l++)
#pragma GCC unroll 8
    for (int row = 0; row < ROWS; row++)
#pragma omp simd
      for (int column = 0; column < COLUMNS; column++)
        sums[row][column] += a[row][l] * b->values[l][column];
  for (int64_t row = 0; row < rows; row++, c += p->pitch)
    for (int64_t column = 0; column < b->columns; column++)
      c[column] = sums[row][column] + (b->first ? c[column] : 0);
}

CPU_CLONES static void TYPED(multiply_rows)(const product *p, int64_t begin, int64_t end) {
  panel b;
  for (b.first = 0; b.first < p->k; b.first += PANEL_DEPTH)
    for (b.j = 0; b.j < p->n; b.j += COLUMNS) {
      b.depth = least(PANEL_DEPTH, p->k - b.first);
      b.columns = least(COLUMNS, p->n - b.j);
      copy_panel(p, &b);
      for (int64_t i = begin; i < end; i += ROWS)
        add_patch(p, &b, i, least(ROWS, end - i));
    }
}

void TYPED(product_cpu)(const product *p) {
#pragma omp parallel for schedule(dynamic)
  for (int64_t i = 0; i < p->m; i += PANEL_ROWS)
    TYPED(multiply_rows)(p, i, least(i + PANEL_ROWS, p->m));
}
