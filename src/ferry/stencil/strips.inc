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
  STENCIL_LEVEL_LIMIT = !STENCIL_HAS_TILES ? 0
                        : STENCIL_AXES == 2
                            ? STENCIL_LESSER(8, 3 * STENCIL_COLUMNS / STENCIL_RADIUS + 1)
                        : STENCIL_AXES == 3 && STENCIL_RADIUS == 1 ? 5 / STENCIL_ALL
                                                                   : 0,
  STENCIL_MOST_LEVELS = STENCIL_LESSER(512 / STENCIL_LEVEL_BYTES, STENCIL_LEVEL_LIMIT),

  /* The steps per pass for which there are kernels, or 0. */
  STENCIL_DEEPEST = STENCIL_MOST_LEVELS / STENCIL_STAGES,
  STENCIL_DEEP = STENCIL_DEEPEST * 4 / 5,
  STENCIL_SHALLOW = STENCIL_DEEPEST / 2 < STENCIL_DEEP ? STENCIL_DEEPEST / 2 : 0
};

/* How strips cover a box along x or, in three dimensions, y. Fixed points need no margin. */
typedef struct {
  int64_t start, end; /* of the points that count */
  int width, margin;
} stencil_cover;

STENCIL_INLINE stencil_cover stencil_cover_of(const ferry_task *task, const ferry_box *box,
                                              int axis, int levels) {
  int reach = levels * STENCIL_RADIUS, unit = axis == 0 ? STENCIL_COLUMNS : 1;
  int64_t low = box->low[axis], high = box->high[axis];
  int64_t start = stencil_clamp(task->movable.low[axis] - STENCIL_RADIUS, low - reach, low);
  return (stencil_cover){
      .start = axis == 0 ? stencil_vector_start(start) : start,
      .end = stencil_clamp(task->movable.high[axis] + STENCIL_RADIUS, high, high + reach),
      .width = axis == 0 ? 32 * STENCIL_COLUMNS : STENCIL_WARPS * STENCIL_ROWS,
      .margin = (reach + unit - 1) / unit * unit};
}

/* A storey has `across` by `deep` strips. The first `tall` storeys yield `height` slices each, and
 * the others fewer: tall strips waste less on margins, but short ones keep the device busy to the
 * end. The first and last strips across are slower, so they may be cut into halves. */
enum { STENCIL_SHORTENING = 3 };

typedef struct {
  int64_t at[3];        /* the lane's first point in the first slice of results */
  int first[3], end[3]; /* its results, from there */
  int last_row;         /* that it may load */
  bool at_edge;         /* the strip meets fixed points or a side, or the box cuts it */
  int warp, lane;
} stencil_strip;

STENCIL_INLINE bool stencil_is_inner(const ferry_task *task, int axis, int64_t low, int64_t high) {
  return low >= stencil_max(task->movable.low[axis], -task->first[axis]) &&
         high <= stencil_min(task->movable.high[axis], task->size[axis] - task->first[axis]);
}

STENCIL_INLINE void stencil_place_strip(stencil_strip *s, const ferry_task *task,
                                        const ferry_box *box, int axis, int index, int count,
                                        int levels) {
  stencil_cover c = stencil_cover_of(task, box, axis, levels);
  int64_t start = c.start + (int64_t)index * (c.width - 2 * c.margin);
  int64_t inner_low = start + c.margin, inner_high = start + c.width - c.margin;
  int64_t low = index == 0 ? box->low[axis] : inner_low;
  int64_t high = index == count - 1 ? box->high[axis] : inner_high;
  s->at[axis] =
      start + (axis == 0 ? (int64_t)s->lane * STENCIL_COLUMNS : (int64_t)s->warp * STENCIL_ROWS);
  s->first[axis] = (int)(low - s->at[axis]);
  s->end[axis] = (int)(high - s->at[axis]);
  s->at_edge |= low != inner_low || high != inner_high || (axis == 1 && start + c.width > c.end) ||
                !stencil_is_inner(task, axis, start, start + c.width);
  if (axis == 1)
    s->last_row = (int)(c.end - 1 - s->at[axis]);
}

