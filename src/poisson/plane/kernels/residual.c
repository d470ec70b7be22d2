/* The residual's norms, in f64 whatever the precision. */
#include "precision.h"

enum { ROWS = 8, TEAM = SUMMING_TEAM, TEAMS = 1024 };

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
                                           double scale, double offset) {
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
    double variation = scale * (centre[r + 1] - offset);
    sums.variation += variation * variation;
  }
  sums.weighted_residual = sums.residual;
  return sums;
}

static inline double taken_at(const residual_task *t, const real *u, int64_t x, int64_t y) {
  return rect_has(t->replaced, x, y) ? t->replacement : u[y * t->pitch + x];
}

static inline squared_norms measure_any_column(const residual_task *t, const real *u, const real *g,
                                               int64_t x, int64_t y0) {
  squared_norms sums = {0};
  int64_t pitch = t->pitch;
#pragma GCC unroll 1
  for (int64_t y = y0; y < lesser(y0 + ROWS, t->region.y1); y++) {
    double centre = taken_at(t, u, x, y);
    double residual = t->scale * residual_point(centre, taken_at(t, u, x - 1, y),
                                                taken_at(t, u, x + 1, y), taken_at(t, u, x, y - 1),
                                                taken_at(t, u, x, y + 1), g[y * pitch + x]);
    sums.residual += residual * residual;
    sums.weighted_residual +=
        weight_at(y, t->full_weight.y0, t->full_weight.y1) * residual * residual;
    sums.variation += (t->scale * (centre - t->offset)) * (t->scale * (centre - t->offset));
  }
  return sums;
}

static inline int64_t columns_of(const residual_task *t) {
  return (t->region.x1 - t->region.x0) * groups_of(t->region.y1 - t->region.y0, ROWS);
}

static inline squared_norms measure_numbered_column(const residual_task *t, const real *u,
                                                    const real *g, int64_t column) {
  int64_t width = t->region.x1 - t->region.x0, band = column / width;
  int64_t x = t->region.x0 + column - band * width, y = t->region.y0 + band * ROWS;
  int64_t at = y * t->pitch + x;
  bool is_usual = y >= t->full_weight.y0 && y + ROWS <= lesser(t->region.y1, t->full_weight.y1) &&
                  rect_is_empty(t->replaced);
  squared_norms sums = is_usual ? measure_column(u + at, g + at, t->pitch, t->scale, t->offset)
                                : measure_any_column(t, u, g, x, y);
  sums.weighted_residual *= weight_at(x, t->full_weight.x0, t->full_weight.x1);
  return sums;
}

static squared_norms TYPED(measure_plain)(const residual_task *task) {
  const real *u = task->field, *g = task->source;
  residual_task t = *task;
  int64_t columns = columns_of(task);
  ferry_teams teams =
      ferry_device_teams(task->device, lesser(groups_of(columns, TEAM), TEAMS), TEAM);
  double residual = 0, weighted = 0, variation = 0;

#pragma omp target teams distribute parallel for reduction(+ : residual, weighted, variation)      \
    device(task->device->id) is_device_ptr(u, g) map(to : t) num_teams(teams.count)                \
    thread_limit(teams.size)
  for (int64_t column = 0; column < columns; column++) {
    squared_norms sums = measure_numbered_column(&t, u, g, column);
    residual += sums.residual;
    weighted += sums.weighted_residual;
    variation += sums.variation;
  }
  return (squared_norms){residual, weighted, variation};
}

static squared_norms TYPED(measure_by_teams)(const residual_task *task) {
  const ferry_device *device = task->device;
  const real *u = task->field, *g = task->source;
  residual_task t = *task;
  int64_t columns = columns_of(task), most = (int64_t)PARTS_PER_PROCESSOR * device->processors;
  ferry_teams teams = ferry_cooperating_teams(device, lesser(groups_of(columns, TEAM), most), TEAM);
  double *part_sums = task->sums->on_device, totals[3];
  int parts = teams.count;

#pragma omp target teams device(device->id) is_device_ptr(u, g, part_sums) map(to : t)             \
    num_teams(parts) thread_limit(teams.size)
  {
    double shared[3][TEAM];
#if defined __NVPTX__ || defined __AMDGCN__ /* a CPU has no such memory, and would say so */
#pragma omp allocate(shared) allocator(omp_pteam_mem_alloc)
#endif
#pragma omp parallel
    for (int part = omp_get_team_num(); part < parts; part += omp_get_num_teams()) {
      double mine[3] = {0};
      for (int64_t first = (int64_t)part * TEAM; first < columns; first += (int64_t)parts * TEAM)
        for (int64_t column = first + omp_get_thread_num(); column < lesser(first + TEAM, columns);
             column += omp_get_num_threads()) {
          squared_norms sums = measure_numbered_column(&t, u, g, column);
          mine[0] += sums.residual;
          mine[1] += sums.weighted_residual;
          mine[2] += sums.variation;
        }
      team_sums_leave(shared, mine, 3, part_sums + (int64_t)3 * part);
    }
  }
  team_sums_collect(task->sums, device, parts, 3, totals);
  return (squared_norms){totals[0], totals[1], totals[2]};
}

squared_norms TYPED(measure)(const residual_task *task) {
  return task->sums ? TYPED(measure_by_teams)(task) : TYPED(measure_plain)(task);
}
