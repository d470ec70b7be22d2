/* One level at the bandwidth of a GPU's memory. A thread takes a block of 16 bytes by a few rows,
 * and stores it only when it is whole, so that the compiler can load each vector once for all of
 * its points. In three dimensions it then climbs along z, and keeps its own columns in registers.
 */

enum {
  STENCIL_BLOCK_ROWS = STENCIL_AXES != 2  ? 1
                       : STENCIL_ALL <= 2 ? 4
                                          : 2,
  STENCIL_BLOCK_PLANES = STENCIL_AXES == 3 ? 32 : 1,
  STENCIL_BLOCK_TEAM = STENCIL_AXES == 3 ? 128 : 64,
  STENCIL_BLOCKS_ACROSS = STENCIL_AXES == 3 ? 16 : STENCIL_BLOCK_TEAM, /* in a team */
  STENCIL_BLOCKS_DEEP = STENCIL_BLOCK_TEAM / STENCIL_BLOCKS_ACROSS
};

typedef struct {
  stencil_view from, to; /* from the block's first point in the first plane */
  int planes, low, high; /* how many it takes, and those that are not fixed */
  int64_t x, y, z;       /* that point's position */
  int first, end;        /* the columns that lie in the region */
  unsigned moving;       /* a bit for each of its points that is not fixed */
  real along_z[STENCIL_BLOCK_ROWS][STENCIL_VECTOR][STENCIL_ALL][STENCIL_SPAN];

  /* What this plane and the next take from memory: a changing field's value a radius further up,
   * and any other's in the plane itself. */
  stencil_vector now[STENCIL_ALL], ahead[STENCIL_ALL];
} stencil_block;

STENCIL_INLINE void stencil_load_plane(stencil_block *b, int plane, bool is_ahead) {
  STENCIL_UNROLLED (int f = 0; f < STENCIL_ALL; f++)
    STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++) {
      stencil_vector values = is_ahead && f < STENCIL_CHANGING
                                  ? b->now[f]
                                  : stencil_load(stencil_address(&b->from, f, 0, j, plane));
      STENCIL_UNROLLED (int i = 0; i < STENCIL_VECTOR; i++)
        STENCIL_UNROLLED (int k = 0; k < STENCIL_SPAN; k++)
          b->along_z[j][i][f][k] = k + 1 < STENCIL_SPAN ? b->along_z[j][i][f][k + 1] : values[i];
    }
}

/* Returns whether a value is not finite. */
STENCIL_INLINE bool stencil_step_block(const stencil_block *b, point *p, int plane) {
  unsigned moving = STENCIL_AXES < 3 || (plane >= b->low && plane < b->high) ? b->moving : 0;
  p->z = STENCIL_AXES < 3 ? 0 : b->z + plane;
  p->stencil_block.by_vectors = true;
  p->stencil_block.centre = b->now;
  stencil_vector next[STENCIL_BLOCK_ROWS][STENCIL_CHANGING];
  bool blown = false;
  STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++) {
    p->y = b->y + j;
    p->stencil_near = stencil_view_from(&b->from, 0, j, plane);
    STENCIL_UNROLLED (int i = 0; i < STENCIL_VECTOR; i++) {
      p->x = stencil_clamp(b->x + i, 0, p->nx - 1);
      p->stencil_block.column = i;
      p->stencil_block.along_z = b->along_z[j][i];
      stencil_values values;
      stencil_next(p, (moving >> (j * STENCIL_VECTOR + i)) & 1, &values);
      blown |= (i >= b->first) & (i < b->end) & stencil_blew_up(&values);
      STENCIL_UNROLLED (int f = 0; f < STENCIL_CHANGING; f++)
        next[j][f][i] = values.all[f];
    }
  }

  if (b->first == 0 && b->end == STENCIL_VECTOR) {
    STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++)
      STENCIL_UNROLLED (int f = 0; f < STENCIL_CHANGING; f++)
        if (STENCIL_AXES == 3) /* where the cache is needed for the planes ahead */
          stencil_store(stencil_address(&b->to, f, 0, j, plane), next[j][f]);
        else
          *(stencil_vector *)stencil_address(&b->to, f, 0, j, plane) = next[j][f];
  } else {
    STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++)
      STENCIL_UNROLLED (int f = 0; f < STENCIL_CHANGING; f++)
        STENCIL_UNROLLED (int i = 0; i < STENCIL_VECTOR; i++)
          if (i >= b->first && i < b->end)
            *stencil_address(&b->to, f, i, j, plane) = next[j][f][i];
  }
  return blown;
}

STENCIL_INLINE const real *stencil_new_vector(const stencil_block *b, int field, int plane) {
  return stencil_address(&b->from, field, 0, 0,
                         plane + (field < STENCIL_CHANGING ? STENCIL_RADIUS : 0));
}

