/* The products of multigrid's coarsest level. Launches cost more than their work, so a team takes
 * a few rows through the first three, which need no other team's. */
#include "precision.h"

enum { ROWS = 2, TEAM = 288, BATCH = 32 /* loads that are under way at once */, LONGEST = 288 };
typedef real row_block[ROWS][LONGEST];

#if defined __NVPTX__ || defined __AMDGCN__
#define TEAM_MEMORY static __attribute__((address_space(3), loader_uninitialized))
#else
#define TEAM_MEMORY /* a CPU's team is one thread */
#endif

typedef struct {
  real *out;
  const real *a, *b, *factors;
  int64_t out_pitch, b_pitch;
  int inner; /* a's columns */
} product;

static inline __attribute__((always_inline)) void multiply(product p, row_block own_rows, int first,
                                                           int rows, int columns) {
#ifdef __clang__
#pragma clang fp contract(on)
#endif
  for (int k = omp_get_thread_num(); k < rounded_up(p.inner, BATCH); k += omp_get_num_threads())
    for (int64_t r = 0; r < ROWS; r++)
      own_rows[r][k] = k < p.inner && first + r < rows ? p.a[(first + r) * p.inner + k] : 0;
#pragma omp barrier
  for (int column = omp_get_thread_num(); column < columns; column += omp_get_num_threads()) {
    double sums[ROWS] = {0};
#pragma GCC unroll 1
    for (int k = 0; k < p.inner; k += BATCH) {
      real b[BATCH];
#pragma GCC unroll 32
      for (int j = 0; j < BATCH; j++)
        b[j] = k + j < p.inner ? p.b[(k + j) * p.b_pitch + column] : 0;
#pragma GCC unroll 32
      for (int j = 0; j < BATCH; j++)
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
#pragma omp barrier
}

void TYPED(solve_in_waves)(const ferry_device *device, const wave_task *task) {
  const real *g = task->source, *into_x = task->into_x, *into_y = task->into_y;
  const real *factors = task->factors, *out_of_x = task->out_of_x, *out_of_y = task->out_of_y;
  real *u = task->u, *work = task->work, *waves = task->waves;
  int64_t pitch = task->pitch;
  int m = task->rows, n = task->columns;
  ferry_teams teams = device->kind == FERRY_GPU ? (ferry_teams){(int)groups_of(m, ROWS), TEAM}
                                                : (ferry_teams){1, 1};

#pragma omp target teams device(device->id) num_teams(teams.count) thread_limit(teams.size)        \
    is_device_ptr(g, into_x, into_y, factors, out_of_x, work, waves)
#pragma omp parallel
  for (int row = ROWS * omp_get_team_num(); row < m; row += ROWS * omp_get_num_teams()) {
    TEAM_MEMORY row_block own_rows;
    multiply(
        (product){.out = work, .a = into_y, .b = g, .out_pitch = n, .b_pitch = pitch, .inner = m},
        (real(*)[LONGEST])own_rows, row, m, n);
    multiply((product){.out = waves,
                       .a = work,
                       .b = into_x,
                       .factors = factors,
                       .out_pitch = n,
                       .b_pitch = n,
                       .inner = n},
             (real(*)[LONGEST])own_rows, row, m, n);
    multiply(
        (product){.out = work, .a = waves, .b = out_of_x, .out_pitch = n, .b_pitch = n, .inner = n},
        (real(*)[LONGEST])own_rows, row, m, n);
  }

#pragma omp target teams device(device->id) num_teams(teams.count) thread_limit(teams.size)        \
    is_device_ptr(out_of_y, work, u)
#pragma omp parallel
  for (int row = ROWS * omp_get_team_num(); row < m; row += ROWS * omp_get_num_teams()) {
    TEAM_MEMORY row_block own_rows;
    multiply(
        (product){.out = u, .a = out_of_y, .b = work, .out_pitch = pitch, .b_pitch = n, .inner = m},
        (real(*)[LONGEST])own_rows, row, m, n);
  }
}
