/* The products of multigrid's coarsest level. Launches cost more than their work, so a block takes
 * a few rows through the first three, which need no other block's. */
#include "precision.h"

enum {
  ROWS = 2,
  THREADS = 288,
  AT_ONCE = 32 /* loads that are under way at once */,
  LONGEST = 288
};
typedef real row_block[ROWS][LONGEST];

typedef struct {
  real *out;
  const real *a, *b, *factors;
  int64_t out_pitch, b_pitch;
  int inner; /* a's columns */
} product;

INLINE void multiply(product p, row_block own_rows, int first, int rows, int columns) {
#ifdef __clang__
#pragma clang fp contract(on)
#endif
  FERRY_FOR_THREADS (k, rounded_up(p.inner, AT_ONCE))
    for (int64_t r = 0; r < ROWS; r++)
      own_rows[r][k] = k < p.inner && first + r < rows ? p.a[(first + r) * p.inner + k] : 0;
  FERRY_BLOCK_BARRIER
  FERRY_FOR_THREADS (column, columns) {
    double sums[ROWS] = {0};
#pragma GCC unroll 1
    for (int k = 0; k < p.inner; k += AT_ONCE) {
      real b[AT_ONCE];
#pragma GCC unroll 32
      for (int j = 0; j < AT_ONCE; j++)
        b[j] = k + j < p.inner ? p.b[(k + j) * p.b_pitch + column] : 0;
#pragma GCC unroll 32
      for (int j = 0; j < AT_ONCE; j++)
#pragma GCC unroll 4
        for (int r = 0; r < ROWS; r++)
          sums[r] += (double)own_rows[r][k + j] * b[j];
    }
#pragma GCC unroll 4
    for (int64_t r = 0; r < ROWS; r++)
      if (first + r < rows)
        p.out[(first + r) * p.out_pitch + column] =
            (real)(p.factors ? p.factors[(first + r) * columns + column] * sums[r] : sums[r]);
  }
  FERRY_BLOCK_BARRIER
}

INLINE void first_three_products(const wave_task *t) {
  FERRY_BLOCK_MEMORY row_block own_rows;
  int m = t->rows, n = t->columns;
  FERRY_FOR_BLOCKS (k, (m + ROWS - 1) / ROWS) {
    multiply((product){t->work, t->into_y, t->source, NULL, n, t->pitch, m},
             (real(*)[LONGEST])own_rows, ROWS * k, m, n);
    multiply((product){t->waves, t->work, t->into_x, t->factors, n, n, n},
             (real(*)[LONGEST])own_rows, ROWS * k, m, n);
    multiply((product){t->work, t->waves, t->out_of_x, NULL, n, n, n}, (real(*)[LONGEST])own_rows,
             ROWS * k, m, n);
  }
}

INLINE void last_product(const wave_task *t) {
  FERRY_BLOCK_MEMORY row_block own_rows;
  int m = t->rows, n = t->columns;
  FERRY_FOR_BLOCKS (k, (m + ROWS - 1) / ROWS)
    multiply((product){t->u, t->out_of_y, t->work, NULL, t->pitch, n, m},
             (real(*)[LONGEST])own_rows, ROWS * k, m, n);
}

FERRY_KERNEL(TYPED(into_waves), wave_task, first_three_products)
FERRY_KERNEL(TYPED(out_of_waves), wave_task, last_product)

void TYPED(solve_in_waves)(ferry_queue *queue, const wave_task *task) {
  int64_t blocks = queue->device->kind == FERRY_GPU ? groups_of(task->rows, ROWS) : 1;
  ferry_teams teams = ferry_device_teams(queue->device, blocks, THREADS);
  ferry_queue_launch(queue, TYPED(into_waves), teams, task, sizeof *task);
  ferry_queue_launch(queue, TYPED(out_of_waves), teams, task, sizeof *task);
}