STENCIL_INLINE void stencil_load_ahead(stencil_block *b, int plane) {
  STENCIL_UNROLLED (int f = 0; f < STENCIL_ALL; f++) {
    b->now[f] = b->ahead[f];
    b->ahead[f] = *(const stencil_vector *)stencil_new_vector(
        b, f, plane < b->planes ? plane : b->planes - 1);
  }
}

/* Readies the block for its first plane. */
STENCIL_INLINE void stencil_start_block(stencil_block *b, const ferry_task *task, int64_t x,
                                        int64_t y, int64_t z) {
  b->from = stencil_view_of(task, task->from, x, y, z);
  b->to = stencil_view_of(task, task->to, x, y, z);
  b->x = task->first[0] + x;
  b->y = task->first[1] + y;
  b->z = task->first[2] + z;
  b->first = (int)stencil_max(task->region.low[0] - x, 0);
  b->end = (int)stencil_min(task->region.high[0] - x, STENCIL_VECTOR);
  b->planes =
      STENCIL_AXES < 3 ? 1 : (int)stencil_min(task->region.high[2] - z, STENCIL_BLOCK_PLANES);
  b->low = (int)stencil_clamp(task->movable.low[2] - z, 0, b->planes);
  b->high = (int)stencil_clamp(task->movable.high[2] - z, 0, b->planes);
  STENCIL_UNROLLED (int k = 0; k < STENCIL_BLOCK_ROWS * STENCIL_VECTOR; k++) {
    unsigned moves = stencil_moves(task, 0, x + k % STENCIL_VECTOR) &
                     stencil_moves(task, 1, y + k / STENCIL_VECTOR);
    b->moving |= moves << k;
  }
  STENCIL_UNROLLED (int k = -STENCIL_RADIUS; STENCIL_AXES == 3 && k < STENCIL_RADIUS; k++)
    stencil_load_plane(b, k, false);
  if (STENCIL_AXES == 3)
    stencil_load_ahead(b, 0);
}

/* Takes what plane k needs, asks for the next one's, and has the L2 cache fetch the one's after. */
STENCIL_INLINE void stencil_reach_plane(stencil_block *b, int k) {
  stencil_load_ahead(b, k + 1);
  stencil_load_plane(b, k + STENCIL_RADIUS, true);
  if (k + 2 < b->planes)
    STENCIL_UNROLLED (int f = 0; f < STENCIL_ALL; f++)
      ferry_prefetch(stencil_new_vector(b, f, k + 2));
}

STENCIL_INLINE void stencil_climb(const ferry_task *task, int64_t step, int stage, int64_t x,
                                  int64_t y, int64_t z) {
  stencil_block b = {0};
  stencil_start_block(&b, task, x, y, z);
  point p = stencil_point(task, step, stage);
  bool blown = false;
  STENCIL_ROLLED (int k = 0; k < b.planes; k++) {
    if (STENCIL_AXES == 3)
      stencil_reach_plane(&b, k);
    blown |= stencil_step_block(&b, &p, k);
  }
  stencil_report(task, blown);
}

/* A block that would stick out of the region moves back, and repeats some of its neighbour. */
STENCIL_INLINE void stencil_step_team(const ferry_task *task, int64_t step, unsigned team,
                                      unsigned across, unsigned deep, unsigned thread) {
  const int64_t *low = task->region.low, *high = task->region.high;
  int64_t i = (int64_t)(team % across) * STENCIL_BLOCKS_ACROSS + thread % STENCIL_BLOCKS_ACROSS;
  int64_t j =
      (int64_t)(STENCIL_AXES < 3 ? team / across : team / across % deep) * STENCIL_BLOCKS_DEEP +
      thread / STENCIL_BLOCKS_ACROSS;
  int64_t x = stencil_vector_start(low[0]) + i * STENCIL_VECTOR;
  int64_t y = low[1] + j * STENCIL_BLOCK_ROWS;
  int64_t z =
      STENCIL_AXES < 3 ? 0 : low[2] + (int64_t)(team / across / deep) * STENCIL_BLOCK_PLANES;
  if (x >= high[0] || y >= high[1])
    return;
  STENCIL_UNROLLED (int stage = 0; stage < STENCIL_STAGES; stage++)
    if (STENCIL_STAGES == 1 || stage == task->stage)
      stencil_climb(task, step, stage, x, stencil_min(y, high[1] - STENCIL_BLOCK_ROWS), z);
}

static void STENCIL_OWN(single)(const ferry_launch *launch) {
  const int64_t *low = launch->task->region.low, *high = launch->task->region.high;
  if (high[1] - low[1] < STENCIL_BLOCK_ROWS) {
    STENCIL_OWN(plain)(launch);
    return;
  }

  /* No field that fits a device has 2^31 teams' worth of blocks. */
  int across = (int)stencil_groups(high[0] - stencil_vector_start(low[0]),
                                   (int64_t)STENCIL_BLOCKS_ACROSS * STENCIL_VECTOR);
  int deep =
      (int)stencil_groups(high[1] - low[1], (int64_t)STENCIL_BLOCKS_DEEP * STENCIL_BLOCK_ROWS);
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
