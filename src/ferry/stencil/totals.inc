/* The user's totals. Each thread leaves its own, and the library combines them. */

#define STENCIL_TOTAL_KIND(item) STENCIL_TOTAL_KIND_ item
#define STENCIL_TOTAL_KIND_(name, how) FERRY_TOTAL_##how,

typedef union {
  double all[STENCIL_TOTAL_COUNT];
  total_values named;
} stencil_totals;

/* What a point adds if measure() leaves a total alone. */
STENCIL_INLINE stencil_totals stencil_no_totals(void) {
  const ferry_total_kind kinds[] = {STENCIL_EACH_TOTAL(STENCIL_TOTAL_KIND)};
  stencil_totals none;
  STENCIL_UNROLLED (int k = 0; k < STENCIL_TOTAL_COUNT; k++)
    none.all[k] = kinds[k] == FERRY_TOTAL_SUM   ? 0
                  : kinds[k] == FERRY_TOTAL_MIN ? INFINITY
                                                : -INFINITY;
  return none;
}

STENCIL_INLINE void stencil_add_point(stencil_totals *totals, const point *p) {
  const ferry_total_kind kinds[] = {STENCIL_EACH_TOTAL(STENCIL_TOTAL_KIND)};
  stencil_totals own = stencil_no_totals();
  measure(p, &own.named);
  STENCIL_UNROLLED (int k = 0; k < STENCIL_TOTAL_COUNT; k++) {
    double total = totals->all[k], value = own.all[k];
    bool wins =
        __builtin_isnan(value) || (kinds[k] == FERRY_TOTAL_MIN ? value < total : value > total);
    totals->all[k] = kinds[k] == FERRY_TOTAL_SUM ? total + value : wins ? value : total;
  }
}

/* Teams take stretches of rows in turn, and a team's threads interleave their points. */
STENCIL_INLINE stencil_totals stencil_measure_stretches(const ferry_task *task, int64_t step,
                                                        int team, int teams, int thread) {
  const int64_t stretch = 4096;
  const int64_t *low = task->region.low, *high = task->region.high;
  int64_t per_row = stencil_groups(high[0] - low[0], stretch), height = high[1] - low[1];
  stencil_totals totals = stencil_no_totals();
  for (int64_t k = team; k < per_row * height * (high[2] - low[2]); k += teams) {
    int64_t row = k / per_row, y = low[1] + row % height, z = low[2] + row / height;
    int64_t first = low[0] + k % per_row * stretch, end = stencil_min(first + stretch, high[0]);
    for (int64_t x = first + thread; x < end; x += task->tile[0]) {
      point p = stencil_point_at(task, step, x, y, z);
      stencil_add_point(&totals, &p);
    }
  }
  return totals;
}

static void STENCIL_OWN(measure)(const ferry_launch *launch) {
  const ferry_task *task = launch->on_device;
  int64_t step = launch->step;
  int teams = launch->teams, threads = (int)launch->task->tile[0], count = teams * threads;

#pragma omp target teams distribute parallel for device(launch->device->id) is_device_ptr(task)    \
    thread_limit(stencil_loop_threads(launch))
  for (int k = 0; k < count; k++) {
    stencil_totals totals = stencil_measure_stretches(task, step, k / threads, teams, k % threads);
    for (int total = 0; total < STENCIL_TOTAL_COUNT; total++)
      ((double *)task->scratch)[total * count + k] = totals.all[total];
  }
}

static void stencil_watch_totals(const ferry_task *task, int64_t step, ferry_watch *watch) {
  stencil_totals totals = stencil_no_totals();
  for (int64_t z = task->region.low[2]; z < task->region.high[2]; z++)
    for (int64_t y = task->region.low[1]; y < task->region.high[1]; y++)
      for (int64_t x = task->region.low[0]; x < task->region.high[0]; x++) {
        point p = stencil_point_at(task, step, x, y, z);
        p.stencil_watch = watch;
        stencil_add_point(&totals, &p);
      }
}

static bool stencil_finished(const ferry_task *task, int64_t step, const double *values) {
  point p = stencil_point(task, step, 0);
  stencil_totals totals;
  memcpy(totals.all, values, sizeof totals.all);
  return finished(&p, &totals.named);
}
