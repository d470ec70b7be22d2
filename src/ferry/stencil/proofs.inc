/* What the compiler can prove of the point function, for every point and all values: it knows
 * nothing of `task`. Where it cannot, as without optimisation, the answer is the cautious one,
 * which costs only time and memory. */

STENCIL_INLINE point stencil_noting_point(stencil_view *view, const ferry_task *task, int64_t step,
                                          int stage, bool reads[][1 + STENCIL_RADIUS]) {
  point p = stencil_point_at(view, task, step, 0, 0, 0);
  p.stage = stage;
  p.stencil_notes.are_taken = true;
  p.stencil_notes.reads = reads;
  return p;
}

STENCIL_INLINE void stencil_note_reads(bool reads[][1 + STENCIL_RADIUS], ferry_footprint *found) {
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_ALL; f++)
    STENCIL_BY_FIELD
  for (int distance = 0; distance <= STENCIL_RADIUS; distance++) {
    bool is_read = reads[f][distance];
    found->read[distance] |= (ferry_fields_mask)(!__builtin_constant_p(is_read) || is_read) << f;
  }
}

STENCIL_INLINE void stencil_follow_stage(const ferry_task *task, int64_t step,
                                         ferry_footprint *result, int stage) {
  bool reads[STENCIL_ALL][1 + STENCIL_RADIUS] = {{false}};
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
