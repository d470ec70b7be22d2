/* One level at the bandwidth of a GPU's memory. A thread takes a block of 16 bytes by a few rows,
 * and stores it only when it is whole, so that the compiler can load each vector once for all of
 * its points. In three dimensions it then climbs along z, and keeps its own columns in registers.
 */

enum {
  STENCIL_IS_LIGHT = STENCIL_ALL + STENCIL_CHANGING <= 4,
  STENCIL_BLOCK_ROWS = STENCIL_AXES == 2 ? 2 << STENCIL_IS_LIGHT : 1,
  STENCIL_BLOCK_PLANES = STENCIL_AXES == 3 ? 32 : 1,
  STENCIL_PLANES_AHEAD = 2,
  /* A team has several rows of blocks, which find each other's values in its cache. */
  STENCIL_BLOCK_TEAM = STENCIL_AXES == 1 ? 64 : 128,
  STENCIL_BLOCKS_ACROSS = 128 >> STENCIL_AXES,
  STENCIL_BLOCKS_DEEP = STENCIL_BLOCK_TEAM / STENCIL_BLOCKS_ACROSS,
  /* One field of the widest radius would take a few too many for four teams on a processor. */
  STENCIL_BLOCK_REGISTERS =
      STENCIL_AXES == 3 && STENCIL_RADIUS == 4 && STENCIL_CHANGING == 1 ? 128 : 0
};

typedef struct {
  stencil_view from, to;           /* from the block's first point in its present plane */
  int planes, low, high;           /* how many it takes, and those that are not fixed */
  stencil_coordinate x, y, z;      /* that point's position in the first plane */
  int64_t alarm;                   /* loaded beside the fields, and looked at before the stores */
  stencil_coordinate own_x, own_y; /* the same within the part */
  unsigned inside;                 /* a bit for each column that lies in the region */
  unsigned moving;                 /* a bit for each of its points that is not fixed */
  real along_z[STENCIL_BLOCK_ROWS][STENCIL_VECTOR][STENCIL_ALL][STENCIL_SPAN];
} stencil_block;

STENCIL_INLINE void stencil_load_plane(stencil_block *b, int plane) {
  STENCIL_UNROLLED (int f = 0; f < STENCIL_REALS; f++)
    STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++) {
      stencil_vector values = stencil_load(stencil_address(&b->from, f, 0, j, plane));
      STENCIL_UNROLLED (int i = 0; i < STENCIL_VECTOR; i++)
        STENCIL_UNROLLED (int k = 0; k < STENCIL_SPAN; k++)
          b->along_z[j][i][f][k] = k + 1 < STENCIL_SPAN ? b->along_z[j][i][f][k + 1] : values[i];
    }
}

/* stencil_clamp would work in 64 bits. */
STENCIL_INLINE stencil_coordinate stencil_within(stencil_coordinate at, stencil_coordinate low,
                                                 stencil_coordinate high) {
  at = at > low ? at : low;
  return at < high ? at : high;
}

/* A bit for each of `count` points from `at` on, which is set from `low` to before `high`. */
STENCIL_INLINE unsigned stencil_bits_between(stencil_coordinate at, int count,
                                             stencil_coordinate low, stencil_coordinate high) {
  return ~0U << stencil_within(low - at, 0, count) & ~(~0U << stencil_within(high - at, 0, count));
}

STENCIL_INLINE void stencil_add_signals(const ferry_call *call, stencil_coordinate x,
                                        stencil_coordinate y,
                                        stencil_vector next[][STENCIL_CHANGING]) {
  STENCIL_ROLLED (int k = 0; k < call->marks.sources; k++) {
    const ferry_mark source = call->task->marks[k];
    real signal = stencil_signal_of(call, &source);
    STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++)
      STENCIL_UNROLLED (int f = 0; f < STENCIL_CHANGING; f++)
        STENCIL_UNROLLED (int i = 0; i < STENCIL_VECTOR; i++) {
          bool is_there = stencil_is_at(&source.place, f, x + i, y + j);
          next[j][f][i] = is_there ? next[j][f][i] + signal : next[j][f][i];
        }
  }
}

STENCIL_INLINE void stencil_store_block(const stencil_block *b,
                                        stencil_vector next[][STENCIL_CHANGING]) {
  if (b->inside == (1U << STENCIL_VECTOR) - 1) {
    STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++)
      STENCIL_UNROLLED (int f = 0; f < STENCIL_CHANGING; f++)
        if (STENCIL_AXES == 3) /* where the cache is needed for the planes ahead */
          stencil_store(stencil_address(&b->to, f, 0, j, 0), next[j][f]);
        else
          *(stencil_vector *)stencil_address(&b->to, f, 0, j, 0) = next[j][f];
  } else {
    STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++)
      STENCIL_UNROLLED (int f = 0; f < STENCIL_CHANGING; f++)
        STENCIL_UNROLLED (int i = 0; i < STENCIL_VECTOR; i++)
          if (b->inside >> i & 1)
            *stencil_address(&b->to, f, i, j, 0) = next[j][f][i];
  }
}

