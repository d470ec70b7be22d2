/* Fused levels for NVIDIA GPUs, with no memory traffic between them.
 *
 * A team walks up a strip of the grid, along its last axis, and each lane holds a few adjacent
 * values of every slice: a row, or a few rows of a plane. Each level trails the one before it by a
 * radius, and keeps the slices that it will read again in registers. Values from the west and the
 * east come by shuffle; in three dimensions, the next warp's rows come through team memory. Each
 * level spoils a radius more on every side, so strips share their margins.
 *
 * With three levels of radius 1, loading slice 9 yields slices 8 and 7 of the first two levels, and
 * slice 6 of the result.
 */

#ifndef T_BYTES
#define T_BYTES 16
#endif
#ifndef T_ROWS
#define T_ROWS 4
#endif
#ifndef T_WARPS
#define T_WARPS 8
#endif
#ifndef T_TURNS
#define T_TURNS (STENCIL_AXES == 3 ? 2 : STENCIL_SPAN)
#endif
#ifndef T_AHEAD
#define T_AHEAD (STENCIL_AXES == 2 && STENCIL_RADIUS == 1 ? 3 : 1)
#endif
#ifndef T_PREFETCH
#define T_PREFETCH 4
#endif
#ifndef T_INNER
#define T_INNER 1
#endif
enum {
  STENCIL_UP = STENCIL_AXES - 1,
  STENCIL_COLUMNS = T_BYTES / sizeof(real),      /* of a lane */
  STENCIL_ROWS = STENCIL_AXES == 3 ? T_ROWS : 1, /* likewise */
  STENCIL_WARPS = STENCIL_AXES == 3 ? T_WARPS : 1,
  STENCIL_RIM = STENCIL_AXES == 3, /* rows that a lane gets from each of the next warps */
  STENCIL_TURNS = T_TURNS,         /* unrolled, so that registers rotate without being moved */
  STENCIL_AHEAD = T_AHEAD,         /* slices on their way into registers */
  STENCIL_PREFETCHED = T_PREFETCH, /* further ones on their way into the L2 cache */

  STENCIL_LEVEL_REGISTERS = (STENCIL_ALL - STENCIL_MOVING + 2 * STENCIL_CHANGING) * STENCIL_RADIUS * T_BYTES / 4 * STENCIL_ROWS,
#ifdef T_LEVELS
  STENCIL_MOST_LEVELS = T_LEVELS,
#else
  STENCIL_MOST_LEVELS = STENCIL_AXES == 2 ? (128 / STENCIL_LEVEL_REGISTERS > 10 ? 10 : 128 / STENCIL_LEVEL_REGISTERS) : STENCIL_AXES == 3 && STENCIL_RADIUS == 1 ? 4 / STENCIL_ALL : 0,
#endif
  STENCIL_DEEPEST = STENCIL_MOST_LEVELS / STENCIL_STAGES,
  STENCIL_DEEP = STENCIL_DEEPEST * 4 / 5,
  STENCIL_SHALLOW = STENCIL_DEEPEST / 2 < STENCIL_DEEP ? STENCIL_DEEPEST / 2 : 0,
  STENCIL_LEVEL_ROOM = STENCIL_AXES == 2 ? FERRY_MOST_FUSED : STENCIL_MOST_LEVELS > 0 ? STENCIL_MOST_LEVELS : 1
};

typedef real stencil_lane __attribute__((vector_size(STENCIL_COLUMNS * sizeof(real)), aligned(16), may_alias));

typedef struct {
  stencil_lane rows[STENCIL_ALL][STENCIL_ROWS];
} stencil_slice;

/* The first and last rows of each warp, of the slice that is about to be a level's middle one. */
typedef stencil_lane stencil_rims[STENCIL_ALL][STENCIL_WARPS][2][32];

#if defined FERRY_TEAM_MEMORY && STENCIL_AXES == 3
FERRY_TEAM_MEMORY stencil_rims STENCIL_OWN(rims)[STENCIL_LEVEL_ROOM];
#pragma omp declare target(STENCIL_OWN(rims))
#define STENCIL_RIMS ((stencil_rims *)STENCIL_OWN(rims))
#else
#define STENCIL_RIMS ((stencil_rims *)NULL)
#endif

/* How strips cover the region along x or, in three dimensions, y. Fixed points need no margin. */
typedef struct {
  int64_t start, end; /* of the points that count */
  int width, margin;
} stencil_cover;