/* Sets the slices of a strip in that storey. `half` is 0 or 1, or -1 for both. */
STENCIL_INLINE void stencil_raise_strip(stencil_strip *s, const ferry_task *task,
                                        const ferry_strips *strips, int storey, int half) {
  int height = strips->height;
  int64_t below = stencil_min(storey, strips->tall) * height;
  if (storey >= strips->tall) {
    height /= STENCIL_SHORTENING;
    below += (int64_t)(storey - strips->tall) * height;
  }
  int64_t bottom = strips->box.low[STENCIL_UP], top = strips->box.high[STENCIL_UP];
  height = (int)stencil_min(height, top - bottom - below);
  if (half >= 0) {
    below += (int64_t)half * (height / 2);
    height = (height + half) / 2;
  }
  s->at[STENCIL_UP] = task->backwards ? top - below - height : bottom + below;
  s->end[STENCIL_UP] = height;
}

STENCIL_INLINE stencil_strip stencil_strip_of(const ferry_task *task, int levels) {
  int team = ferry_lane_team(), thread = ferry_lane_thread(), reach = levels * STENCIL_RADIUS;
  int index = 0;
  STENCIL_UNROLLED (int k = 0; k < FERRY_MOST_BOXES - 1; k++)
    index += team >= task->strips[k].end;
  const ferry_strips *strips = &task->strips[index];
  team -= index ? strips[-1].end : 0;

  int across = strips->across, columns = across + strips->halves, column = team % columns;
  int half = column >= across ? 1 : strips->halves && column % (across - 1) == 0 ? 0 : -1;
  column = column >= across ? (column - across) * (across - 1) : column;
  stencil_strip s = {
      .warp = STENCIL_WARPS > 1 ? thread / 32 : 0, .lane = thread % 32, .end = {0, 1, 1}};
  stencil_place_strip(&s, task, &strips->box, 0, column, across, levels);
  if (STENCIL_AXES == 3)
    stencil_place_strip(&s, task, &strips->box, 1, team / columns % strips->deep, strips->deep,
                        levels);
  stencil_raise_strip(&s, task, strips, team / columns / strips->deep, half);
  int64_t low = s.at[STENCIL_UP];
  s.at_edge |= !stencil_is_inner(task, STENCIL_UP, low - reach, low + s.end[STENCIL_UP] + reach);
  return s;
}

static int stencil_strip_count(const ferry_task *task, const ferry_box *box, int axis) {
  stencil_cover c = stencil_cover_of(task, box, axis, task->levels);
  return (int)stencil_max(
      stencil_groups(c.end - c.start - 2 * (int64_t)c.margin, c.width - 2 * c.margin), 1);
}

static int64_t stencil_slices(const ferry_strips *s) {
  return s->box.high[STENCIL_UP] - s->box.low[STENCIL_UP];
}

static int64_t stencil_storey_teams(const ferry_strips *s) {
  return (int64_t)(s->across + s->halves) * s->deep;
}

static int64_t stencil_teams(const ferry_strips *s) {
  int64_t rest = stencil_slices(s) - (int64_t)s->tall * s->height;
  return stencil_storey_teams(s) *
         (s->tall + (rest > 0 ? stencil_groups(rest, s->height / STENCIL_SHORTENING) : 0));
}

enum {
  STENCIL_LOWEST = 4,
  STENCIL_HIGHEST = STENCIL_AXES == 3 ? 72 : 156,
  STENCIL_HIGHEST_AT_ONCE = STENCIL_AXES == 3 ? 36 : 400 /* where one wave does it all */
};

/* A strip at an edge takes half as long again, and one wave is as slow as its slowest strip. So the
 * slices that are near the south and north sides become boxes of their own, after the rest. */
static int stencil_cut_off_ends(ferry_task *task) {
  int64_t reach = (int64_t)task->levels * STENCIL_RADIUS;
  ferry_strips *s = task->strips, whole = *s;
  int64_t low = stencil_max(task->movable.low[1], -task->first[1]) + reach;
  int64_t high = stencil_min(task->movable.high[1], task->size[1] - task->first[1]) - reach;
  low = stencil_max(low, whole.box.low[1]);
  high = stencil_min(high, whole.box.high[1]);
  if (high - low < 8 * reach)
    return 1;
  s->box.low[1] = low;
  s->box.high[1] = high;
  if (low > whole.box.low[1]) {
    *++s = whole;
    s->box.high[1] = low;
  }
  if (high < whole.box.high[1]) {
    *++s = whole;
    s->box.low[1] = high;
  }
  return (int)(s - task->strips) + 1;
}

