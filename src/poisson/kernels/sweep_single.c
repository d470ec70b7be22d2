/* One sweep at the bandwidth of a GPU's memory, in standard OpenMP. A team takes a few rows of a
 * tile; a thread takes 16 bytes of each, and asks for all its loads before it needs the first. */
#include "precision.h"

#include <omp.h>

enum { ROWS = 4, TEAM = 256, TILE_WIDTH = TEAM * VECTOR };

/* The pointers are at the patch's first point. */
static inline void sweep_patch(const real *restrict u, const real *restrict g, real *restrict out,
                               int64_t pitch) {
  vector centre[ROWS + 2], source[ROWS];
  real west[ROWS], east[ROWS];
  for (int r = 0; r < ROWS + 2; r++)
    centre[r] = *(const vector *)(u + (r - 1) * pitch);
  for (int r = 0; r < ROWS; r++) {
    source[r] = *(const vector *)(g + r * pitch);
    west[r] = u[r * pitch - 1];
    east[r] = u[r * pitch + VECTOR];
  }

  for (int r = 0; r < ROWS; r++) {
    vector row = centre[r + 1], swept;
    for (int c = 0; c < VECTOR; c++)
      swept[c] = jacobi_point(c > 0 ? row[c - 1] : west[r], c < VECTOR - 1 ? row[c + 1] : east[r],
                              centre[r][c], centre[r + 2][c], source[r][c]);
    *(vector *)(out + r * pitch) = swept;
  }
}

/* For the few patches that an edge cuts. The rectangles count from the patch's first point. */
static inline void sweep_cut_patch(const real *restrict u, const real *restrict g,
                                   real *restrict out, int64_t pitch, rect region, rect unknowns) {
  for (int k = 0; k < ROWS * VECTOR; k++) {
    int x = k % VECTOR, y = k / VECTOR;
    int64_t at = y * pitch + x;
    if (rect_has(region, x, y))
      out[at] = rect_has(unknowns, x, y)
                    ? jacobi_point(u[at - 1], u[at + 1], u[at - pitch], u[at + pitch], g[at])
                    : u[at];
  }
}

void TYPED(sweep_single)(const sweep_task *task, rect region) {
  const real *u = task->from, *g = task->source;
  real *out = task->to;
  bool backwards = task->backwards;
  /* Scalars travel with the launch; a struct would need a copy of its own. */
  rect inner = rect_intersection(region, task->unknowns);
  int64_t pitch = task->pitch, x0 = region.x0, x1 = region.x1, y0 = region.y0, y1 = region.y1;
  int64_t west = inner.x0, east = inner.x1, south = inner.y0, north = inner.y1;

  /* No field that fits a device has 2^31 tiles. */
  int across = (int)groups_of(x1 - vector_start(x0), TILE_WIDTH);
  int tiles = across * (int)groups_of(y1 - y0, ROWS);
  ferry_teams teams = ferry_device_teams(task->device, tiles, TEAM);
#pragma omp target teams device(task->device->id) is_device_ptr(u, g, out) num_teams(teams.count)  \
    thread_limit(teams.size)
#pragma omp parallel
  for (int k = omp_get_team_num(); k < tiles; k += omp_get_num_teams())
    for (int patch = omp_get_thread_num(); patch < TEAM; patch += omp_get_num_threads()) {
      unsigned tile = backwards ? tiles - 1 - k : k;
      int64_t x = vector_start(x0) + ((int64_t)(tile % across) * TEAM + patch) * VECTOR;
      int64_t y = y0 + (int64_t)(tile / across) * ROWS, at = y * pitch + x;
      if (rect_has(rect_of(west, east - VECTOR + 1, south, north - ROWS + 1), x, y))
        sweep_patch(u + at, g + at, out + at, pitch);
      else if (x < x1)
        sweep_cut_patch(u + at, g + at, out + at, pitch,
                        rect_shifted(rect_of(x0, x1, y0, y1), -x, -y),
                        rect_shifted(rect_of(west, east, south, north), -x, -y));
    }
}
