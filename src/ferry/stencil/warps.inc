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

enum {
  STENCIL_LANE_VECTORS = STENCIL_COLUMNS / STENCIL_VECTOR,
  STENCIL_RIM = STENCIL_AXES == 3,           /* rows that a lane gets from each of the next warps */
  STENCIL_TURNS = STENCIL_AXES == 3 ? 2 : 3, /* unrolled, so that few registers are moved */
  /* Slices on their way into registers. Larger ones would take a level's room. */
  STENCIL_AHEAD =
      STENCIL_AXES == 2 && STENCIL_CHANGING == 1 && STENCIL_LANE_VECTORS == 1 && STENCIL_ALL <= 3
          ? STENCIL_TURNS
          : 1,
  STENCIL_PREFETCHED = 4 /* and further ones into the L2 cache */
};

typedef real stencil_lane
    __attribute__((vector_size(STENCIL_COLUMNS * sizeof(real)), aligned(16), may_alias));

/* A lane's bytes of a mask, which stay packed in its first word. */
typedef __typeof__(_Generic((real)0, float: (uint32_t)0, default: (uint16_t)0)) stencil_mask_lane
    __attribute__((may_alias));
typedef int stencil_lane_words __attribute__((vector_size(sizeof(stencil_lane))));

typedef struct {
  stencil_lane rows[STENCIL_ALL][STENCIL_ROWS];
} stencil_slice;

/* For a level and a field: each warp's first and last rows of the next middle slice. */
typedef stencil_lane stencil_rims[STENCIL_WARPS][2][32];

#if defined FERRY_WARPS_MEMORY && STENCIL_AXES == 3
enum { STENCIL_RIM_COUNT = STENCIL_MOST_LEVELS > 0 ? STENCIL_MOST_LEVELS *STENCIL_ALL : 1 };
FERRY_WARPS_MEMORY stencil_rims STENCIL_OWN(rims)[STENCIL_RIM_COUNT];
#pragma omp declare target(STENCIL_OWN(rims))
#define STENCIL_RIMS(level, field)                                                                 \
  (((stencil_rims *)STENCIL_OWN(rims))[(level) * STENCIL_ALL + (field)])
#else
#define STENCIL_RIMS(level, field) (((stencil_rims *)NULL)[level]) /* never reached */
#endif

enum {
  STENCIL_WIDE_ROWS = STENCIL_ROWS + 2 * STENCIL_RIM,
  STENCIL_WIDE_COLUMNS = STENCIL_COLUMNS + 2 * STENCIL_RADIUS
};

/* A lane's values of a field in a window, with a radius more on each side. */
typedef struct {
  real values[STENCIL_SPAN][STENCIL_WIDE_ROWS][STENCIL_WIDE_COLUMNS];
  uint8_t bytes[STENCIL_SPAN][STENCIL_WIDE_ROWS][STENCIL_WIDE_COLUMNS]; /* for a mask */
} stencil_wide;

STENCIL_INLINE void stencil_widen(stencil_wide *wide, int field, int k, int j,
                                  const stencil_lane *row) {
  STENCIL_UNROLLED (int i = -STENCIL_RADIUS; i < STENCIL_COLUMNS + STENCIL_RADIUS; i++) {
    int column = i & (STENCIL_COLUMNS - 1), distance = (i - column) / STENCIL_COLUMNS;
    if (stencil_is_mask(field)) {
      int word = ((stencil_lane_words)*row)[0];
      word = distance ? ferry_lane_word(word, distance) : word;
      wide->bytes[k][j][STENCIL_RADIUS + i] = (uint8_t)((unsigned)word >> 8 * column);
    } else {
      real value = (*row)[column];
      wide->values[k][j][STENCIL_RADIUS + i] = distance ? ferry_from_lane(value, distance) : value;
    }
  }
}

/* A lane on its way. Slices count from its first slice of results. */
typedef struct {
  point p;
  ferry_step_times timing;
  int64_t first[3]; /* its first point's position */
  unsigned moving;  /* a bit for each of its points of a slice that is not fixed */
  unsigned slices;  /* a bit for each slice that is not fixed, from the newest back */
  int warp, lane;
} stencil_walker;

STENCIL_INLINE int64_t stencil_walker_position(const stencil_walker *w, int axis, int index,
                                               bool at_edge) {
  int64_t position = w->first[axis] + index, size[] = {w->p.nx, w->p.ny, w->p.nz};
  return axis >= STENCIL_AXES ? 0 : at_edge ? stencil_wrap(position, size[axis]) : position;
}

/* The next level of the window's middle slice, which is number `index`. All shuffles come first,
 * because the user's function may branch. */
