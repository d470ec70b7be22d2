/* Fused sweeps in standard OpenMP, for any device. A team copies a tile into its own fast memory
 * and sweeps it there. Each sweep leaves one more ring invalid, so tiles have margins of `depth`.
 */
#include "precision.h"

#include <omp.h>

/* Three tiles of f64 fit the 48 KiB that any GPU gives a team. A thread takes a column of ROWS. */
enum { WIDTH = 64, ROWS = 7, HEIGHT = 4 * ROWS, TEAM = WIDTH * HEIGHT / ROWS };
typedef real tile_values[HEIGHT + 2][WIDTH]; /* a spare row at each end saves tests */

/* Points beyond the part of the tile that is needed repeat its last row and column. */
static inline void load_column(tile_values tile, tile_values source, const real *u, const real *g,
                               int64_t pitch, int x, int y0, int width, int height) {
  real values[ROWS], sources[ROWS];
  for (int r = 0; r < ROWS; r++) {
    int64_t at = (y0 + r < height ? y0 + r : height - 1) * pitch + (x < width ? x : width - 1);
    values[r] = u[at];
    sources[r] = g[at];
  }
  for (int r = 0; r < ROWS; r++) {
    tile[y0 + r + 1][x] = values[r];
    source[y0 + r + 1][x] = sources[r];
  }
}

/* Rows from `south` up to `north` are swept, and the others copied. */
static inline void sweep_column(tile_values from, tile_values to, tile_values source, int x, int y0,
                                int south, int north, stencil rule, real weight) {
  int west = x > 0 ? x - 1 : x, east = x < WIDTH - 1 ? x + 1 : x;
  real centre[ROWS + 2], swept[ROWS];
  for (int r = 0; r < ROWS + 2; r++)
    centre[r] = from[y0 + r][x];
  for (int r = 0; r < ROWS; r++)
    swept[r] = swept_point(rule, weight, centre[r + 1], from[y0 + r + 1][west],
                           from[y0 + r + 1][east], centre[r], centre[r + 2], source[y0 + r + 1][x]);
  for (int r = 0; r < ROWS; r++) {
    real kept = centre[r + 1], value = swept[r];
    to[y0 + r + 1][x] = ((y0 + r >= south) & (y0 + r < north)) ? value : kept;
  }
}

/* Called by all threads of a team. Pointers and rectangles count from the tile's corner. */
static inline void sweep_tile(tile_values tile[2], tile_values source, const real *u, const real *g,
                              real *out, int64_t pitch, rect result, rect unknowns, int depth,
                              stencil rule) {
  int x1 = (int)result.x1, y1 = (int)result.y1;
  int west = (int)clamped(unknowns.x0, 0, WIDTH), east = (int)clamped(unknowns.x1, 0, WIDTH);
  int south = (int)clamped(unknowns.y0, 1, HEIGHT),
      north = (int)clamped(unknowns.y1, 0, HEIGHT - 1);
  unsigned first = (unsigned)omp_get_thread_num(), step = (unsigned)omp_get_num_threads();

  for (unsigned k = first; k < TEAM; k += step)
    load_column(tile[0], source, u, g, pitch, (int)(k % WIDTH), (int)(k / WIDTH) * ROWS, x1 + depth,
                y1 + depth);
  for (int sweep = 0; sweep < depth; sweep++) {
#pragma omp barrier
    for (unsigned k = first; k < TEAM; k += step) {
      int x = (int)(k % WIDTH);
      sweep_column(tile[sweep % 2], tile[1 - sweep % 2], source, x, (int)(k / WIDTH) * ROWS, south,
                   x >= west && x < east ? north : south, rule,
                   smoothing_weight(sweep % SMOOTHING));
    }
  }
  for (unsigned k = first; k < TEAM; k += step)
    for (int r = 0, x = (int)(k % WIDTH), y = (int)(k / WIDTH) * ROWS; r < ROWS; r++, y++)
      if (x >= depth && x < x1 && y >= depth && y < y1)
        out[y * pitch + x] = tile[depth % 2][y + 1][x];
#pragma omp barrier
}

void TYPED(sweep_team)(const sweep_task *task, rect region) {
  const real *u = task->from, *g = task->source;
  real *out = task->to;
  int64_t pitch = task->pitch;
  rect unknowns = task->unknowns;
  stencil rule = stencil_of(task);
  int depth = task->depth, step_x = WIDTH - 2 * depth, step_y = HEIGHT - 2 * depth;
  int across = (int)groups_of(region.x1 - region.x0, step_x);
  int tiles = across * (int)groups_of(region.y1 - region.y0, step_y); /* far fewer than 2^31 */
  ferry_teams teams = ferry_device_teams(task->device, tiles, TEAM);
  int threads = task->device->kind == FERRY_GPU ? teams.size : 1; /* CPU barriers are too dear */

#pragma omp target teams device(task->device->id) is_device_ptr(u, g, out)                         \
    firstprivate(region, unknowns, rule) num_teams(teams.count) thread_limit(threads)
  {
    tile_values tile[2], source;
#if defined __NVPTX__ || defined __AMDGCN__ /* a CPU has no such memory, and would say so */
#pragma omp allocate(tile, source) allocator(omp_pteam_mem_alloc)
#endif
#pragma omp parallel
    for (int k = omp_get_team_num(); k < tiles; k += omp_get_num_teams()) {
      int64_t x = region.x0 + (int64_t)(k % across) * step_x - depth;
      int64_t y = region.y0 + (int64_t)(k / across) * step_y - depth, at = y * pitch + x;
      rect result = rect_intersection(rect_shifted(region, -x, -y),
                                      rect_grown(rect_of_size(WIDTH, HEIGHT), -depth));
      sweep_tile(tile, source, u + at, g + at, out + at, pitch, result,
                 rect_shifted(unknowns, -x, -y), depth, rule);
    }
  }
}
