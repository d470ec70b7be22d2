/* The dense transform's matrix product: by cuBLAS, or else by its plain twin. */
#include "direct.h"

enum { TILE = 4 };

// NOLINTBEGIN(bugprone-macro-parentheses): one argument is a type
/* A tile at an edge repeats its last row or column. */
#define DEFINE_TILE(name, real)                                                                    \
  INLINE void name(const matrix_product *p, int64_t row, int64_t column, bool is_whole) {          \
    const real *a = p->a, *b = p->b;                                                               \
    real sums[TILE][TILE] = {{0}};                                                                 \
    int64_t rows[TILE], columns[TILE];                                                             \
    UNROLLED (int i = 0; i < TILE; i++) {                                                          \
      rows[i] = lesser(row + i, p->m - 1);                                                         \
      columns[i] = is_whole ? column + i : lesser(column + i, p->n - 1);                           \
    }                                                                                              \
    for (int64_t k = 0; k < p->k; k++)                                                             \
      UNROLLED (int i = 0; i < TILE; i++)                                                          \
        UNROLLED (int j = 0; j < TILE; j++)                                                        \
          sums[i][j] += a[rows[i] * p->k + k] * b[k * p->n + columns[j]];                          \
    UNROLLED (int i = 0; i < TILE; i++)                                                            \
      UNROLLED (int j = 0; j < TILE; j++)                                                          \
        ((real *)p->c)[rows[i] * p->n + columns[j]] = sums[i][j];                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_TILE(tile_f32, float)
DEFINE_TILE(tile_f64, double)

/* A CPU goes through the smaller matrix first, which stays in its cache. */
INLINE void multiply_tiles(const matrix_product *p) {
  int64_t down = groups_of(p->m, TILE), across = groups_of(p->n, TILE);
  bool goes_down = !FERRY_ON_GPU && p->m < p->n;
  FERRY_FOR_EACH (tile, down * across) {
    int64_t row = TILE * (goes_down ? tile % down : tile / across);
    int64_t column = TILE * (goes_down ? tile / down : tile % across);
    bool is_whole = !FERRY_ON_GPU && column + TILE <= p->n;
    if (p->is_f32 && is_whole)
      tile_f32(p, row, column, true);
    else if (p->is_f32)
      tile_f32(p, row, column, false);
    else if (is_whole)
      tile_f64(p, row, column, true);
    else
      tile_f64(p, row, column, false);
  }
}

FERRY_KERNEL(multiplier, matrix_product, multiply_tiles)

void multiply(ferry_queue *queue, ferry_cublas *blas, matrix_product p) {
  void *stream;
  if (!blas || p.m > INT32_MAX || p.n > INT32_MAX) {
    int64_t tiles = groups_of(p.m, TILE) * groups_of(p.n, TILE);
    ferry_queue_launch(queue, multiplier, ferry_loop_teams(queue->device, tiles, tiles * p.k), &p,
                       sizeof p);
  } else if (ferry_queue_lend(queue, &stream)) {
    bool started =
        ferry_cublas_start(blas, stream, p.is_f32, p.m, p.n, p.k, p.a, p.k, p.b, p.c, p.n);
    ferry_queue_take_back(queue, started ? NULL : "cuBLAS could not start a product");
  }
}
