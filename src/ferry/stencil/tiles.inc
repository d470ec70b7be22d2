/* Fused levels in standard OpenMP. A team, or a CPU's thread, takes a tile through all levels, with
 * the ones in between in memory of its own. Each level needs a radius less around the tile.
 *
 * The same code serves patches: the few places where mirrored sides, sources and probes act between
 * the levels. The quick kernels know nothing of those, and the patches then overwrite their values.
 * After a lone level those values are right, and only the sources and probes are left to act.
 */

enum { STENCIL_HAS_TILES = !STENCIL_REGIONAL_COUNT }; /* such fields have no margins */

typedef struct {
  const ferry_call *call;
  const ferry_task *task;
  const ferry_patch *patch; /* NULL for a tile */
  ferry_box result;
  real *scratch;
  int thread, threads;
} stencil_tile;

/* Boxes count from the result's first point. */
typedef struct {
  stencil_view in, out;
  int low[3], high[3];
  int64_t step;
  int stage;
  bool is_last;
} stencil_level;

/* The point whose value a patch's point has: beyond a mirrored side, that is its image. */
STENCIL_INLINE int stencil_home(const stencil_tile *t, int axis, int index) {
  if (!t->patch || axis >= STENCIL_AXES)
    return index;
  int64_t first = t->task->first[axis] + t->result.low[axis], at = first + index;
  int64_t last = t->task->size[axis] - 1;
  ferry_side side = t->task->sides[2 * axis + (at > last)];
  int gap = side == FERRY_MIRRORED_AT_FACE;
  if ((side != FERRY_MIRRORED && !gap) || (at >= 0 && at <= last))
    return index;
  return (int)((at < 0 ? -at - gap : 2 * last - at + gap) - first);
}

STENCIL_INLINE int64_t stencil_tile_position(const stencil_tile *t, int axis, int index) {
  return stencil_wrap(t->task->first[axis] + t->result.low[axis] + index, t->task->size[axis]);
}

STENCIL_INLINE bool stencil_tile_moves(const stencil_tile *t, int axis, int index) {
  return stencil_moves(t->task, axis, t->result.low[axis] + index);
}

STENCIL_INLINE bool stencil_tile_store(const stencil_tile *t, const stencil_level *l,
                                       const stencil_values *values, int x, int y, int z) {
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_MOVING; f++)
    if (f < STENCIL_CHANGING || t->task->levels > 1)
      *stencil_address(&l->out, f, x, y, z) = values->all[f];
  return stencil_blew_up(values);
}

/* Returns whether a value is not finite. */
STENCIL_INLINE bool stencil_tile_point(const stencil_tile *t, const stencil_level *l, int x, int y,
                                       int z, bool is_patch) {
  int i = stencil_home(t, 0, x), j = stencil_home(t, 1, y), k = stencil_home(t, 2, z);
  point p = stencil_point(t->task, l->step, l->stage);
  p.x = stencil_tile_position(t, 0, i);
  p.y = stencil_tile_position(t, 1, j);
  p.z = stencil_tile_position(t, 2, k);
  const stencil_view view = stencil_view_from(&l->in, i, j, k);
  p.stencil_near = &view;
  p.stencil_mirrors.are_wanted = STENCIL_HAS_MIRROR_RULES && is_patch;
  p.stencil_mirrors.sides = t->task->sides;
  bool moves =
      stencil_tile_moves(t, 0, i) & stencil_tile_moves(t, 1, j) & stencil_tile_moves(t, 2, k);
  stencil_values values;
  stencil_next(&p, moves, &values);
  return stencil_tile_store(t, l, &values, x, y, z);
}

/* Threads lie side by side along x, as many as the box has room for. */
STENCIL_INLINE bool stencil_level_by_team(const stencil_tile *t, const stencil_level *l,
                                          bool is_patch) {
  int across = 1;
  while (across < l->high[0] - l->low[0] && t->threads % (2 * across) == 0)
    across *= 2;
  int deep = t->threads / across, row = t->thread / across;
  bool blown = false;
  for (int x = l->low[0] + t->thread % across; x < l->high[0]; x += across)
    for (int z = l->low[2]; z < l->high[2]; z++)
      for (int y = l->low[1] + row; y < l->high[1]; y += deep)
        blown |= stencil_tile_point(t, l, x, y, z, is_patch);
  return blown;
}

