/* What the compiler can prove of the point function, for every point and all values: it knows
 * nothing of `task`. Where it cannot, as without optimisation, the answer is the cautious one,
 * which costs only time and memory. */

STENCIL_INLINE point stencil_noting_point(stencil_view *view, const ferry_task *task, int64_t step,
                                          int stage, stencil_field_notes *reads) {
  point p = stencil_point_at(view, task, step, 0, 0, 0);
  p.stage = stage;
  p.stencil_notes.are_taken = true;
  p.stencil_notes.reads = reads;
  return p;
}

STENCIL_INLINE ferry_fields_mask stencil_unless_ruled_out(bool happens) {
  return !__builtin_constant_p(happens) || happens;
}

STENCIL_INLINE void stencil_note_reads(stencil_field_notes *reads, ferry_footprint *found) {
  STENCIL_BY_FIELD
  for (int k = 0; k < STENCIL_AXES * STENCIL_SPAN; k++) {
    int axis = k / STENCIL_SPAN, offset = k % STENCIL_SPAN - STENCIL_RADIUS;
    ferry_fields_mask fields = 0;
    STENCIL_BY_FIELD
    for (int f = 0; f < STENCIL_ALL; f++)
      fields |= stencil_unless_ruled_out(reads[f].at[axis][STENCIL_RADIUS + offset]) << f;
    found->read[__builtin_abs(offset)] |= fields;
    found->toward[2 * axis + (offset > 0)] |= offset ? fields : 0;
  }
}

STENCIL_INLINE void stencil_follow_stage(const ferry_task *task, int64_t step,
                                         ferry_footprint *result, int stage) {
  stencil_field_notes reads[STENCIL_ALL] = {0};
  stencil_view view;
  point p = stencil_noting_point(&view, task, step, stage, reads);
  ferry_footprint found = {.written = ~stencil_next_but_idle(&p, &(stencil_values){{0}})};
  stencil_mirror mirrors[2 * STENCIL_AXES];
  stencil_meet_sides(&p, mirrors); /* for what boundary() reads */
  found.written &= ferry_first_fields(STENCIL_CHANGING);
  stencil_note_reads(reads, &found);
  *result = found;
}

static void stencil_find_footprint(const ferry_task *task, int64_t step, ferry_footprint *found) {
  STENCIL_FOR_STAGE(task->stage, stencil_follow_stage, task, step, found);
}

/* It matters only to the warp kernels in three dimensions. */
static bool stencil_may_read_diagonals(const ferry_task *task, int64_t step) {
  if (STENCIL_AXES < 3 || STENCIL_RADIUS > 1 || STENCIL_ALL > 5)
    return true;
  ferry_watch watch = {0};
  stencil_view view;
  point p = stencil_point_at(&view, task, step, 0, 0, 0);
  p.stencil_watch = &watch;
  p.stencil_mirrors.are_wanted = false;
  stencil_next(&p, true, &(stencil_values){{0}});
  return !__builtin_constant_p(watch.diagonal) || watch.diagonal;
}

/* The point's image reads its neighbours backwards, and has another position along that axis. */
STENCIL_INLINE void stencil_compare_image(const ferry_task *task, int64_t step, int axis,
                                          bool *is_alike, int stage) {
  stencil_view view;
  point p = stencil_point_at(&view, task, step, 0, 0, 0);
  p.stage = stage;
  point image = p;
  image.stencil_notes.flipped = 1U << axis;
  image.x = axis == 0 ? task->extent[0] : p.x;
  image.y = axis == 1 ? task->extent[1] : p.y;
  image.z = axis == 2 ? task->extent[2] : p.z;
  stencil_values own, other;
  stencil_next(&p, true, &own);
  stencil_next(&image, true, &other);
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++)
    *is_alike &=
        !stencil_unless_ruled_out(stencil_bits_of(own.all[f]) != stencil_bits_of(other.all[f]));
}

/* Whether the task's stage makes the same bits of a mirror image. A sum must pair the neighbours
 * along the axis for that. It matters only where levels are fused. */
static bool stencil_is_symmetric(const ferry_task *task, int64_t step, int axis) {
  bool is_alike = STENCIL_HAS_BLOCKS;
  if (STENCIL_HAS_BLOCKS && axis == 0) {
    STENCIL_FOR_STAGE(task->stage, stencil_compare_image, task, step, 0, &is_alike);
  } else if (STENCIL_HAS_BLOCKS && STENCIL_AXES > 1 && axis == 1) {
    STENCIL_FOR_STAGE(task->stage, stencil_compare_image, task, step, 1, &is_alike);
  } else if (STENCIL_HAS_BLOCKS && STENCIL_AXES > 2) {
    STENCIL_FOR_STAGE(task->stage, stencil_compare_image, task, step, 2, &is_alike);
  }
  return is_alike;
}

/* A library's function may set errno, so this also sees those that maths.inc cannot. */
static bool stencil_may_call_maths(const ferry_task *task, int64_t step) {
  stencil_view view;
  point p = stencil_point_at(&view, task, step, 0, 0, 0);
  errno = 0;
  stencil_mirror mirrors[2 * STENCIL_AXES];
  stencil_meet_sides(&p, mirrors);
  p.stencil_mirrors.are_wanted = false;
  stencil_next(&p, true, &(stencil_values){{0}});
  int afterwards = errno;
  return !(math_errhandling & MATH_ERRNO) || !__builtin_constant_p(afterwards);
}
