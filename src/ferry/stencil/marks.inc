/* Sources and probes within the kernel in single.inc. On a small part, a launch for patches would
 * cost as much as the step itself. */

enum { STENCIL_TAKES_MARKS = STENCIL_FINDS_BLOW_UPS && STENCIL_AXES < 3 };

STENCIL_INLINE bool stencil_may_hold_sources(const ferry_call *call, stencil_coordinate x,
                                             stencil_coordinate y, int width, int height) {
  const ferry_few_marks *m = &call->marks;
  return STENCIL_TAKES_MARKS &&
         (x < m->high[0]) & (x + width > m->low[0]) & (y < m->high[1]) & (y + height > m->low[1]);
}

STENCIL_INLINE real stencil_signal_of(const ferry_call *call, const ferry_mark *source) {
  return (real)call->task->signals[stencil_row(call) * call->task->source_count + source->column];
}

STENCIL_INLINE bool stencil_is_at(const ferry_place *place, int field, int64_t x, int64_t y) {
  return (place->field == field) & (place->at[0] == x) & (place->at[1] == y);
}

/* Works the probe's point out afresh, since the team that stores it may not have run yet. */
STENCIL_INLINE void stencil_record_probe(const ferry_call *call, int index) {
  const ferry_task *task = call->task;
  const ferry_mark probe = task->marks[call->marks.sources + index];
  int64_t x = probe.place.at[0], y = probe.place.at[1];
  stencil_view view;
  point p = stencil_point_at(&view, task, stencil_step(call), x, y, 0);
  p.stage = STENCIL_STAGES - 1;
  stencil_values values;
  stencil_next(&p, stencil_point_moves(task, x, y, 0), &values);
  real value = 0;
  STENCIL_UNROLLED (int f = 0; f < STENCIL_CHANGING; f++)
    value = f == probe.place.field ? values.all[f] : value;
  STENCIL_ROLLED (int k = 0; k < call->marks.sources; k++)
    if (stencil_is_at(&task->marks[k].place, probe.place.field, x, y))
      value += stencil_signal_of(call, &task->marks[k]);
  task->traces[stencil_row(call) * task->probe_count + probe.column] = value;
}