STENCIL_INLINE stencil_cover stencil_cover_of(const ferry_task *task, int axis, int levels) {
  int reach = levels * STENCIL_RADIUS, unit = axis == 0 ? STENCIL_COLUMNS : 1;
  int64_t low = task->region.low[axis], high = task->region.high[axis];
  int64_t start = stencil_clamp(task->movable.low[axis] - STENCIL_RADIUS, low - reach, low);
  return (stencil_cover){
      .start = axis == 0 ? stencil_vector_start(start) : start,
      .end = stencil_clamp(task->movable.high[axis] + STENCIL_RADIUS, high, high + reach),
      .width = axis == 0 ? 32 * STENCIL_COLUMNS : STENCIL_WARPS * STENCIL_ROWS,
      .margin = (reach + unit - 1) / unit * unit};
}

/* Along each axis, how many strips there are; and the slices that each yields. */
typedef struct {
  int across, deep, up, height;
} stencil_strips;

typedef struct {
  int64_t at[3];       /* the lane's first point in the first slice of results */
  int first[3], end[3]; /* its results, from there */
  int last_row;        /* that it may load */
  bool at_edge;        /* the strip meets fixed points or a side, or the region cuts it */
  int warp, lane;
} stencil_strip;

STENCIL_INLINE bool stencil_is_inner(const ferry_task *task, int axis, int64_t low, int64_t high) {
  return low >= stencil_max(task->movable.low[axis], -task->first[axis]) &&
         high <= stencil_min(task->movable.high[axis], task->size[axis] - task->first[axis]);
}

STENCIL_INLINE void stencil_place_strip(stencil_strip *s, const ferry_task *task, int axis,
                                        int index, int count, int levels) {
  stencil_cover c = stencil_cover_of(task, axis, levels);
  int64_t start = c.start + (int64_t)index * (c.width - 2 * c.margin);
  int64_t inner_low = start + c.margin, inner_high = start + c.width - c.margin;
  int64_t low = index == 0 ? task->region.low[axis] : inner_low;
  int64_t high = index == count - 1 ? task->region.high[axis] : inner_high;
  s->at[axis] = start + (axis == 0 ? s->lane * STENCIL_COLUMNS : s->warp * STENCIL_ROWS);
  s->first[axis] = (int)(low - s->at[axis]);
  s->end[axis] = (int)(high - s->at[axis]);
  s->at_edge |= low != inner_low || high != inner_high || start + c.width > c.end + (axis == 0) * c.width ||
                !stencil_is_inner(task, axis, start, start + c.width);
  if (axis == 1)
    s->last_row = (int)(c.end - 1 - s->at[axis]);
}

STENCIL_INLINE stencil_strip stencil_strip_of(const ferry_task *task, const stencil_strips *strips,
                                              int levels) {
  int team = ferry_lane_team(), thread = ferry_lane_thread(), reach = levels * STENCIL_RADIUS;
  if (task->backwards)
    team = strips->across * strips->deep * strips->up - 1 - team;
  stencil_strip s = {.warp = STENCIL_WARPS > 1 ? thread / 32 : 0, .lane = thread % 32, .end = {0, 1, 1}};
  stencil_place_strip(&s, task, 0, team % strips->across, strips->across, levels);
  if (STENCIL_AXES == 3)
    stencil_place_strip(&s, task, 1, team / strips->across % strips->deep, strips->deep, levels);
  int64_t low = task->region.low[STENCIL_UP] + (int64_t)(team / strips->across / strips->deep) * strips->height;
  s.at[STENCIL_UP] = low;
  s.end[STENCIL_UP] = (int)stencil_min(strips->height, task->region.high[STENCIL_UP] - low);
  s.at_edge |= !stencil_is_inner(task, STENCIL_UP, low - reach, low + s.end[STENCIL_UP] + reach);
  return s;
}

/* A lane's values of a row, with a radius more on each side. */
typedef real stencil_wide_row[STENCIL_COLUMNS + 2 * STENCIL_RADIUS];

STENCIL_INLINE void stencil_widen(stencil_wide_row wide, stencil_lane row) {
  STENCIL_UNROLL for (int i = -STENCIL_RADIUS; i < STENCIL_COLUMNS + STENCIL_RADIUS; i++) {
    int column = i & (STENCIL_COLUMNS - 1), distance = (i - column) / STENCIL_COLUMNS;
    real value = row[column];
    wide[STENCIL_RADIUS + i] = distance ? ferry_from_lane(value, distance) : value;
  }
}