STENCIL_INLINE bool stencil_block_blew_up(const stencil_block *b,
                                          stencil_vector next[][STENCIL_CHANGING]) {
  bool blown = false;
  STENCIL_UNROLLED (int i = 0; i < STENCIL_VECTOR; i++) {
    bool in_column = false;
    STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++)
      STENCIL_UNROLLED (int f = 0; f < STENCIL_CHANGING; f++)
        in_column |= !stencil_is_finite(next[j][f][i]);
    blown |= in_column & (b->inside >> i & 1);
  }
  return blown;
}

/* Returns whether a value is not finite. */
STENCIL_INLINE bool stencil_step_block(const ferry_call *call, const stencil_block *b, point at,
                                       int plane) {
  point *p = &at;
  unsigned moving = STENCIL_AXES < 3 || (plane >= b->low && plane < b->high) ? b->moving : 0;
  p->z = STENCIL_AXES < 3 ? 0 : b->z + plane;
  p->stencil_block.by_vectors = true;
  stencil_vector next[STENCIL_BLOCK_ROWS][STENCIL_CHANGING];
  p->stencil_near = &b->from;
  STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++) {
    p->y = b->y + j;
    p->stencil_block.row = j;
    p->stencil_block.along_z = b->along_z[j];
    STENCIL_UNROLLED (int i = 0; i < STENCIL_VECTOR; i++) {
      p->x = stencil_within(b->x + i, 0, (stencil_coordinate)p->nx - 1);
      p->stencil_block.column = i;
      stencil_values values;
      stencil_next(p, (moving >> (j * STENCIL_VECTOR + i)) & 1, &values);
      STENCIL_UNROLLED (int f = 0; f < STENCIL_CHANGING; f++)
        next[j][f][i] = values.all[f];
    }
  }

  /* With this branch, the assembler puts all loads before the arithmetic. */
  if (stencil_halts(call, b->alarm))
    return false;
  if (stencil_may_hold_sources(call, b->own_x, b->own_y, STENCIL_VECTOR, STENCIL_BLOCK_ROWS))
    stencil_add_signals(call, b->own_x, b->own_y, next);
  bool blown = stencil_block_blew_up(b, next);
  stencil_store_block(b, next);
  return blown;
}

/* Readies the block for its first plane. */
STENCIL_INLINE void stencil_start_block(stencil_block *b, const ferry_task *task,
                                        const stencil_axis axes[2], int64_t z) {
  stencil_coordinate x = b->own_x, y = b->own_y;
  b->from = stencil_view_of(task, task->from, x, y, z);
  b->to = stencil_view_of(task, task->to, x, y, z);
  b->x = axes[0].first + x;
  b->y = axes[1].first + y;
  b->planes = 1;
  if (STENCIL_AXES == 3) {
    b->z = (stencil_coordinate)(task->first[2] + z);
    b->planes = (int)stencil_min(task->region.high[2] - z, STENCIL_BLOCK_PLANES);
    b->low = (int)stencil_clamp(task->movable.low[2] - z, 0, b->planes);
    b->high = (int)stencil_clamp(task->movable.high[2] - z, 0, b->planes);
  }
  b->inside = stencil_bits_between(x, STENCIL_VECTOR, axes[0].low, axes[0].high);
  unsigned columns =
      stencil_bits_between(x, STENCIL_VECTOR, axes[0].movable_low, axes[0].movable_high);
  STENCIL_UNROLLED (int j = 0; j < STENCIL_BLOCK_ROWS; j++) {
    bool moves =
        STENCIL_AXES == 1 || (y + j >= axes[1].movable_low) & (y + j < axes[1].movable_high);
    b->moving |= (moves ? columns : 0) << j * STENCIL_VECTOR;
  }
  STENCIL_UNROLLED (int k = -STENCIL_RADIUS; STENCIL_AXES == 3 && k < STENCIL_RADIUS; k++)
    stencil_load_plane(b, k);
}

/* Takes what plane k adds to the block's columns, and has the L2 cache fetch what a later one
 * needs. Values that waited in registers instead would leave room for fewer teams. */
STENCIL_INLINE void stencil_reach_plane(stencil_block *b, int k) {
  stencil_load_plane(b, STENCIL_RADIUS);
  if (k + STENCIL_PLANES_AHEAD < b->planes)
    STENCIL_UNROLLED (int f = 0; f < STENCIL_ALL; f++) {
      int plane = STENCIL_PLANES_AHEAD + (f < STENCIL_CHANGING ? STENCIL_RADIUS : 0);
      ferry_prefetch(stencil_is_mask(f)
                         ? (const void *)stencil_mask_address(&b->from, f, 0, 0, plane)
                         : stencil_address(&b->from, f, 0, 0, plane));
    }
}

