/* Fused sweeps for CPU threads. A thread walks up a tile, and each sweep trails the one before it
 * by a row, so that the last three rows of every sweep are all it keeps, and they stay in cache. */
#include "precision.h"

#include <string.h>

enum { TILE_BYTES = 4096, TILE_WIDTH = TILE_BYTES / sizeof(real), TALLEST_TILE = 512 };

/* rows[k] is the row at y - 1 + k. Pointers and rectangles count from the tile's left edge. */
static void sweep_row(const real *const rows[3], const real *restrict g, real *restrict out,
                      int64_t y, rect region, rect unknowns, stencil k, real weight) {
  const real *south = rows[0], *centre = rows[1], *north = rows[2];
  int64_t x0 = clamped(unknowns.x0, region.x0, region.x1);
  int64_t x1 = y >= unknowns.y0 && y < unknowns.y1 ? clamped(unknowns.x1, x0, region.x1) : x0;
  memcpy(out + region.x0, centre + region.x0, (size_t)(x0 - region.x0) * sizeof(real));
  if (k.source == 0) {
#pragma omp simd
    for (int64_t x = x0; x < x1; x++)
      out[x] = jacobi_point(centre[x - 1], centre[x + 1], south[x], north[x], g[x]);
  } else {
#pragma omp simd
    for (int64_t x = x0; x < x1; x++)
      out[x] = smoothed_point(k, weight, centre[x], centre[x - 1], centre[x + 1], south[x],
                              north[x], k.source * g[x]);
  }
  memcpy(out + x1, centre + x1, (size_t)(region.x1 - x1) * sizeof(real));
}

static void sweep_tile(const sweep_task *task, rect tile) {
  enum { MARGIN = (MOST_FUSED + 15) / 16 * 16 };
  _Alignas(64) real recent[MOST_FUSED - 1][3][TILE_WIDTH + 2 * MARGIN];

  int depth = task->depth;
  stencil rule = stencil_of(task);
  int64_t pitch = task->pitch, corner = (tile.y0 - depth) * pitch + tile.x0;
  const real *u = (const real *)task->from + corner, *g = (const real *)task->source + corner;
  real *out = (real *)task->to + corner;
  rect unknowns = rect_shifted(task->unknowns, -tile.x0, depth - tile.y0);
  rect result = rect_shifted(tile, -tile.x0, depth - tile.y0);

  for (int64_t newest = 2; newest < result.y1 + depth; newest++)
    for (int sweep = 1; sweep <= depth && 2 * (int64_t)sweep <= newest; sweep++) {
      int64_t y = newest - sweep;
      const real *rows[3];
      for (int k = 0; k < 3; k++)
        rows[k] =
            sweep == 1 ? u + (y - 1 + k) * pitch : recent[sweep - 2][(y - 1 + k) % 3] + MARGIN;
      sweep_row(rows, g + y * pitch,
                sweep == depth ? out + y * pitch : recent[sweep - 1][y % 3] + MARGIN, y,
                rect_grown(result, depth - sweep), unknowns, rule,
                smoothing_weight((sweep - 1) % SMOOTHING));
    }
}

void TYPED(sweep_host)(const sweep_task *task, rect region) {
  int threads = task->device->processors;
  ferry_range xs = {region.x0, region.x1 - region.x0}, ys = {region.y0, region.y1 - region.y0};
  ferry_chunks across = ferry_chunks_of_size(xs, TILE_WIDTH);
  int64_t bands = greater(groups_of(ys.size, TALLEST_TILE),
                          lesser(groups_of(4 * (int64_t)threads, across.count), ys.size / 64));
  ferry_chunks up = ferry_chunks_of_count(ys, bands);

#pragma omp parallel for collapse(2) schedule(static) if (across.count * up.count > 1)
  for (int64_t j = 0; j < up.count; j++)
    for (int64_t i = 0; i < across.count; i++) {
      ferry_range x = ferry_chunk(across, i), y = ferry_chunk(up, j);
      sweep_tile(task, rect_of(x.begin, x.begin + x.size, y.begin, y.begin + y.size));
    }
}
