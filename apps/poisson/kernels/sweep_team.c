/* Fused sweeps in standard OpenMP, for any device. A team copies a tile into its own fast memory
 * and sweeps it there. Each sweep spoils one more ring of the tile, so tiles overlap by `depth`. */
#include "precision.h"

#include <omp.h>

/* Three tiles of f64 fit the 48 KiB that any GPU gives a team. */
enum { WIDTH = 64, HEIGHT = 30, TEAM = 512 };
typedef real tile_values[HEIGHT][WIDTH];

/* Called by all threads of a team. Pointers and boxes count from the tile's corner. */
static inline void sweep_tile(tile_values tile[2], tile_values source, const real *u, const real *g,
                              real *out, int64_t pitch, box result, box unknowns, int depth) {
  int width = (int)result.x1 + depth, height = (int)result.y1 + depth;
  int west = (int)clamped(unknowns.x0, 0, WIDTH), east = (int)clamped(unknowns.x1, 0, WIDTH);
  int south = (int)clamped(unknowns.y0, 0, HEIGHT), north = (int)clamped(unknowns.y1, 0, HEIGHT);

#pragma omp for schedule(static, 1)
  for (int k = 0; k < height * WIDTH; k++) {
    int y = k / WIDTH, x = k % WIDTH;
    if (x < width) {
      tile[0][y][x] = tile[1][y][x] = u[y * pitch + x];
      source[y][x] = g[y * pitch + x];
    }
  }

  for (int sweep = 1; sweep <= depth; sweep++) {
    real(*from)[WIDTH] = tile[(sweep + 1) % 2], (*to)[WIDTH] = tile[sweep % 2];
    int x0 = west > sweep ? west : sweep, x1 = east < width - sweep ? east : width - sweep;
    int y0 = south > sweep ? south : sweep, y1 = north < height - sweep ? north : height - sweep;
#pragma omp for schedule(static, 1)
    for (int k = y0 * WIDTH; k < y1 * WIDTH; k++) {
      int y = k / WIDTH, x = k % WIDTH;
      if (x >= x0 && x < x1)
        to[y][x] = jacobi_point(from[y][x - 1], from[y][x + 1], from[y - 1][x], from[y + 1][x],
                                source[y][x]);
    }
  }

#pragma omp for schedule(static, 1)
  for (int k = depth * WIDTH; k < (height - depth) * WIDTH; k++) {
    int y = k / WIDTH, x = k % WIDTH;
    if (x >= depth && x < width - depth)
      out[y * pitch + x] = tile[depth % 2][y][x];
  }
}

void TYPED(sweep_team)(const sweep_task *task, box region) {
  const real *u = task->from, *g = task->source;
  real *out = task->to;
  int64_t pitch = task->pitch;
  box unknowns = task->unknowns;
  int depth = task->depth, step_x = WIDTH - 2 * depth, step_y = HEIGHT - 2 * depth;
  int64_t across = groups_of(region.x1 - region.x0, step_x);
  int64_t tiles = across * groups_of(region.y1 - region.y0, step_y);
  ferry_teams teams = ferry_device_teams(task->device, tiles, TEAM);
  int threads = task->device->kind == FERRY_GPU ? teams.size : 1; /* CPU barriers are too dear */

#pragma omp target teams device(task->device->id) is_device_ptr(u, g, out)                         \
    firstprivate(region, unknowns) num_teams(teams.count) thread_limit(threads)
  {
    tile_values tile[2], source;
#ifdef __clang__ /* GCC has this directive from version 15 on */
#pragma omp allocate(tile, source) allocator(omp_pteam_mem_alloc)
#endif
#pragma omp parallel
    for (int64_t k = omp_get_team_num(); k < tiles; k += omp_get_num_teams()) {
      int64_t x = region.x0 + k % across * step_x - depth;
      int64_t y = region.y0 + k / across * step_y - depth, at = y * pitch + x;
      box result =
          box_overlap(box_shifted(region, -x, -y), box_grown((box){0, WIDTH, 0, HEIGHT}, -depth));
      sweep_tile(tile, source, u + at, g + at, out + at, pitch, result,
                 box_shifted(unknowns, -x, -y), depth);
    }
  }
}
