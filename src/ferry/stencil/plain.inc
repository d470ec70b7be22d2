/* The loops that take one point at a time. stencil_define is what all other kernels must match. */

STENCIL_INLINE point stencil_point_at(const ferry_task *task, int64_t step, int64_t x, int64_t y,
                                      int64_t z) {
  point p = stencil_point(task, step, task->stage);
  p.x = stencil_wrap(task->first[0] + x, p.nx);
  p.y = stencil_wrap(task->first[1] + y, p.ny);
  p.z = stencil_wrap(task->first[2] + z, p.nz);
  p.stencil_near = stencil_view_of(task, task->from, x, y, z);
  return p;
}

STENCIL_INLINE bool stencil_point_moves(const ferry_task *task, int64_t x, int64_t y, int64_t z) {
  return stencil_moves(task, 0, x) && stencil_moves(task, 1, y) && stencil_moves(task, 2, z);
}

/* Calls the function with a NaN that no arithmetic makes in each output. If that is still there,
 * the output was not set. */
static uint16_t stencil_outputs_set(const point *p) {
  const real unset =
      _Generic((real)0, float: __builtin_nanf("0x2fe551"), double: __builtin_nan("0x2fe551"));
  stencil_values values;
  for (int f = 0; f < STENCIL_CHANGING; f++)
    values.all[f] = unset;
  update(p, &values.named);
  uint16_t set = 0;
  for (int f = 0; f < STENCIL_CHANGING; f++)
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c)
    set |= (memcmp(&values.all[f], &unset, sizeof unset) != 0) << f;
  return set;
}

static void stencil_define(const ferry_task *task, int64_t step, ferry_watch *watch) {
  stencil_view to = stencil_view_of(task, task->to, 0, 0, 0);
  stencil_set_nudges(watch->nudges[0], watch->nudges[1]);
  for (int64_t z = task->region.low[2]; z < task->region.high[2]; z++)
    for (int64_t y = task->region.low[1]; y < task->region.high[1]; y++)
      for (int64_t x = task->region.low[0]; x < task->region.high[0]; x++) {
        point p = stencil_point_at(task, step, x, y, z);
        p.stencil_watch = watch;
        stencil_values next;
        stencil_keep(&p, &next);
        if (stencil_point_moves(task, x, y, z)) {
          watch->set[x + y * to.dy[0] + z * to.dz[0]] |= stencil_outputs_set(&p);
          stencil_next(&p, true, &next);
        }
        for (int f = 0; f < STENCIL_MOVING; f++)
          *stencil_address(&to, f, x, y, z) = next.all[f];
      }
  stencil_set_nudges(0, 0);
}

/* False only if the compiler can prove it for every point, since it knows nothing of `task`. */
static bool stencil_may_read_diagonals(const ferry_task *task, int64_t step) {
  ferry_watch watch = {0};
  point p = stencil_point_at(task, step, 0, 0, 0);
  p.stencil_watch = &watch;
  stencil_next(&p, true, &(stencil_values){{0}});
  return !__builtin_constant_p(watch.diagonal) || watch.diagonal;
}

/* Likewise. A library's function may set errno, so this also sees those that maths.inc cannot. */
static bool stencil_may_call_maths(const ferry_task *task, int64_t step) {
  point p = stencil_point_at(task, step, 0, 0, 0);
  errno = 0;
  stencil_next(&p, true, &(stencil_values){{0}});
  int afterwards = errno;
  return !(math_errhandling & MATH_ERRNO) || !__builtin_constant_p(afterwards);
}

/* A CPU's threads are not worth waking for a little work. */
static int stencil_loop_threads(const ferry_launch *launch) {
  int64_t points = 1;
  for (int a = 0; a < 3; a++)
    points *= launch->task->region.high[a] - launch->task->region.low[a];
  return launch->device->kind == FERRY_GPU
             ? 128
             : (int)stencil_clamp(points / 32768, 1, launch->device->processors);
}

static void STENCIL_OWN(plain)(const ferry_launch *launch) {
  const ferry_task *task = launch->on_device;
  const int64_t *low = launch->task->region.low, *high = launch->task->region.high;
  int64_t x0 = low[0], y0 = low[1], z0 = low[2], x1 = high[0], y1 = high[1], z1 = high[2];
  int64_t step = launch->step;

#pragma omp target teams distribute parallel for collapse(3) device(launch->device->id)            \
    is_device_ptr(task) thread_limit(stencil_loop_threads(launch))
  for (int64_t z = z0; z < z1; z++)
    for (int64_t y = y0; y < y1; y++)
      for (int64_t x = x0; x < x1; x++) {
        point p = stencil_point_at(task, step, x, y, z);
        stencil_values next;
        stencil_next(&p, stencil_point_moves(task, x, y, z), &next);
        stencil_view to = stencil_view_of(task, task->to, 0, 0, 0);
        for (int f = 0; f < STENCIL_CHANGING; f++)
          *stencil_address(&to, f, x, y, z) = next.all[f];
        stencil_report(task, stencil_blew_up(&next));
      }
}

STENCIL_INLINE void stencil_take_given(const point *p, real *values) {
  for (int f = 0; f < STENCIL_ALL; f++)
    if (p->stencil_given >> f & 1)
      values[f] = *p->stencil_near.at[f];
}

STENCIL_INLINE void stencil_start_point(const ferry_task *task, int64_t step, int64_t x, int64_t y,
                                        int64_t z) {
  ferry_watch watch = {0};
  point here = stencil_point_at(task, step, x, y, z), *p = &here;
  p->stencil_watch = &watch;
  p->stencil_given = task->given;
  union {
    real all[STENCIL_ALL];
    start_values named;
  } first = {{0}};
  for (int f = STENCIL_CHANGING; f < STENCIL_MOVING; f++)
    first.all[f] = NAN;
  stencil_take_given(p, first.all);
  start(p, &first.named);
  stencil_take_given(p, first.all);
  stencil_report(task, watch.read);
#define STENCIL_START_HISTORY(name)                                                                \
  if (!STENCIL_GIVEN(name##_before) &&                                                             \
      (STENCIL_GIVEN(name) || __builtin_isnan(first.named.name##_before)))                         \
    first.named.name##_before = first.named.name;
  STENCIL_EACH_HISTORY(STENCIL_START_HISTORY)
  for (int f = 0; f < STENCIL_ALL; f++)
    *p->stencil_near.at[f] = first.all[f];
}

static void STENCIL_OWN(start)(const ferry_launch *launch) {
  const ferry_task *task = launch->on_device;
  const int64_t *size = launch->task->region.high;
  int64_t nx = size[0], ny = size[1], nz = size[2], step = launch->step;

#pragma omp target teams distribute parallel for collapse(3) device(launch->device->id)            \
    is_device_ptr(task) thread_limit(stencil_loop_threads(launch))
  for (int64_t z = 0; z < nz; z++)
    for (int64_t y = 0; y < ny; y++)
      for (int64_t x = 0; x < nx; x++)
        stencil_start_point(task, step, x, y, z);
}

/* A program that was built without the offload flags would use device pointers on the host. */
static ferry_ran_on STENCIL_OWN(where)(int device) {
  int where = FERRY_RAN_ON_DEVICE; /* a device that runs nothing is for the checks to find */
#pragma omp target device(device) map(tofrom : where)
  where = STENCIL_ON_NVIDIA         ? FERRY_RAN_ON_NVIDIA
          : omp_is_initial_device() ? FERRY_RAN_ON_HOST
                                    : FERRY_RAN_ON_DEVICE;
  return (ferry_ran_on)where;
}
