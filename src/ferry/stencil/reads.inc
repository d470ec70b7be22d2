/* How a point reads its neighbours, and gets its next values. */

STENCIL_INLINE bool stencil_is_near(int offset) {
  return offset >= -STENCIL_RADIUS && offset <= STENCIL_RADIUS;
}

STENCIL_INLINE real stencil_read_by_mirrors(const point *p, int field, int dx, int dy, int dz) {
  real value = stencil_value_at(p->stencil_near, field, stencil_image_offset(p, field, 0, dx),
                                stencil_image_offset(p, field, 1, dy),
                                stencil_image_offset(p, field, 2, dz));
  value = stencil_reflect(p, field, 0, dx, value);
  return stencil_reflect(p, field, 2, dz, stencil_reflect(p, field, 1, dy, value));
}

/* Beyond the radius lies NaN, so that such a fault shows even without the check. Temporaries are
 * zero as a step begins, whatever their memory holds. */
STENCIL_INLINE real stencil_read(const point *p, int field, int dx, int dy, int dz) {
  const stencil_view *near = p->stencil_near;
  ferry_watch *watch = p->stencil_watch;
  dx = p->stencil_notes.flipped & 1 ? -dx : dx;
  dy = p->stencil_notes.flipped & 2 ? -dy : dy;
  dz = p->stencil_notes.flipped & 4 ? -dz : dz;
  bool is_near = stencil_is_near(dx) && stencil_is_near(dy) && stencil_is_near(dz) && field >= 0 &&
                 field < STENCIL_ALL &&
                 !(STENCIL_REGIONAL_COUNT > 0 && stencil_is_regional(field) && (dx || dy || dz));
  if (watch) {
    watch->diagonal |= dy && dz;
    watch->read = true;
  }
  if (watch && !is_near && !watch->strayed)
    *watch = (ferry_watch){.set = watch->set,
                           .read = true,
                           .strayed = true,
                           .field = field,
                           .offset = {dx, dy, dz},
                           .at = {p->x, p->y, p->z}};
  if (!is_near)
    return NAN;
  if (stencil_is_temporary(field) && p->stage == 0)
    return 0;
  if (!FERRY_ON_GPU && p->stencil_notes.are_taken) { /* a mirror may make any value of a read */
    stencil_field_notes *notes = &p->stencil_notes.reads[field];
    notes->at[0][STENCIL_RADIUS + dx] = notes->at[1][STENCIL_RADIUS + dy] = true;
    notes->at[2][STENCIL_RADIUS + dz] = true;
    return *(volatile const real *)near->at[0];
  }

  if (STENCIL_REGIONAL_COUNT > 0 && stencil_is_regional(field))
    return stencil_has(p, field) ? *near->at[field] : 0;
  if (STENCIL_HAS_MIRROR_RULES && p->stencil_mirrors.are_met)
    return stencil_read_by_mirrors(p, field, dx, dy, dz);
  dy += p->stencil_block.row; /* so that the compiler sees which loads the rows share */
  if (stencil_is_mask(field))
    return stencil_value_at(near, field, p->stencil_block.column + dx, dy, dz);

  const real *row = near->at[field] + dy * near->dy[field] + dz * near->dz[field];
  if (!p->stencil_block.by_vectors)
    return row[dx];
  int x = p->stencil_block.column + dx, column = x & (STENCIL_HAS_BLOCKS ? STENCIL_VECTOR - 1 : 1);
  if (STENCIL_HAS_BLOCKS && STENCIL_AXES == 3 && x == column && !dy &&
      (dz || field < STENCIL_CHANGING))
    return p->stencil_block.along_z[x][field][STENCIL_RADIUS + dz];
  if (!STENCIL_HAS_BLOCKS)
    return stencil_of_pair(row + (x - column), column);
  stencil_vector values = stencil_load(row + (x - column));
  return values[column];
}

typedef union {
  real all[STENCIL_MOVING];
  next_values named;
} stencil_values;

/* The point's values after a level that does not change it. */
STENCIL_INLINE void stencil_keep(const point *p, stencil_values *values) {
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++)
    values->all[f] = stencil_read(p, f, 0, 0, 0);
#define STENCIL_REMEMBER(name)                                                                     \
  STENCIL_BY_FIELD                                                                                 \
  for (int k = 0; k < STENCIL_COMPONENTS(name); k++)                                               \
    values->all[STENCIL_NUMBER(name##_before) + k] = values->all[STENCIL_NUMBER(name) + k];
  STENCIL_EACH_HISTORY(STENCIL_REMEMBER)
}

/* Calls update() on the point's values, with the rules of mirrors and regions. */
STENCIL_INLINE void stencil_update(const point *at, stencil_values *next) {
  if (!STENCIL_HAS_MIRROR_RULES && !STENCIL_REGIONAL_COUNT) {
    update(at, &next->named);
    return;
  }
  stencil_mirror mirrors[2 * STENCIL_AXES];
  const point p = stencil_meet_sides(at, mirrors);
  const stencil_values before = *next;
  update(&p, &next->named);
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++)
    if (stencil_is_regional(f))
      next->all[f] = stencil_has(&p, f) ? next->all[f] : 0;
    else
      next->all[f] = stencil_held(&p, f, before.all[f], next->all[f]);
}

/* The point's values after any level. It chooses without a branch, which would hold up a GPU's
 * other work. */
STENCIL_INLINE void stencil_next(const point *p, bool moves, stencil_values *next) {
  real kept[STENCIL_CHANGING];
  stencil_keep(p, next);
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++)
    kept[f] = next->all[f];
  stencil_update(p, next);
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++) {
    real changed = next->all[f], same = kept[f];
    next->all[f] = moves ? changed : same;
  }
}

/* The same for a point that moves, and has a view of memory. Returns the fields that the compiler
 * can prove to be left alone; it soonest sees that of integers. */
STENCIL_INLINE ferry_fields_mask stencil_next_but_idle(const point *p, stencil_values *next) {
  stencil_bits before[STENCIL_CHANGING] = {0};
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++) {
    bool is_kept = (!stencil_is_temporary(f) || p->stage > 0) && stencil_has(p, f);
    if (is_kept && p->stencil_block.by_vectors)
      before[f] = stencil_bits_of(stencil_read(p, f, 0, 0, 0));
    else if (is_kept)
      __builtin_memcpy(&before[f], p->stencil_near->at[f], sizeof(real));
    __builtin_memcpy(&next->all[f], &before[f], sizeof(real));
  }
  update(p, &next->named);
  ferry_fields_mask idle = 0;
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++) {
    bool is_same = stencil_bits_of(next->all[f]) == before[f];
    is_same = is_same && (!stencil_is_temporary(f) || p->stage > 0);
    idle |= (ferry_fields_mask)(__builtin_constant_p(is_same) && is_same) << f;
    real old;
    __builtin_memcpy(&old, &before[f], sizeof old);
    if (STENCIL_HAS_MIRROR_RULES && p->stencil_mirrors.are_met && !stencil_is_regional(f))
      next->all[f] = stencil_held(p, f, old, next->all[f]);
  }
  return idle;
}

STENCIL_INLINE bool stencil_blew_up(const stencil_values *values) {
  bool blown = false;
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++)
    blown |= !stencil_is_finite(values->all[f]);
  return blown;
}