/* The part of a team's place on the device that a strip of `height` takes beside `tallest` ones. */
static double stencil_burden(const ferry_task *task, int tallest, int height, double slowness) {
  int margins = 2 * task->levels * STENCIL_RADIUS;
  return 1.0 / (double)stencil_max((int)((tallest + margins) / slowness / (height + margins)), 1);
}

/* Gives the strips that height, or half of it from box `ends` on. A lone box's storeys that do not
 * fit the wave become short, and take turns in the places that are left. Returns whether all fit.
 */
static bool stencil_set_height(ferry_task *task, int boxes, int ends, int height, int64_t wave) {
  double load = 0;
  for (int k = 0; k < boxes; k++) {
    ferry_strips *s = &task->strips[k];
    int64_t storey = stencil_storey_teams(s), slices = stencil_slices(s);
    s->height = k < ends ? height : (int)stencil_clamp(height / 2, 1, slices);
    s->tall = (int)stencil_groups(slices, s->height);
    if (STENCIL_AXES == 2 && k == 0 && ends == 1)
      s->tall = (int)stencil_clamp(wave / storey, 1, s->tall);
    double tall = (double)(storey * s->tall), rest = (double)stencil_teams(s) - tall;
    load += tall * stencil_burden(task, height, s->height, k < ends ? 1 : 1.5) +
            rest * stencil_burden(task, height, height / STENCIL_SHORTENING, 1);
  }
  return load <= (double)wave;
}

/* Takes the least height at which all strips end together. */
static void stencil_plan_one_wave(ferry_task *task, int boxes, int ends, int64_t wave) {
  int low = STENCIL_LOWEST, high = 2 * STENCIL_HIGHEST_AT_ONCE;
  while (low < high) {
    int height = (low + high) / 2;
    if (stencil_set_height(task, boxes, ends, height, wave))
      high = height;
    else
      low = height + 1;
  }
  stencil_set_height(task, boxes, ends, low, wave);
}

/* A large box ends with two waves of short strips. */
static void stencil_plan_waves(ferry_strips *s, int64_t wave) {
  int64_t slices = stencil_slices(s), storey = stencil_storey_teams(s);
  int64_t height =
      stencil_max(stencil_groups(slices, stencil_max(wave / storey, 1)), STENCIL_LOWEST);
  int64_t tall = stencil_groups(slices, height);
  if (height > STENCIL_HIGHEST / 2) {
    int64_t shorter = stencil_min(height / 2, STENCIL_HIGHEST) / STENCIL_SHORTENING;
    height = shorter * STENCIL_SHORTENING;
    tall = stencil_max(slices - shorter * (2 * wave / storey), 0) / height;
  }
  s->tall = (int)tall;
  s->height = (int)height;
}

/* No field that fits a GPU has 2^31 strips. */
static ferry_teams stencil_plan_strips(ferry_task *task, int boxes, int processors) {
  int64_t wave = (int64_t)(STENCIL_AXES == 3 ? 1 : 8) * processors, teams = 0;
  ferry_strips *strips = task->strips;
  for (ferry_strips *s = strips; s < strips + boxes; s++) {
    s->halves = 0;
    s->across = stencil_strip_count(task, &s->box, 0);
    s->deep = STENCIL_AXES == 3 ? stencil_strip_count(task, &s->box, 1) : 1;
  }
  if (stencil_set_height(task, boxes, boxes, STENCIL_HIGHEST_AT_ONCE, wave)) {
    for (ferry_strips *s = strips; s < strips + boxes; s++)
      s->halves = STENCIL_AXES == 2 && s->across > 2 ? 2 : 0;
    int ends = boxes;
    if (STENCIL_AXES == 2 && boxes == 1)
      boxes = stencil_cut_off_ends(task);
    stencil_plan_one_wave(task, boxes, ends, wave);
  } else {
    for (ferry_strips *s = strips; s < strips + boxes; s++)
      stencil_plan_waves(s, wave);
  }
  for (int k = 0; k < FERRY_MOST_BOXES; k++)
    strips[k].end = (int)(teams += k < boxes ? stencil_teams(&strips[k]) : 0);
  return (ferry_teams){(int)teams, 32 * STENCIL_WARPS};
}