/* The results wait in an array that nothing else can point to, so the compiler may use SIMD. */
enum { STENCIL_RUN = 128 };
STENCIL_INLINE void stencil_run_of_points(const stencil_tile *t, const stencil_level *l,
                                          bool *has_blown, int first, int count, int y, int z,
                                          int stage) {
  real next[STENCIL_MOVING][STENCIL_RUN];
  point row = stencil_point(t->task, l->step, stage);
  row.x = t->task->first[0] + t->result.low[0] + first;
  row.y = stencil_tile_position(t, 1, y);
  row.z = stencil_tile_position(t, 2, z);
  const stencil_view from = stencil_view_from(&l->in, first, y, z);
#ifndef __clang__ /* which needs no hint, and would warn of any function that it cannot vectorise  \
                   */
#pragma omp simd
#endif
  for (int64_t i = 0; i < count; i++) {
    point p = row;
    p.x += i;
    const stencil_view view = stencil_view_from(&from, i, 0, 0);
    p.stencil_near = &view;
    stencil_values values;
    stencil_next(&p, true, &values);
    STENCIL_BY_FIELD
    for (int f = 0; f < STENCIL_MOVING; f++)
      next[f][i] = values.all[f];
  }

  int blown = 0;
  for (int f = 0; f < (t->task->levels > 1 ? STENCIL_MOVING : STENCIL_CHANGING); f++) {
    if (t->task->unwritten >> f & 1)
      continue;
    memcpy(stencil_address(&l->out, f, first, y, z), next[f], (size_t)count * sizeof(real));
    for (int i = 0; STENCIL_FINDS_BLOW_UPS && l->is_last && i < count; i++)
      blown |= !stencil_is_finite(next[f][i]);
  }
  *has_blown |= blown;
}

/* One thread, which takes a row's points in runs where they move and lie within the grid. */
STENCIL_INLINE bool stencil_level_by_rows(const stencil_tile *t, const stencil_level *l) {
  const ferry_task *task = t->task;
  int64_t left = t->result.low[0], position = task->first[0] + left;
  int first = (int)stencil_clamp(stencil_max(task->movable.low[0] - left, -position), l->low[0],
                                 l->high[0]);
  int end = (int)stencil_clamp(stencil_min(task->movable.high[0] - left, task->size[0] - position),
                               first, l->high[0]);
  bool blown = false;
  for (int z = l->low[2]; z < l->high[2]; z++)
    for (int y = l->low[1]; y < l->high[1]; y++) {
      int count = stencil_tile_moves(t, 1, y) && stencil_tile_moves(t, 2, z) ? end - first : 0;
      for (int x = l->low[0]; x < l->high[0] - count; x++)
        blown |= stencil_tile_point(t, l, x < first ? x : x + count, y, z, false);
      for (int x = first; x < first + count; x += STENCIL_RUN) {
        STENCIL_FOR_STAGE(l->stage, stencil_run_of_points, t, l, &blown, x,
                          (int)stencil_min(end - x, STENCIL_RUN), y, z);
      }
    }
  return blown;
}

/* NULL if the level does not hold that point. */
STENCIL_INLINE real *stencil_marked_value(const stencil_tile *t, const stencil_level *l,
                                          const ferry_place *place) {
  int64_t at[3];
  for (int a = 0; a < 3; a++) {
    at[a] = place->at[a] - t->result.low[a];
    if (at[a] < l->low[a] || at[a] >= l->high[a])
      return NULL;
  }
  real *value = NULL;
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++)
    if (f == place->field)
      value = stencil_address(&l->out, f, at[0], at[1], at[2]);
  return value;
}

