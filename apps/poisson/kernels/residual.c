#include "precision.h"

enum { ROWS = 8, TEAM = 256, TEAMS = 1024 };

/* Differences of neighbours are exact where the field is smooth; their sum less 4 u is not. */
static inline double residual_point(double centre, double west, double east, double south,
                                    double north, double g) {
  return g + (((west - centre) + (east - centre)) + ((south - centre) + (north - centre)));
}

/* A full column of ROWS points, with all its loads ahead of the arithmetic. */
static inline double column_squared(const real *u, const real *g, int64_t pitch, double scale) {
  real centre[ROWS + 2];
  for (int r = 0; r < ROWS + 2; r++)
    centre[r] = u[(r - 1) * pitch];
  double sum = 0;
  for (int r = 0; r < ROWS; r++) {
    double residual = scale * residual_point(centre[r + 1], u[r * pitch - 1], u[r * pitch + 1],
                                             centre[r], centre[r + 2], g[r * pitch]);
    sum += residual * residual;
  }
  return sum;
}

static inline double value_at(const real *u, int64_t pitch, box as_zero, int64_t x, int64_t y) {
  return box_has(as_zero, x, y) ? 0 : u[y * pitch + x];
}

double TYPED(residual_squared)(const residual_task *task) {
  const real *u = task->field, *g = task->source;
  int64_t pitch = task->pitch;
  box region = task->region, as_zero = task->as_zero;
  double scale = task->scale, sum = 0;
  int64_t width = region.x1 - region.x0, columns = width * groups_of(region.y1 - region.y0, ROWS);
  ferry_teams teams =
      ferry_device_teams(task->device, lesser(groups_of(columns, TEAM), TEAMS), TEAM);

#pragma omp target teams distribute parallel for reduction(+ : sum) device(task->device->id)       \
    is_device_ptr(u, g) firstprivate(region, as_zero) num_teams(teams.count)                       \
    thread_limit(teams.size)
  for (int64_t column = 0; column < columns; column++) {
    int64_t x = region.x0 + column % width, y0 = region.y0 + column / width * ROWS;
    if (y0 + ROWS <= region.y1 && box_is_empty(as_zero)) {
      sum += column_squared(u + y0 * pitch + x, g + y0 * pitch + x, pitch, scale);
      continue;
    }
    for (int64_t y = y0; y < lesser(y0 + ROWS, region.y1); y++) {
      double residual =
          scale * residual_point(
                      value_at(u, pitch, as_zero, x, y), value_at(u, pitch, as_zero, x - 1, y),
                      value_at(u, pitch, as_zero, x + 1, y), value_at(u, pitch, as_zero, x, y - 1),
                      value_at(u, pitch, as_zero, x, y + 1), g[y * pitch + x]);
      sum += residual * residual;
    }
  }
  return sum;
}