STENCIL_INLINE stencil_slice stencil_walk_level(const stencil_walker *w,
                                                const stencil_slice *window, int level, int index,
                                                bool at_edge) {
  enum {
    radius = STENCIL_RADIUS,
    rows = STENCIL_WIDE_ROWS,
    width = STENCIL_WIDE_COLUMNS,
    middle = (radius * rows + STENCIL_RIM) * width + radius
  };
  stencil_wide wide[STENCIL_ALL];
  stencil_view near;
  STENCIL_UNROLLED (int f = 0; f < STENCIL_ALL; f++) {
    STENCIL_UNROLLED (int k = 0; k < STENCIL_SPAN; k++)
      STENCIL_UNROLLED (int j = 0; j < STENCIL_ROWS; j++)
        stencil_widen(&wide[f], f, k, STENCIL_RIM + j, &window[k].rows[f][j]);
    if (STENCIL_RIM) {
      int south = w->warp - (w->warp > 0), north = w->warp + (w->warp < STENCIL_WARPS - 1);
      stencil_widen(&wide[f], f, radius, 0, &STENCIL_RIMS(level, f)[south][1][w->lane]);
      stencil_widen(&wide[f], f, radius, rows - 1, &STENCIL_RIMS(level, f)[north][0][w->lane]);
    }
    if (stencil_is_mask(f))
      near.bytes[f] = (uint8_t *)wide[f].bytes + middle;
    else
      near.at[f] = (real *)wide[f].values + middle;
    near.dy[f] = width;
    near.dz[f] = (int64_t)rows * width;
  }

  stencil_slice next = window[radius];
  point p = w->p;
  stencil_set_step(&p, &w->timing, p.step + level / STENCIL_STAGES);
  p.stage = level % STENCIL_STAGES;
  unsigned moving = (w->slices >> ((level + 1) * radius)) & 1 ? w->moving : 0;
  STENCIL_UNROLLED (int j = 0; j < STENCIL_ROWS; j++) {
    int y = STENCIL_AXES == 3 ? j : index;
    p.y = stencil_walker_position(w, 1, y, at_edge);
    p.z = stencil_walker_position(w, 2, index, at_edge);
    STENCIL_UNROLLED (int i = 0; i < STENCIL_COLUMNS; i++) {
      p.x = stencil_walker_position(w, 0, i, at_edge);
      const stencil_view view = stencil_view_from(&near, i, j, 0);
      p.stencil_near = &view;
      stencil_values values;
      stencil_next(&p, !at_edge || ((moving >> (j * STENCIL_COLUMNS + i)) & 1), &values);
      STENCIL_UNROLLED (int f = 0; f < STENCIL_MOVING; f++)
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
  STENCIL_UNROLLED (int k = 1; k < STENCIL_AHEAD; k++)
    r->ahead[k - 1] = r->ahead[k];
  STENCIL_UNROLLED (int f = 0; f < STENCIL_REALS; f++)
    STENCIL_UNROLLED (int j = 0; j < STENCIL_ROWS; j++) {
      const real *row = r->fields.at[f] + r->at + r->rows[j];
      r->ahead[STENCIL_AHEAD - 1].rows[f][j] = *(const stencil_lane *)row;
      if (r->left > STENCIL_PREFETCHED)
        ferry_prefetch(row + STENCIL_PREFETCHED * r->step);
    }
  STENCIL_UNROLLED (int f = STENCIL_REALS; f < STENCIL_ALL; f++)
    STENCIL_UNROLLED (int j = 0; j < STENCIL_ROWS; j++) {
      const uint8_t *row = r->fields.bytes[f] + r->at + r->rows[j];
      stencil_lane_words words = {(int)*(const stencil_mask_lane *)row};
      r->ahead[STENCIL_AHEAD - 1].rows[f][j] = (stencil_lane)words;
      if (r->left > STENCIL_PREFETCHED)
        ferry_prefetch(row + STENCIL_PREFETCHED * r->step);
    }
  r->at += --r->left > 0 ? r->step : 0;
  return oldest;
}

/* Returns whether a value is not finite. */
STENCIL_INLINE bool stencil_store_slice(const stencil_strip *s, const stencil_view *to, int64_t at,
                                        const stencil_slice *slice, bool at_edge) {
  bool blown = false, whole = s->first[0] <= 0 && s->end[0] >= STENCIL_COLUMNS;
  STENCIL_UNROLLED (int j = 0; j < STENCIL_ROWS; j++) {
    bool stored = STENCIL_AXES < 3 || (j >= s->first[1] && j < s->end[1]);
    STENCIL_UNROLLED (int f = 0; f < STENCIL_MOVING; f++) {
      real *out = to->at[f] + at + j * to->dy[f];
      STENCIL_UNROLLED (int k = 0; stored && whole && k < STENCIL_LANE_VECTORS; k++)
        stencil_store(out + (ptrdiff_t)k * STENCIL_VECTOR,
                      ((const stencil_vector *)&slice->rows[f][j])[k]);
      STENCIL_UNROLLED (int i = 0; i < STENCIL_COLUMNS; i++) {
        bool cut = at_edge && !whole && i >= s->first[0] && i < s->end[0];
        if (stored && cut)
          out[i] = slice->rows[f][j][i];
        blown |= (f < STENCIL_CHANGING) & stored & (whole | cut) &
                 !stencil_is_finite(slice->rows[f][j][i]);
      }
    }
  }
  return blown;
}

STENCIL_INLINE void stencil_share_rims(const stencil_strip *s,
                                       stencil_slice windows[][STENCIL_SPAN], int levels) {
  ferry_team_barrier();
  STENCIL_UNROLLED (int level = 0; level < levels; level++)
    STENCIL_UNROLLED (int f = 0; f < STENCIL_ALL; f++) {
      const stencil_lane *rows = windows[level][STENCIL_RADIUS + 1].rows[f];
      STENCIL_RIMS(level, f)[s->warp][0][s->lane] = rows[0];
      STENCIL_RIMS(level, f)[s->warp][1][s->lane] = rows[STENCIL_ROWS - 1];
    }
  ferry_team_barrier();
}

/* `levels` and `at_edge` are constants wherever this is inlined. */
STENCIL_INLINE void stencil_walk(const ferry_call *call, const stencil_strip *s, int levels,
                                 bool at_edge) {
  const ferry_task *task = call->task;
  int reach = levels * STENCIL_RADIUS, height = s->end[STENCIL_UP];
  stencil_walker w = {
      .p = stencil_point(task, stencil_step(call), 0), .warp = s->warp, .lane = s->lane};
#ifdef STENCIL_TIME_RULE
  w.timing = *task->timing;
#endif
  STENCIL_UNROLLED (int a = 0; a < STENCIL_AXES; a++)
    w.first[a] = task->first[a] + s->at[a];
  STENCIL_ROLLED (int k = 0; k < STENCIL_ROWS * STENCIL_COLUMNS; k++)
    if (stencil_moves(task, 0, s->at[0] + k % STENCIL_COLUMNS) &&
        (STENCIL_AXES < 3 || stencil_moves(task, 1, s->at[1] + k / STENCIL_COLUMNS)))
      w.moving |= 1U << k;
  int low = (int)stencil_max(task->movable.low[STENCIL_UP] - s->at[STENCIL_UP], -reach);
  int high = (int)stencil_min(task->movable.high[STENCIL_UP] - s->at[STENCIL_UP], height + reach);

  stencil_view to = stencil_view_of(task, task->to, 0, 0, 0);
  stencil_reader reader = {.fields = stencil_view_of(task, task->from, 0, 0, 0),
                           .step = task->stride[STENCIL_UP],
                           .left = height + 2 * reach};
  int64_t first = s->at[0] + s->at[1] * to.dy[0] + s->at[2] * to.dz[0];
  reader.at = first - reach * reader.step;
  STENCIL_UNROLLED (int j = 0; j < STENCIL_ROWS; j++)
    reader.rows[j] = (STENCIL_AXES == 3 && at_edge ? stencil_min(j, s->last_row) : j) * to.dy[0];
  STENCIL_UNROLLED (int k = 0; k < STENCIL_AHEAD; k++)
    stencil_read_slice(&reader);

  stencil_slice windows[FERRY_MOST_FUSED][STENCIL_SPAN] = {0};
  int64_t out = first - 2 * (int64_t)reach * reader.step;
  bool blown = false;
  STENCIL_ROLLED (int turn = -reach; turn < height + reach; turn += STENCIL_TURNS)
    STENCIL_UNROLLED (int slot = 0; slot < STENCIL_TURNS; slot++) {
      stencil_slice slice = stencil_read_slice(&reader);
      w.slices = (w.slices << 1) | ((turn + slot >= low) & (turn + slot < high));
      STENCIL_UNROLLED (int level = 0; level < levels; level++) {
        STENCIL_UNROLLED (int k = 1; k < STENCIL_SPAN; k++)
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
  stencil_report(call, blown);
}

STENCIL_INLINE void stencil_walk_strip(const ferry_call *call, int levels) {
  bool is_halted = stencil_is_halted(call);
  stencil_strip s = stencil_strip_of(call->task, levels);
  if (s.at_edge & !is_halted)
    stencil_walk(call, &s, levels, true);
  else if (!is_halted)
    stencil_walk(call, &s, levels, false);
}

/* Registers are named by constants, so each depth is a kernel of its own. */
#define STENCIL_LEVELS(depth) ((depth) * STENCIL_STAGES > 1 ? (depth) * STENCIL_STAGES : 0)
#define STENCIL_WARP_KERNEL(depth)                                                                 \
  STENCIL_INLINE void stencil_walk_##depth(const ferry_call *call) {                               \
    if (STENCIL_LEVELS(depth) > 0)                                                                 \
      stencil_walk_strip(call, STENCIL_LEVELS(depth));                                             \
  }                                                                                                \
  FERRY_WARP_KERNEL(STENCIL_OWN(warps_##depth), ferry_call, stencil_walk_##depth)
#define STENCIL_WARP_ENTRY(depth)                                                                  \
  {STENCIL_LEVELS(depth) / STENCIL_STAGES, STENCIL_OWN(warps_##depth)},

#ifndef STENCIL_DEPTHS
#define STENCIL_DEPTHS STENCIL_DEEPEST, STENCIL_DEEP, STENCIL_SHALLOW
#endif
STENCIL_EACH(STENCIL_WARP_KERNEL, STENCIL_DEPTHS)