/* One thread adds the signals, so that those at one point have an order. */
STENCIL_INLINE void stencil_act_on_marks(const stencil_tile *t, const stencil_level *l) {
  const ferry_task *task = t->task;
  const ferry_mark *sources = task->marks + t->patch->sources.begin;
  const ferry_mark *probes = task->marks + t->patch->probes.begin;
  int64_t row = stencil_row(t->call) + l->step - stencil_step(t->call);
  for (int64_t k = 0; t->thread == 0 && k < t->patch->sources.size; k++) {
    real *value = stencil_marked_value(t, l, &sources[k].place);
    if (value) {
      *value += (real)task->signals[row * task->source_count + sources[k].column];
      stencil_report(t->call, !stencil_is_finite(*value));
    }
  }
  FERRY_BLOCK_BARRIER
  for (int64_t k = t->thread; k < t->patch->probes.size; k += t->threads) {
    const real *value = stencil_marked_value(t, l, &probes[k].place);
    if (value)
      task->traces[row * task->probe_count + probes[k].column] = *value;
  }
}

/* The fields after `done` levels. Those that are constant stay where they are. */
STENCIL_INLINE stencil_view stencil_tile_view(const stencil_tile *t, int done) {
  const ferry_task *task = t->task;
  const int64_t *low = t->result.low, *high = t->result.high;
  stencil_view view =
      stencil_view_of(task, done < task->levels ? task->from : task->to, low[0], low[1], low[2]);
  int64_t margin = (int64_t)(task->levels - 1) * STENCIL_RADIUS, stride[4] = {1}, first = 0;
  STENCIL_UNROLLED (int a = 0; a < 3; a++) {
    stride[a + 1] = stride[a] * (a < STENCIL_AXES ? high[a] - low[a] + 2 * margin : 1);
    first += a < STENCIL_AXES ? margin * stride[a] : 0;
  }
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_MOVING; f++)
    if (done > 0 && done < task->levels) {
      view.at[f] = t->scratch + (done % 2 * STENCIL_MOVING + f) * stride[3] + first;
      view.dy[f] = stride[1];
      view.dz[f] = stride[2];
    }
  return view;
}

STENCIL_INLINE stencil_level stencil_level_of(const stencil_tile *t, int level) {
  const ferry_task *task = t->task;
  int stage = task->stage + level, margin = (task->levels - 1 - level) * STENCIL_RADIUS;
  stencil_level l = {.in = stencil_tile_view(t, level),
                     .out = stencil_tile_view(t, level + 1),
                     .high = {1, 1, 1},
                     .is_last = margin == 0,
                     .step = stencil_step(t->call) + stage / STENCIL_STAGES,
                     .stage = stage % STENCIL_STAGES};
  STENCIL_UNROLLED (int a = 0; a < STENCIL_AXES; a++) {
    l.low[a] = -margin;
    l.high[a] = (int)(t->result.high[a] - t->result.low[a]) + margin;
    /* Nothing reads further beyond a side than the radius, and its image may not be at hand. */
    int64_t first = task->first[a] + t->result.low[a];
    if (t->patch && task->sides[(ptrdiff_t)2 * a] != FERRY_PERIODIC) {
      l.low[a] = (int)stencil_max(l.low[a], -STENCIL_RADIUS - first);
      l.high[a] = (int)stencil_min(l.high[a], task->size[a] + STENCIL_RADIUS - first);
    }
  }
  return l;
}

STENCIL_INLINE void stencil_advance_by_team(const stencil_tile *t, bool is_patch) {
  for (int level = 0; level < t->task->levels; level++) {
    stencil_level l = stencil_level_of(t, level);
    if (STENCIL_HAS_TILES && (!is_patch || t->task->levels > 1))
      stencil_report(t->call, stencil_level_by_team(t, &l, is_patch) && l.is_last);
    FERRY_BLOCK_BARRIER
    if (is_patch && l.stage == STENCIL_STAGES - 1)
      stencil_act_on_marks(t, &l);
  }
  FERRY_BLOCK_BARRIER
}

STENCIL_INLINE void stencil_advance_by_rows(const stencil_tile *t) {
  for (int level = 0; level < t->task->levels; level++) {
    stencil_level l = stencil_level_of(t, level);
    stencil_report(t->call, stencil_level_by_rows(t, &l) && l.is_last);
  }
}

STENCIL_INLINE int64_t stencil_tile_count(const ferry_task *task) {
  int64_t count = 1;
  for (int a = 0; a < STENCIL_AXES; a++)
    count *= stencil_groups(task->region.high[a] - task->region.low[a], task->tile[a]);
  return count;
}

