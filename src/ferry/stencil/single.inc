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
  stencil_view from, to;           /* from the block's first point in the first plane */
  int planes, low, high;           /* how many it takes, and those that are not fixed */
  stencil_coordinate x, y, z;      /* that point's position */
  int64_t alarm;                   /* loaded beside the fields, and looked at before the stores */
  stencil_coordinate own_x, own_y; /* the same within the part */
  int first, end;                  /* the columns that lie in the region */
  unsigned moving;                 /* a bit for each of its points that is not fixed */
  real along_z[STENCIL_BLOCK_ROWS][STENCIL_VECTOR][STENCIL_ALL][STENCIL_SPAN];

  /* What this plane and the next take from memory: a changing field's value a radius further up,
   * and any other's in the plane itself. Masks are read where they lie. */
  stencil_vector now[STENCIL_ALL], ahead[STENCIL_ALL];
} stencil_block;

STENCIL_INLINE void stencil_load_plane(stencil_block *b, int plane, bool is_ahead) {
  STENCIL_UNROLLED (int f = 0; f < STENCIL_REALS; f++)
    STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++) {
      stencil_vector values = is_ahead && f < STENCIL_CHANGING
                                  ? b->now[f]
                                  : stencil_load(stencil_address(&b->from, f, 0, j, plane));
      STENCIL_UNROLLED (int i = 0; i < STENCIL_VECTOR; i++)
        STENCIL_UNROLLED (int k = 0; k < STENCIL_SPAN; k++)
          b->along_z[j][i][f][k] = k + 1 < STENCIL_SPAN ? b->along_z[j][i][f][k + 1] : values[i];
    }
}

/* These two return whether a value is not finite. */
STENCIL_INLINE bool stencil_add_signals(const ferry_call *call, stencil_coordinate x,
                                        stencil_coordinate y,
                                        stencil_vector next[][STENCIL_CHANGING]) {
  bool blown = false;
  STENCIL_ROLLED (int k = 0; k < call->marks.sources; k++) {
    const ferry_mark source = call->task->marks[k];
    real signal = stencil_signal_of(call, &source);
    STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++)
      STENCIL_UNROLLED (int f = 0; f < STENCIL_CHANGING; f++)
        STENCIL_UNROLLED (int i = 0; i < STENCIL_VECTOR; i++) {
          bool is_there = stencil_is_at(&source.place, f, x + i, y + j);
          next[j][f][i] = is_there ? next[j][f][i] + signal : next[j][f][i];
          blown |= is_there & !stencil_is_finite(next[j][f][i]);
        }
  }
  return blown;
}

STENCIL_INLINE bool stencil_step_block(const ferry_call *call, const stencil_block *b, point at,
                                       int plane) {
  point *p = &at;
  unsigned moving = STENCIL_AXES < 3 || (plane >= b->low && plane < b->high) ? b->moving : 0;
  p->z = STENCIL_AXES < 3 ? 0 : b->z + plane;
  p->stencil_block.by_vectors = true;
  p->stencil_block.centre = b->now;
  stencil_vector next[STENCIL_BLOCK_ROWS][STENCIL_CHANGING];
  bool blown = false;
  STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++) {
    p->y = b->y + j;
    const stencil_view row = stencil_view_from(&b->from, 0, j, plane);
    p->stencil_near = &row;
    STENCIL_UNROLLED (int i = 0; i < STENCIL_VECTOR; i++) {
      p->x = stencil_clamp(b->x + i, 0, (stencil_coordinate)p->nx - 1);
      p->stencil_block.column = i;
      p->stencil_block.along_z = b->along_z[j][i];
      stencil_values values;
      stencil_next(p, (moving >> (j * STENCIL_VECTOR + i)) & 1, &values);
      blown |= (i >= b->first) & (i < b->end) & stencil_blew_up(&values);
      STENCIL_UNROLLED (int f = 0; f < STENCIL_CHANGING; f++)
        next[j][f][i] = values.all[f];
    }
  }

  if (STENCIL_AXES < 3 && stencil_halts(call, b->alarm))
    return false;
  if (stencil_may_hold_sources(call, b->own_x, b->own_y, STENCIL_VECTOR, STENCIL_BLOCK_ROWS))
    blown |= stencil_add_signals(call, b->own_x, b->own_y, next);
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
  STENCIL_UNROLLED (int f = 0; f < STENCIL_REALS; f++) {
    b->now[f] = b->ahead[f];
    b->ahead[f] = *(const stencil_vector *)stencil_new_vector(
        b, f, plane < b->planes ? plane : b->planes - 1);
  }
}

