/* One sweep at the bandwidth of a GPU's memory, in standard OpenMP. A thread takes 16 bytes of two
 * rows, and asks for all its loads before it needs the first. */
#include "precision.h"

enum { ROWS = 2, TEAM = 256, LINE_VECTORS = 8 };

/* The pointers are at the thread's first point, and the boxes count from there. */
static inline void sweep_patch(const real *restrict u, const real *restrict g, real *restrict out,
                               int64_t pitch, box region, box unknowns) {
  vector centre[ROWS + 2], source[ROWS];
  real west[ROWS], east[ROWS];
  for (int r = 0; r < ROWS + 2; r++)
    centre[r] = *(const vector *)(u + lesser(r - 1, region.y1) * pitch);
  for (int r = 0; r < ROWS; r++) {
    source[r] = *(const vector *)(g + r * pitch);
    west[r] = u[r * pitch - 1];
    east[r] = u[r * pitch + VECTOR];
  }

  for (int r = 0; r < ROWS; r++) {
    vector row = centre[r + 1], swept;
    for (int c = 0; c < VECTOR; c++) {
      real kept = row[c];
      real value = jacobi_point(c > 0 ? row[c - 1] : west[r], c < VECTOR - 1 ? row[c + 1] : east[r],
                                centre[r][c], centre[r + 2][c], source[r][c]);
      swept[c] = box_has(unknowns, c, r) ? value : kept;
    }
    if (r < region.y1)
      store_part(out + r * pitch, swept, region.x0, region.x1);
  }
}

void TYPED(sweep_single)(const sweep_task *task, box region) {
  const real *u = task->from, *g = task->source;
  real *out = task->to;
  bool backwards = task->backwards;
  /* Scalars travel with the launch; a struct would need a copy of its own. */
  int64_t pitch = task->pitch, x0 = region.x0, x1 = region.x1, y0 = region.y0, y1 = region.y1;
  int64_t west = task->unknowns.x0, east = task->unknowns.x1;
  int64_t south = task->unknowns.y0, north = task->unknowns.y1;

  int64_t across = groups_of(x1 - vector_start(x0), (int64_t)VECTOR * LINE_VECTORS) * LINE_VECTORS;
  int64_t bands = groups_of(y1 - y0, ROWS), patches = across * bands;
  ferry_teams teams = ferry_device_teams(task->device, groups_of(patches, TEAM), TEAM);
#pragma omp target teams distribute parallel for device(task->device->id) is_device_ptr(u, g, out) \
    num_teams(teams.count) thread_limit(teams.size)
  for (int64_t patch = 0; patch < patches; patch++) {
    int64_t band = patch / across, x = vector_start(x0) + (patch - band * across) * VECTOR;
    int64_t y = y0 + (backwards ? bands - 1 - band : band) * ROWS, at = y * pitch + x;
    if (x < x1)
      sweep_patch(u + at, g + at, out + at, pitch, box_shifted((box){x0, x1, y0, y1}, -x, -y),
                  box_shifted((box){west, east, south, north}, -x, -y));
  }
}