/* What does not change as a lane walks. Slices count from its first slice of results. */
typedef struct {
  point p;
  int64_t first[3];   /* its first point's position */
  unsigned moving;    /* a bit for each of its points of a slice that is not fixed */
  unsigned slices;    /* a bit for each slice that is not fixed, from the newest back */
  int warp, lane;
} stencil_walker;

STENCIL_INLINE int64_t stencil_walker_position(const stencil_walker *w, int axis, int index,
                                               bool at_edge) {
  int64_t position = w->first[axis] + index, size = axis == 0 ? w->p.nx : axis == 1 ? w->p.ny : w->p.nz;
  return axis >= STENCIL_AXES ? 0 : at_edge ? stencil_wrap(position, size) : position;
}

/* The next level of the window's middle slice, which is number `index`. All shuffles come first,
 * because the user's function may branch. */
STENCIL_INLINE stencil_slice stencil_walk_level(const stencil_walker *w, const stencil_slice *window,
                                                int level, int index, bool at_edge) {
  enum { R = STENCIL_RADIUS, ROWS = STENCIL_ROWS + 2 * STENCIL_RIM, ROW = STENCIL_COLUMNS + 2 * R };
  real wide[STENCIL_ALL][STENCIL_SPAN * ROWS * ROW];
  stencil_view near;
  STENCIL_UNROLL for (int f = 0; f < STENCIL_ALL; f++) {
    STENCIL_UNROLL for (int k = 0; k < STENCIL_SPAN; k++)
      STENCIL_UNROLL for (int j = 0; j < STENCIL_ROWS; j++)
        stencil_widen(&wide[f][(k * ROWS + STENCIL_RIM + j) * ROW], window[k].rows[f][j]);
    if (STENCIL_RIM) {
      int south = w->warp - (w->warp > 0), north = w->warp + (w->warp < STENCIL_WARPS - 1);
      stencil_widen(&wide[f][R * ROWS * ROW], STENCIL_RIMS[level][f][south][1][w->lane]);
      stencil_widen(&wide[f][(R * ROWS + ROWS - 1) * ROW], STENCIL_RIMS[level][f][north][0][w->lane]);
    }
    near.at[f] = &wide[f][(R * ROWS + STENCIL_RIM) * ROW + R];
    near.dy[f] = ROW;
    near.dz[f] = (int64_t)ROWS * ROW;
  }

  stencil_slice next = window[R];
  point p = w->p;
  p.step += level / STENCIL_STAGES;
  p.stage = level % STENCIL_STAGES;
  unsigned moving = w->slices >> (level + 1) * R & 1 ? w->moving : 0;
  STENCIL_UNROLL for (int j = 0; j < STENCIL_ROWS; j++) {
    int y = STENCIL_AXES == 3 ? j : index;
    p.y = stencil_walker_position(w, 1, y, at_edge);
    p.z = stencil_walker_position(w, 2, index, at_edge);
    STENCIL_UNROLL for (int i = 0; i < STENCIL_COLUMNS; i++) {
      p.x = stencil_walker_position(w, 0, i, at_edge);
      p.stencil_near = stencil_view_from(&near, i, j, 0);
      stencil_values values = stencil_next(&p, !at_edge || moving >> (j * STENCIL_COLUMNS + i) & 1);
      STENCIL_UNROLL for (int f = 0; f < STENCIL_MOVING; f++)
        next.rows[f][j][i] = values.all[f];
    }
  }
  return next;
}

typedef struct {
  stencil_view fields;
  int64_t rows[STENCIL_ROWS], step; /* offsets within a slice, and to the next one */
  stencil_slice ahead[STENCIL_AHEAD];
  int64_t at;
  int left; /* slices that may still be loaded */
} stencil_reader;

/* Returns the oldest slice that is under way, and asks for another. At the end it asks for the last
 * one again, since a branch round the loads would cost more. */
STENCIL_INLINE stencil_slice stencil_read_slice(stencil_reader *r) {
  stencil_slice oldest = r->ahead[0];
  STENCIL_UNROLL for (int k = 1; k < STENCIL_AHEAD; k++)
    r->ahead[k - 1] = r->ahead[k];
  STENCIL_UNROLL for (int f = 0; f < STENCIL_ALL; f++)
    STENCIL_UNROLL for (int j = 0; j < STENCIL_ROWS; j++) {
      const real *row = r->fields.at[f] + r->at + r->rows[j];
      r->ahead[STENCIL_AHEAD - 1].rows[f][j] = *(const stencil_lane *)row;
      if (STENCIL_PREFETCHED > 0 && r->left > STENCIL_PREFETCHED)
        ferry_prefetch(row + STENCIL_PREFETCHED * r->step);
    }
  r->at += --r->left > 0 ? r->step : 0;
  return oldest;
}

