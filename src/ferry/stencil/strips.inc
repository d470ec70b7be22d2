/* The shape of the warp kernels for this stencil, and which points each of their lanes takes. */

#define STENCIL_LESSER(a, b) ((a) < (b) ? (a) : (b))
enum {
  STENCIL_UP = STENCIL_AXES - 1,
  /* Of a lane. More columns waste less on margins and shuffles, but leave room for fewer levels. */
  STENCIL_COLUMNS =
      STENCIL_AXES == 2 && STENCIL_ALL == 1 && STENCIL_RADIUS <= 2 ? 4 : STENCIL_VECTOR,
  STENCIL_ROWS = STENCIL_AXES == 3 ? 4 : 1,
  STENCIL_WARPS = STENCIL_AXES == 3 ? FERRY_TEAM_THREADS / 32 : 1,

  /* Levels may take half of a thread's registers, and in three dimensions 8 KiB of team memory for
   * each field. There, a larger radius than 1 would leave little but margins. */
  STENCIL_LEVEL_BYTES = sizeof(real) * (STENCIL_ALL + STENCIL_CHANGING) * STENCIL_RADIUS *
                        STENCIL_COLUMNS * STENCIL_ROWS,
  STENCIL_LEVEL_LIMIT = STENCIL_AXES == 2
                            ? STENCIL_LESSER(8, 3 * STENCIL_COLUMNS / STENCIL_RADIUS + 1)
                        : STENCIL_AXES == 3 && STENCIL_RADIUS == 1 ? 5 / STENCIL_ALL
                                                                   : 0,
  STENCIL_MOST_LEVELS = STENCIL_LESSER(512 / STENCIL_LEVEL_BYTES, STENCIL_LEVEL_LIMIT),

  /* The steps per pass for which there are kernels, or 0. */
  STENCIL_DEEPEST = STENCIL_MOST_LEVELS / STENCIL_STAGES,
  STENCIL_DEEP = STENCIL_DEEPEST * 4 / 5,
  STENCIL_SHALLOW = STENCIL_DEEPEST / 2 < STENCIL_DEEP ? STENCIL_DEEPEST / 2 : 0
};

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

/* A storey has `across` by `deep` strips. The first `tall` storeys yield `height` slices each, and
 * the others fewer: tall strips waste less on margins, but short ones keep the device busy to the
 * end. */
enum { STENCIL_SHORTENING = 3 };
typedef struct {
  int across, deep, tall, height;
} stencil_strips;

typedef struct {
  int64_t at[3];        /* the lane's first point in the first slice of results */
  int first[3], end[3]; /* its results, from there */
  int last_row;         /* that it may load */
  bool at_edge;         /* the strip meets fixed points or a side, or the region cuts it */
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
  s->at[axis] =
      start + (axis == 0 ? (int64_t)s->lane * STENCIL_COLUMNS : (int64_t)s->warp * STENCIL_ROWS);
  s->first[axis] = (int)(low - s->at[axis]);
  s->end[axis] = (int)(high - s->at[axis]);
  s->at_edge |= low != inner_low || high != inner_high || (axis == 1 && start + c.width > c.end) ||
                !stencil_is_inner(task, axis, start, start + c.width);
  if (axis == 1)
    s->last_row = (int)(c.end - 1 - s->at[axis]);
}

STENCIL_INLINE stencil_strip stencil_strip_of(const ferry_task *task, const stencil_strips *strips,
                                              int levels) {
  int team = ferry_lane_team(), thread = ferry_lane_thread(), reach = levels * STENCIL_RADIUS;
  stencil_strip s = {
      .warp = STENCIL_WARPS > 1 ? thread / 32 : 0, .lane = thread % 32, .end = {0, 1, 1}};
  stencil_place_strip(&s, task, 0, team % strips->across, strips->across, levels);
  if (STENCIL_AXES == 3)
    stencil_place_strip(&s, task, 1, team / strips->across % strips->deep, strips->deep, levels);

  int storey = team / strips->across / strips->deep, height = strips->height;
  int64_t below = stencil_min(storey, strips->tall) * height;
  if (storey >= strips->tall) {
    height /= STENCIL_SHORTENING;
    below += (int64_t)(storey - strips->tall) * height;
  }
  int64_t bottom = task->region.low[STENCIL_UP], top = task->region.high[STENCIL_UP];
  height = (int)stencil_min(height, top - bottom - below);
  int64_t low = task->backwards ? top - below - height : bottom + below;
  s.at[STENCIL_UP] = low;
  s.end[STENCIL_UP] = height;
  s.at_edge |= !stencil_is_inner(task, STENCIL_UP, low - reach, low + s.end[STENCIL_UP] + reach);
  return s;
}

static int stencil_strip_count(const ferry_task *task, int axis) {
  stencil_cover c = stencil_cover_of(task, axis, task->levels);
  return (int)stencil_max(
      stencil_groups(c.end - c.start - 2 * (int64_t)c.margin, c.width - 2 * c.margin), 1);
}

/* Returns how many strips there are. No field that fits a GPU has 2^31. */
static int stencil_plan_strips(const ferry_launch *launch, stencil_strips *s) {
  const int least = 4, most = STENCIL_AXES == 3 ? 72 : 156, resident = STENCIL_AXES == 3 ? 1 : 8;
  const ferry_task *task = launch->task;
  s->across = stencil_strip_count(task, 0);
  s->deep = STENCIL_AXES == 3 ? stencil_strip_count(task, 1) : 1;
  int64_t slices = task->region.high[STENCIL_UP] - task->region.low[STENCIL_UP];
  int64_t storey = (int64_t)s->across * s->deep;
  int64_t wave = (int64_t)resident * launch->device->processors;

  /* A small region is done in one wave of strips. A large one ends with two waves of short ones. */
  int64_t height = stencil_max(stencil_groups(slices, stencil_max(wave / storey, 1)), least);
  int64_t tall = stencil_groups(slices, height), storeys = tall;
  if (height > most / 2) {
    int64_t shorter = stencil_min(height / 2, most) / STENCIL_SHORTENING;
    height = shorter * STENCIL_SHORTENING;
    tall = stencil_max(slices - shorter * (2 * wave / storey), 0) / height;
    storeys = tall + stencil_groups(slices - tall * height, shorter);
  }
  s->tall = (int)tall;
  s->height = (int)height;
  return (int)(storey * storeys);
}
