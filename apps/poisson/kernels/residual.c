/* Sums over a field, in f64 whatever the precision. */
#include "precision.h"

enum { ROWS = 8, TEAM = 256, TEAMS = 1024 };

/* Differences of neighbours are exact where the field is smooth; their sum less 4 u is not. */
static inline double residual_point(double centre, double west, double east, double south,
                                    double north, double g) {
  return g + (((west - centre) + (east - centre)) + ((south - centre) + (north - centre)));
}

static inline double weight_at(int64_t index, int64_t first, int64_t end) {
  return index >= first && index < end ? 1 : 0.5;
}

/* A full column of ROWS points, with all its loads ahead of the arithmetic. */
static inline squared_norms measure_column(const real *u, const real *g, int64_t pitch,
                                           double scale) {
  real centre[ROWS + 2], west[ROWS], east[ROWS], source[ROWS];
  for (int r = 0; r < ROWS + 2; r++)
    centre[r] = u[(r - 1) * pitch];
  for (int r = 0; r < ROWS; r++) {
    west[r] = u[r * pitch - 1];
    east[r] = u[r * pitch + 1];
    source[r] = g[r * pitch];
  }
  squared_norms sums = {0};
  for (int r = 0; r < ROWS; r++) {
    double residual = scale * residual_point(centre[r + 1], west[r], east[r], centre[r],
                                             centre[r + 2], source[r]);
    sums.residual += residual * residual;
    sums.field += (scale * centre[r + 1]) * (scale * centre[r + 1]);
  }
  sums.weighted_residual = sums.residual;
  return sums;
}

static inline double value_at(const real *u, int64_t pitch, box as_zero, int64_t x, int64_t y) {
  return box_has(as_zero, x, y) ? 0 : u[y * pitch + x];
}

static inline squared_norms measure_any_column(const residual_task *t, const real *u, const real *g,
                                               int64_t x, int64_t y0) {
  squared_norms sums = {0};
  int64_t pitch = t->pitch;
  for (int64_t y = y0; y < lesser(y0 + ROWS, t->region.y1); y++) {
    double centre = value_at(u, pitch, t->as_zero, x, y);
    double residual =
        t->scale * residual_point(centre, value_at(u, pitch, t->as_zero, x - 1, y),
                                  value_at(u, pitch, t->as_zero, x + 1, y),
                                  value_at(u, pitch, t->as_zero, x, y - 1),
                                  value_at(u, pitch, t->as_zero, x, y + 1), g[y * pitch + x]);
    sums.residual += residual * residual;
    sums.weighted_residual +=
        weight_at(y, t->full_weight.y0, t->full_weight.y1) * residual * residual;
    sums.field += (t->scale * centre) * (t->scale * centre);
  }
  return sums;
}

squared_norms TYPED(measure)(const residual_task *task) {
  const real *u = task->field, *g = task->source;
  residual_task t = *task;
  int64_t width = t.region.x1 - t.region.x0,
          columns = width * groups_of(t.region.y1 - t.region.y0, ROWS);
  box usual = box_overlap(t.region, t.full_weight);
  int64_t south = usual.y0, north = box_is_empty(t.as_zero) ? usual.y1 : INT64_MIN;
  ferry_teams teams =
      ferry_device_teams(task->device, lesser(groups_of(columns, TEAM), TEAMS), TEAM);
  double residual = 0, weighted = 0, field = 0;

#pragma omp target teams distribute parallel for reduction(+ : residual, weighted, field)          \
    device(task->device->id) is_device_ptr(u, g) map(to : t) num_teams(teams.count)                \
    thread_limit(teams.size)
  for (int64_t column = 0; column < columns; column++) {
    int64_t x = t.region.x0 + column % width, y = t.region.y0 + column / width * ROWS;
    int64_t at = y * t.pitch + x;
    squared_norms sums = y >= south && y + ROWS <= north
                             ? measure_column(u + at, g + at, t.pitch, t.scale)
                             : measure_any_column(&t, u, g, x, y);
    residual += sums.residual;
    weighted += weight_at(x, t.full_weight.x0, t.full_weight.x1) * sums.weighted_residual;
    field += sums.field;
  }
  return (squared_norms){residual, weighted, field};
}

double TYPED(weighted_sum)(const residual_task *task) {
  const real *u = task->field;
  box region = task->region, full = task->full_weight;
  int64_t pitch = task->pitch;
  double scale = task->scale, sum = 0;
  ferry_teams teams = ferry_device_teams(task->device, TEAMS, TEAM);
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : sum)                    \
    device(task->device->id) is_device_ptr(u) firstprivate(region, full) num_teams(teams.count)    \
    thread_limit(teams.size)
  for (int64_t y = region.y0; y < region.y1; y++)
    for (int64_t x = region.x0; x < region.x1; x++)
      sum += weight_at(x, full.x0, full.x1) * weight_at(y, full.y0, full.y1) *
             (scale * u[y * pitch + x]);
  return sum;
}
