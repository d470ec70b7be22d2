/* One level at the bandwidth of a GPU's memory, in standard OpenMP. A thread takes a block of 16
 * bytes by a few rows or planes, and stores it only when it is whole. So the compiler can load each
 * value once, as part of a vector, for all the points of the block that read it. */

#ifndef T_SROWS
#define T_SROWS (STENCIL_AXES == 2 ? 4 : 1)
#endif
#ifndef T_SPLANES
#define T_SPLANES (STENCIL_AXES < 3 ? 1 : STENCIL_RADIUS > 1 ? 8 : 4)
#endif
#ifndef T_SACROSS
#define T_SACROSS (STENCIL_AXES == 3 ? 32 : 256)
#endif
#ifndef T_STEAM
#define T_STEAM 256
#endif
enum {
  STENCIL_BLOCK_ROWS = T_SROWS,
  STENCIL_BLOCK_PLANES = T_SPLANES,
  STENCIL_BLOCK_TEAM = T_STEAM,
  STENCIL_BLOCKS_ACROSS = T_SACROSS, /* in a team */
  STENCIL_BLOCKS_DEEP = STENCIL_BLOCK_TEAM / STENCIL_BLOCKS_ACROSS
};

typedef real stencil_vector __attribute__((vector_size(16), may_alias));

STENCIL_INLINE int64_t stencil_vector_start(int64_t x) {
  return x & -(int64_t)STENCIL_VECTOR;
}

STENCIL_INLINE void stencil_step_block(const ferry_task *task, int64_t step, int stage, int64_t x, int64_t y,
                                       int64_t z) {
  enum { LINES = STENCIL_BLOCK_ROWS * STENCIL_BLOCK_PLANES };
  stencil_view from = stencil_view_of(task, task->from, x, y, z);
  stencil_view to = stencil_view_of(task, task->to, x, y, z);
  STENCIL_UNROLL for (int f = 0; f < STENCIL_ALL; f++)
    from.at[f] = __builtin_assume_aligned(from.at[f], 16);
  int first = (int)stencil_max(task->region.low[0] - x, 0);
  int end = (int)stencil_min(task->region.high[0] - x, STENCIL_VECTOR);

  point p = stencil_point(task, step, stage);
  stencil_vector next[LINES][STENCIL_CHANGING];
  bool blown = false;
  STENCIL_UNROLL for (int line = 0; line < LINES; line++) {
    int j = line % STENCIL_BLOCK_ROWS, k = line / STENCIL_BLOCK_ROWS;
    bool line_moves = stencil_moves(task, 1, y + j) & stencil_moves(task, 2, z + k);
    p.y = task->first[1] + y + j;
    p.z = task->first[2] + z + k;
    STENCIL_UNROLL for (int i = 0; i < STENCIL_VECTOR; i++) {
      p.x = stencil_clamp(task->first[0] + x + i, 0, p.nx - 1);
      p.stencil_near = stencil_view_from(&from, i, j, k);
      stencil_values values = stencil_next(&p, line_moves & stencil_moves(task, 0, x + i));
      blown |= (i >= first) & (i < end) & stencil_blew_up(&values);
      STENCIL_UNROLL for (int f = 0; f < STENCIL_CHANGING; f++)
        next[line][f][i] = values.all[f];
    }
  }

  bool whole = first == 0 && end == STENCIL_VECTOR;
  STENCIL_UNROLL for (int n = 0; n < LINES * STENCIL_CHANGING; n++) {
    int line = n / STENCIL_CHANGING, f = n % STENCIL_CHANGING;
    real *out = stencil_address(&to, f, 0, line % STENCIL_BLOCK_ROWS, line / STENCIL_BLOCK_ROWS);
    if (whole)
      *(stencil_vector *)out = next[line][f];
    else
      STENCIL_UNROLL for (int i = 0; i < STENCIL_VECTOR; i++)
        if (i >= first && i < end)
          out[i] = next[line][f][i];
  }
  stencil_report(task, blown);
}

/* A block that would stick out of the region moves back, and repeats some of its neighbour. */
STENCIL_INLINE void stencil_step_team(const ferry_task *task, int64_t step, unsigned team,
                                      unsigned across, unsigned deep, unsigned thread) {
  const int64_t *low = task->region.low, *high = task->region.high;
  int64_t i = (int64_t)(team % across) * STENCIL_BLOCKS_ACROSS + thread % STENCIL_BLOCKS_ACROSS;
  int64_t j = (int64_t)(team / across % deep) * STENCIL_BLOCKS_DEEP + thread / STENCIL_BLOCKS_ACROSS;
  int64_t x = stencil_vector_start(low[0]) + i * STENCIL_VECTOR;
  int64_t y = low[1] + j * STENCIL_BLOCK_ROWS;
  int64_t z = STENCIL_AXES < 3 ? 0 : low[2] + (int64_t)(team / across / deep) * STENCIL_BLOCK_PLANES;
  if (x >= high[0] || y >= high[1])
    return;
  STENCIL_UNROLL for (int stage = 0; stage < STENCIL_STAGES; stage++)
    if (STENCIL_STAGES == 1 || stage == task->stage)
      stencil_step_block(task, step, stage, x,
                         stencil_min(y, high[1] - STENCIL_BLOCK_ROWS),
                         stencil_min(z, high[2] - STENCIL_BLOCK_PLANES));
}

static void STENCIL_OWN(single)(const ferry_launch *launch) {
  const int64_t *low = launch->task->region.low, *high = launch->task->region.high;
  if (high[1] - low[1] < STENCIL_BLOCK_ROWS || high[2] - low[2] < STENCIL_BLOCK_PLANES) {
    STENCIL_OWN(plain)(launch);
    return;
  }

  /* No field that fits a device has 2^31 teams' worth of blocks. */
  int across = (int)stencil_groups(high[0] - stencil_vector_start(low[0]),
                                   (int64_t)STENCIL_BLOCKS_ACROSS * STENCIL_VECTOR);
  int deep = (int)stencil_groups(high[1] - low[1], (int64_t)STENCIL_BLOCKS_DEEP * STENCIL_BLOCK_ROWS);
  int count = across * deep * (int)stencil_groups(high[2] - low[2], STENCIL_BLOCK_PLANES);
  bool on_gpu = launch->device->kind == FERRY_GPU, backwards = launch->task->backwards;
  const ferry_task *task = launch->on_device;
  int64_t step = launch->step;

#pragma omp target teams device(launch->device->id) is_device_ptr(task)                            \
    num_teams(on_gpu ? (int)stencil_min(count, INT32_MAX / STENCIL_BLOCK_TEAM) : 1)                \
    thread_limit(on_gpu ? STENCIL_BLOCK_TEAM : stencil_loop_threads(launch))
#pragma omp parallel
  for (int k = omp_get_team_num(); k < count; k += omp_get_num_teams())
    for (int thread = omp_get_thread_num(); thread < STENCIL_BLOCK_TEAM;
         thread += omp_get_num_threads())
      stencil_step_team(task, step, backwards ? count - 1 - k : k, across, deep, thread);
}