/* Returns whether a value is not finite. */
STENCIL_INLINE bool stencil_store_slice(const stencil_strip *s, const stencil_view *to, int64_t at,
                                        const stencil_slice *slice, bool at_edge) {
  bool blown = false, whole = s->first[0] <= 0 && s->end[0] >= STENCIL_COLUMNS;
  STENCIL_UNROLL for (int j = 0; j < STENCIL_ROWS; j++) {
    bool stored = STENCIL_AXES < 3 || (j >= s->first[1] && j < s->end[1]);
    STENCIL_UNROLL for (int f = 0; f < STENCIL_MOVING; f++) {
      real *out = to->at[f] + at + j * to->dy[f];
      if (stored && whole)
        *(stencil_lane *)out = slice->rows[f][j];
      STENCIL_UNROLL for (int i = 0; i < STENCIL_COLUMNS; i++) {
        bool cut = at_edge && !whole && i >= s->first[0] && i < s->end[0];
        if (stored && cut)
          out[i] = slice->rows[f][j][i];
        blown |= (f < STENCIL_CHANGING) & stored & (whole | cut) & !stencil_is_finite(slice->rows[f][j][i]);
      }
    }
  }
  return blown;
}

STENCIL_INLINE void stencil_share_rims(const stencil_strip *s, stencil_slice windows[][STENCIL_SPAN],
                                       int levels) {
  ferry_team_barrier();
  STENCIL_UNROLL for (int level = 0; level < levels; level++)
    STENCIL_UNROLL for (int f = 0; f < STENCIL_ALL; f++) {
      const stencil_lane *rows = windows[level][STENCIL_RADIUS + 1].rows[f];
      STENCIL_RIMS[level][f][s->warp][0][s->lane] = rows[0];
      STENCIL_RIMS[level][f][s->warp][1][s->lane] = rows[STENCIL_ROWS - 1];
    }
  ferry_team_barrier();
}

/* `levels` and `at_edge` are constants wherever this is inlined. */
STENCIL_INLINE void stencil_walk(const ferry_task *task, int64_t step, const stencil_strip *s,
                                 int levels, bool at_edge) {
  int reach = levels * STENCIL_RADIUS, height = s->end[STENCIL_UP];
  stencil_walker w = {.p = stencil_point(task, step, 0), .warp = s->warp, .lane = s->lane};
  STENCIL_UNROLL for (int a = 0; a < STENCIL_AXES; a++)
    w.first[a] = task->first[a] + s->at[a];
  STENCIL_ROLLED for (int k = 0; k < STENCIL_ROWS * STENCIL_COLUMNS; k++)
    w.moving |= (unsigned)(stencil_moves(task, 0, s->at[0] + k % STENCIL_COLUMNS) &&
                           (STENCIL_AXES < 3 || stencil_moves(task, 1, s->at[1] + k / STENCIL_COLUMNS))) << k;
  int low = (int)stencil_max(task->movable.low[STENCIL_UP] - s->at[STENCIL_UP], -reach);
  int high = (int)stencil_min(task->movable.high[STENCIL_UP] - s->at[STENCIL_UP], height + reach);

  stencil_view to = stencil_view_of(task, task->to, 0, 0, 0);
  stencil_reader reader = {.fields = stencil_view_of(task, task->from, 0, 0, 0),
                           .step = task->stride[STENCIL_UP],
                           .left = height + 2 * reach};
  int64_t first = s->at[0] + s->at[1] * to.dy[0] + s->at[2] * to.dz[0];
  reader.at = first - reach * reader.step;
  STENCIL_UNROLL for (int j = 0; j < STENCIL_ROWS; j++)
    reader.rows[j] = (STENCIL_AXES == 3 && at_edge ? stencil_min(j, s->last_row) : j) * to.dy[0];
  STENCIL_UNROLL for (int k = 0; k < STENCIL_AHEAD; k++)
    stencil_read_slice(&reader);

  stencil_slice windows[STENCIL_LEVEL_ROOM][STENCIL_SPAN] = {0};
  int64_t out = first - 2 * (int64_t)reach * reader.step;
  bool blown = false;
  STENCIL_ROLLED for (int turn = -reach; turn < height + reach; turn += STENCIL_TURNS)
    STENCIL_UNROLL for (int slot = 0; slot < STENCIL_TURNS; slot++) {
      stencil_slice slice = stencil_read_slice(&reader);
      w.slices = w.slices << 1 | ((turn + slot >= low) & (turn + slot < high));
      STENCIL_UNROLL for (int level = 0; level < levels; level++) {
        STENCIL_UNROLL for (int k = 1; k < STENCIL_SPAN; k++)
          windows[level][k - 1] = windows[level][k];
        windows[level][STENCIL_SPAN - 1] = slice;
        int index = turn + slot - (level + 1) * STENCIL_RADIUS;
        slice = stencil_walk_level(&w, windows[level], level, index, at_edge);
      }
      if (turn + slot >= reach && turn + slot < height + reach)
        blown |= stencil_store_slice(s, &to, out, &slice, at_edge);
      out += reader.step;
      if (STENCIL_RIM)
        stencil_share_rims(s, windows, levels);
    }
  stencil_report(task, blown);
}