STENCIL_INLINE void stencil_climb(const ferry_call *call, const ferry_task *task,
                                  const stencil_axis axes[2], int stage, stencil_coordinate x,
                                  stencil_coordinate y, int64_t z) {
  stencil_block b = {.alarm = stencil_alarm(call), .own_x = x, .own_y = y};
  stencil_start_block(&b, task, axes, z);
  point p = stencil_point(task, stencil_step(call), stage);
  bool blown = false;
  STENCIL_ROLLED (int k = 0; k < b.planes; k++) {
    if (STENCIL_AXES == 3)
      stencil_reach_plane(&b, k);
    blown |= stencil_step_block(call, &b, p, k);
    /* Offsets from the first plane would take more registers. */
    b.from = stencil_view_from(&b.from, 0, 0, 1);
    b.to = stencil_view_from(&b.to, 0, 0, 1);
  }
  stencil_report(call, blown);
}

/* A block that would stick out of the region moves back, and repeats some of its neighbour. */
STENCIL_INLINE void stencil_step_team(const ferry_call *call, unsigned team, unsigned thread) {
  ferry_task digested;
  stencil_axis axes[2];
  const ferry_task *task = stencil_read_digest(call, &digested, axes);
  unsigned row = ferry_quotient(team, call->across), deep = call->deep;
  stencil_coordinate i = (stencil_coordinate)(team - row * call->across.value),
                     j = (stencil_coordinate)(STENCIL_AXES < 3 ? row : row % deep);
  i = i * STENCIL_BLOCKS_ACROSS + (int)(thread % STENCIL_BLOCKS_ACROSS);
  j = j * STENCIL_BLOCKS_DEEP + (int)(thread / STENCIL_BLOCKS_ACROSS);
  stencil_coordinate x = (axes[0].low & -STENCIL_VECTOR) + i * STENCIL_VECTOR;
  stencil_coordinate y = axes[1].low + j * STENCIL_BLOCK_ROWS;
  stencil_coordinate last = axes[1].high - STENCIL_BLOCK_ROWS;
  int64_t z =
      STENCIL_AXES < 3 ? 0 : task->region.low[2] + (int64_t)(row / deep) * STENCIL_BLOCK_PLANES;
  if (x >= axes[0].high || y >= axes[1].high)
    return;
  STENCIL_UNROLLED (int stage = 0; stage < STENCIL_STAGES; stage++)
    if (STENCIL_STAGES == 1 || stage == task->stage)
      stencil_climb(call, task, axes, stage, x, y < last ? y : last, z);
}

STENCIL_INLINE int stencil_probe_teams(const ferry_call *call) {
  unsigned probes = STENCIL_TAKES_MARKS ? (unsigned)call->marks.probes : 0;
  return (int)((probes + STENCIL_BLOCK_TEAM - 1) / STENCIL_BLOCK_TEAM);
}

STENCIL_INLINE void stencil_step_teams(const ferry_call *call) {
  if (STENCIL_AXES == 3 && stencil_is_halted(call))
    return;
  int first = stencil_probe_teams(call);
  FERRY_FOR_BLOCKS (k, call->blocks) {
    FERRY_FOR_THREADS (thread, STENCIL_BLOCK_TEAM) {
      if (k >= first)
        stencil_step_team(call, call->backwards ? call->blocks - 1 - k : k - first, thread);
      else if (k * STENCIL_BLOCK_TEAM + thread < call->marks.probes)
        stencil_record_probe(call, k * STENCIL_BLOCK_TEAM + thread);
    }
  }
}

FERRY_KERNEL_WITH(STENCIL_OWN(single), ferry_call, if (STENCIL_HAS_BLOCKS)(stencil_step_teams),
                  FERRY_MOST_REGISTERS(STENCIL_BLOCK_REGISTERS))

/* No field that fits a device has 2^31 teams' worth of blocks. */
static ferry_teams stencil_plan_blocks(const ferry_task *task, ferry_call *call) {
  const int64_t *low = task->region.low, *high = task->region.high;
  int across = (int)stencil_groups(high[0] - stencil_vector_start(low[0]),
                                   (int64_t)STENCIL_BLOCKS_ACROSS * STENCIL_VECTOR);
  call->across = ferry_divisor_of((unsigned)stencil_max(across, 1));
  call->deep =
      (int)stencil_groups(high[1] - low[1], (int64_t)STENCIL_BLOCKS_DEEP * STENCIL_BLOCK_ROWS);
  call->blocks = stencil_probe_teams(call) +
                 across * call->deep * (int)stencil_groups(high[2] - low[2], STENCIL_BLOCK_PLANES);
  call->backwards = (uint16_t)task->backwards;
  bool suits = stencil_write_digest(task, call) && high[1] - low[1] >= STENCIL_BLOCK_ROWS;
  return (ferry_teams){suits ? call->blocks : 0, STENCIL_BLOCK_TEAM};
}