/* Readies the block for its first plane. */
STENCIL_INLINE void stencil_start_block(stencil_block *b, const ferry_task *task,
                                        stencil_coordinate x, stencil_coordinate y, int64_t z) {
  b->from = stencil_view_of(task, task->from, x, y, z);
  b->to = stencil_view_of(task, task->to, x, y, z);
  b->x = (stencil_coordinate)task->first[0] + x;
  b->y = (stencil_coordinate)task->first[1] + y;
  b->z = (stencil_coordinate)(task->first[2] + z);
  b->own_x = x;
  b->own_y = y;
  b->first = (int)stencil_max((stencil_coordinate)task->region.low[0] - x, 0);
  b->end = (int)stencil_min((stencil_coordinate)task->region.high[0] - x, STENCIL_VECTOR);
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
      ferry_prefetch(stencil_is_mask(f)
                         ? (const void *)stencil_mask_address(&b->from, f, 0, 0, k + 2)
                         : stencil_new_vector(b, f, k + 2));
}

STENCIL_INLINE void stencil_climb(const ferry_call *call, const ferry_task *task, int stage,
                                  stencil_coordinate x, stencil_coordinate y, int64_t z) {
  stencil_block b = {.alarm = stencil_alarm(call)};
  stencil_start_block(&b, task, x, y, z);
  point p = stencil_point(task, stencil_step(call), stage);
  bool blown = false;
  STENCIL_ROLLED (int k = 0; k < b.planes; k++) {
    if (STENCIL_AXES == 3)
      stencil_reach_plane(&b, k);
    blown |= stencil_step_block(call, &b, p, k);
  }
  stencil_report(call, blown);
}

/* A block that would stick out of the region moves back, and repeats some of its neighbour. */
STENCIL_INLINE void stencil_step_team(const ferry_call *call, unsigned team, unsigned thread) {
  ferry_task digested;
  const ferry_task *task = stencil_read_digest(call, &digested);
  unsigned across = call->across, deep = call->deep;
  const int64_t *low = task->region.low, *high = task->region.high;
  int64_t i = (int64_t)(team % across) * STENCIL_BLOCKS_ACROSS + thread % STENCIL_BLOCKS_ACROSS;
  int64_t j =
      (int64_t)(STENCIL_AXES < 3 ? team / across : team / across % deep) * STENCIL_BLOCKS_DEEP +
      thread / STENCIL_BLOCKS_ACROSS;
  stencil_coordinate x = (stencil_coordinate)(stencil_vector_start(low[0]) + i * STENCIL_VECTOR);
  stencil_coordinate y = (stencil_coordinate)(low[1] + j * STENCIL_BLOCK_ROWS);
  stencil_coordinate last = (stencil_coordinate)high[1] - STENCIL_BLOCK_ROWS;
  int64_t z =
      STENCIL_AXES < 3 ? 0 : low[2] + (int64_t)(team / across / deep) * STENCIL_BLOCK_PLANES;
  if (x >= high[0] || y >= high[1])
    return;
  STENCIL_UNROLLED (int stage = 0; stage < STENCIL_STAGES; stage++)
    if (STENCIL_STAGES == 1 || stage == task->stage)
      stencil_climb(call, task, stage, x, y < last ? y : last, z);
}

STENCIL_INLINE void stencil_step_teams(const ferry_call *call) {
  if (STENCIL_AXES == 3 && stencil_is_halted(call))
    return;
  int first = STENCIL_TAKES_MARKS ? call->probe_blocks : 0;
  FERRY_FOR_BLOCKS (k, call->blocks) {
    FERRY_FOR_THREADS (thread, STENCIL_BLOCK_TEAM) {
      if (k >= first)
        stencil_step_team(call, call->backwards ? call->blocks - 1 - k : k - first, thread);
      else if (k * STENCIL_BLOCK_TEAM + thread < call->marks.probes)
        stencil_record_probe(call, k * STENCIL_BLOCK_TEAM + thread);
    }
  }
}

FERRY_KERNEL(STENCIL_OWN(single), ferry_call, if (STENCIL_HAS_BLOCKS)(stencil_step_teams))

/* No field that fits a device has 2^31 teams' worth of blocks. */
static ferry_teams stencil_plan_blocks(const ferry_task *task, ferry_call *call) {
  const int64_t *low = task->region.low, *high = task->region.high;
  call->across = (int)stencil_groups(high[0] - stencil_vector_start(low[0]),
                                     (int64_t)STENCIL_BLOCKS_ACROSS * STENCIL_VECTOR);
  call->deep =
      (int)stencil_groups(high[1] - low[1], (int64_t)STENCIL_BLOCKS_DEEP * STENCIL_BLOCK_ROWS);
  call->probe_blocks = (int)stencil_groups(call->marks.probes, STENCIL_BLOCK_TEAM);
  call->blocks =
      call->probe_blocks +
      call->across * call->deep * (int)stencil_groups(high[2] - low[2], STENCIL_BLOCK_PLANES);
  call->backwards = (int)task->backwards;
  bool suits = stencil_write_digest(task, call) && high[1] - low[1] >= STENCIL_BLOCK_ROWS;
  return (ferry_teams){suits ? call->blocks : 0, STENCIL_BLOCK_TEAM};
}