STENCIL_INLINE void stencil_walk_strip(const ferry_task *task, int64_t step, const stencil_strips *strips,
                                       int levels) {
  stencil_strip s = stencil_strip_of(task, strips, levels);
  if (s.at_edge || !T_INNER)
    stencil_walk(task, step, &s, levels, true);
  else
    stencil_walk(task, step, &s, levels, false);
}

static int stencil_strip_count(const ferry_task *task, int axis) {
  stencil_cover c = stencil_cover_of(task, axis, task->levels);
  return (int)stencil_max(stencil_groups(c.end - c.start - 2 * (int64_t)c.margin, c.width - 2 * c.margin), 1);
}

/* Tall strips waste less on their margins; short ones keep all multiprocessors busy to the end. */
static stencil_strips stencil_strips_of(const ferry_launch *launch) {
  enum { SHORTEST = 8, TALLEST = 192, STRIPS_PER_MULTIPROCESSOR = 32 };
  const ferry_task *task = launch->task;
  stencil_strips s = {stencil_strip_count(task, 0), STENCIL_AXES == 3 ? stencil_strip_count(task, 1) : 1};
  int64_t slices = task->region.high[STENCIL_UP] - task->region.low[STENCIL_UP];
  int64_t wanted = (int64_t)STRIPS_PER_MULTIPROCESSOR * launch->device->processors;
  int64_t height = stencil_clamp(s.across * slices / wanted, SHORTEST, TALLEST);
  if (task->tile[0])
    height = task->tile[0];
  s.up = (int)stencil_groups(slices, height);
  s.height = (int)stencil_groups(slices, s.up);
  s.up = (int)stencil_groups(slices, s.height);
  return s;
}

/* Registers are named by constants, so each depth is a kernel of its own. */
#define STENCIL_LEVELS(depth) ((depth) * STENCIL_STAGES > 1 ? (depth) * STENCIL_STAGES : 0)
#define STENCIL_WARP_KERNEL(depth)                                                                 \
  static void STENCIL_OWN(warps_##depth)(const ferry_launch *launch) {                             \
    const ferry_task *task = launch->on_device;                                                    \
    stencil_strips s = stencil_strips_of(launch);                                                  \
    int across = s.across, deep = s.deep, up = s.up, height = s.height;                            \
    int64_t step = launch->step; int threads = 32 * STENCIL_WARPS;                                                                 \
    FERRY_ON_EVERY_LANE(STENCIL_OWN(warps_##depth), launch, across * deep * up, threads, task,  \
                        if (STENCIL_LEVELS(depth)) stencil_walk_strip(task, step, &(stencil_strips){across, deep, up, height}, STENCIL_LEVELS(depth)));  \
  }
#define STENCIL_WARP_ENTRY(depth) {STENCIL_LEVELS(depth) / STENCIL_STAGES, STENCIL_OWN(warps_##depth)},

#ifdef T_DEPTHS
#define STENCIL_DEPTHS T_DEPTHS
#endif
#ifndef STENCIL_DEPTHS
#define STENCIL_DEPTHS STENCIL_DEEPEST, STENCIL_DEEP, STENCIL_SHALLOW
#endif
STENCIL_EACH(STENCIL_WARP_KERNEL, STENCIL_DEPTHS)