STENCIL_INLINE ferry_box stencil_tile_box(const ferry_task *task, int64_t index) {
  ferry_box box = task->region;
  STENCIL_UNROLLED (int a = 0; a < STENCIL_AXES; a++) {
    int64_t count = stencil_groups(box.high[a] - box.low[a], task->tile[a]);
    box.low[a] += index % count * task->tile[a];
    box.high[a] = stencil_min(box.high[a], box.low[a] + task->tile[a]);
    index /= count;
  }
  return box;
}

/* With no box yet. */
STENCIL_INLINE stencil_tile stencil_blocks_tile(const ferry_call *call) {
  const ferry_task *task = call->task;
  return (stencil_tile){.call = call,
                        .task = task,
                        .scratch = task->scratch
                                       ? (real *)task->scratch +
                                             ferry_this_block().index * task->scratch_values
                                       : NULL,
                        .thread = ferry_this_thread().index,
                        .threads = ferry_this_thread().count};
}

/* A CPU's thread takes adjacent tiles. */
STENCIL_INLINE void stencil_advance_tiles(const ferry_call *call) {
  FERRY_BLOCK_MEMORY real in_team[FERRY_ON_GPU ? FERRY_TEAM_BYTES / sizeof(real) : 1];
  stencil_tile t = stencil_blocks_tile(call);
  t.scratch = t.scratch ? t.scratch : (real *)in_team;
  int64_t count = stencil_is_halted(call) ? 0 : stencil_tile_count(t.task);
  ferry_one_of block = ferry_this_block();
  ferry_turns turns =
      FERRY_ON_GPU ? (ferry_turns){block.index, count, block.count} : ferry_turns_of(block, count);
  for (int64_t k = turns.first; k < turns.end; k += turns.step) {
    t.result = stencil_tile_box(t.task, k);
    if (FERRY_ON_GPU || STENCIL_HAS_MIRROR_RULES) /* with those, tiles are too rare for the runs */
      stencil_advance_by_team(&t, false);
    else
      stencil_advance_by_rows(&t);
  }
}

FERRY_KERNEL(STENCIL_OWN(tiles), ferry_call, if (STENCIL_HAS_TILES)(stencil_advance_tiles))

STENCIL_INLINE bool stencil_is_patched(const ferry_task *task, stencil_index at) {
  bool is_patched = false;
  for (const ferry_patch *p = task->patches; !is_patched && p < task->patches + task->patch_count;
       p++)
    is_patched = at.x >= p->box.low[0] && at.x < p->box.high[0] && at.y >= p->box.low[1] &&
                 at.y < p->box.high[1] && at.z >= p->box.low[2] && at.z < p->box.high[2];
  return is_patched;
}

/* The quick kernels' suspicion holds if such a value lies outside all patches. */
STENCIL_INLINE void stencil_confirm_suspicion(const ferry_call *call) {
  const ferry_task *task = call->task;
  FERRY_FOR_EACH (k, stencil_region_points(task)) {
    stencil_index at = stencil_box_point(&task->region, k);
    stencil_view to = stencil_view_of(task, task->to, at.x, at.y, at.z);
    stencil_values values;
    STENCIL_BY_FIELD
    for (int f = 0; f < STENCIL_CHANGING; f++)
      values.all[f] = *to.at[f];
    if (stencil_blew_up(&values) && !stencil_is_patched(task, at)) {
      stencil_report(call, true);
      return;
    }
  }
}

STENCIL_INLINE void stencil_advance_patches(const ferry_call *call) {
  if (!STENCIL_FINDS_BLOW_UPS || stencil_is_halted(call)) /* the solver has no patches */
    return;
  bool is_suspect = call->clock->suspicion == stencil_when(call);
  stencil_tile t = stencil_blocks_tile(call);
  FERRY_FOR_BLOCKS (k, t.task->patch_count) {
    t.patch = &t.task->patches[k];
    t.result = t.patch->box;
    stencil_advance_by_team(&t, true);
  }
  if (is_suspect)
    stencil_confirm_suspicion(call);
}

FERRY_KERNEL(STENCIL_OWN(patches), ferry_call, stencil_advance_patches)
