/* What levels mean, on a small box on the CPU: the plain loop, then at the end of a step the
 * sources, and then the sides. It shares none of the patches' reasoning, so it can judge them. */
#include "state.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void ferry_set_fault(stepper_part *part, int64_t step, const char *format, ...) {
  if (part->fault.status && part->failed_step <= step)
    return;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(part->fault.message, sizeof part->fault.message, format, arguments);
  va_end(arguments);
  part->fault.status = FERRY_WRONG_RESULT;
  part->failed_step = step;
}

bool ferry_fetch_window(const cpu_window *w, const ferry_field *field, int part, void *to,
                        ferry_error *error) {
  const grid_part *layout = &field->grid->parts[part];
  grid_view dense = {ferry_device_alloc(layout->queue->device, w->bytes, error),
                     field->type,
                     {1, w->stride[1], w->stride[2]}};
  if (!dense.values)
    return false;
  const int64_t *first = layout->box.low;
  ferry_copy_field_box(field, part, dense,
                       box_from(w->stored, (int64_t[]){-first[0], -first[1], -first[2]}), false);
  bool copied = ferry_queue_fetch(layout->queue, to, dense.values, w->bytes, error);
  ferry_queue_free(layout->queue, dense.values);
  return copied;
}

/* The task counts from the window's first stored point. */
typedef struct {
  const ferry_stepper *stepper;
  stepper_part *part;
  ferry_task task;
  ferry_watch watch;
  const cpu_window *window;
  ferry_error *error;
} definer;

static int64_t index_of(const definer *d, const int64_t *at) {
  return at[0] + at[1] * d->task.stride[1] + at[2] * d->task.stride[2];
}

static void add_signals(const definer *d, int64_t step) {
  const ferry_stepper *s = d->stepper;
  const ferry_stepper_options *options = &s->options;
  const double *signals = s->signals + (step - s->batch_start) * options->source_count;
  for (int k = 0; k < options->source_count; k++)
    for (int shift = 0; shift < 3 * 3 * 3; shift++) {
      int64_t at[AXES];
      bool exists = true;
      for (int64_t a = 0, rest = shift; a < AXES; a++, rest /= 3) {
        at[a] = options->sources[k].at[a] + (rest % 3 - 1) * d->task.size[a] - d->task.first[a];
        exists &= rest % 3 == 1 || s->facts.grid->decomposition.axes[a].low == FERRY_PERIODIC;
      }
      if (!exists || box_is_empty(box_intersection(box_of_point(at), d->task.region)))
        continue;
      void *values = d->task.to[options->sources[k].field];
      if (s->stencil->type == FERRY_F32)
        ((float *)values)[index_of(d, at)] += (float)signals[k];
      else
        ((double *)values)[index_of(d, at)] += signals[k];
    }
}

/* Fills a radius beyond a side, where `needed` has such points. */
static void mirror_side(const definer *d, ferry_box needed, int side) {
  const ferry_stepper *s = d->stepper;
  int a = side / 2, size = value_bytes(s->stencil->type), radius = s->stencil->radius;
  int64_t edge = (side % 2 ? d->task.size[a] - 1 : 0) - d->task.first[a],
          outwards = side % 2 ? 1 : -1;
  int gap = s->options.grid.sides[side] == FERRY_MIRRORED_AT_FACE;
  ferry_box beyond = needed;
  beyond.low[a] = side % 2 ? edge + 1 : edge - radius;
  beyond.high[a] = beyond.low[a] + radius;
  beyond = box_intersection(beyond, needed);
  for (int64_t k = 0, at[AXES]; !box_is_empty(beyond) && k < box_points(beyond); k++) {
    box_point(beyond, k, at);
    int64_t to = index_of(d, at);
    at[a] = 2 * edge - at[a] + gap * outwards;
    for (int f = 0; f < s->moving; f++)
      memcpy((char *)d->task.to[f] + to * size, (char *)d->task.to[f] + index_of(d, at) * size,
             (size_t)size);
  }
}

static bool check_reads(const definer *d, int64_t step, const char *function) {
  const ferry_stencil *stencil = d->stepper->stencil;
  const ferry_watch *w = &d->watch;
  int64_t offset[] = {w->offset[0], w->offset[1], w->offset[2]};
  if (w->strayed && (w->field < 0 || w->field >= stencil->field_count))
    ferry_set_fault(d->part, step,
                    "in step %" PRId64 " at %s, %s() reads a field by an index beyond its array.",
                    step, ferry_point_text(w->at, stencil->axes).text, function);
  else if (w->strayed && stencil->fields[w->field].role == FERRY_REGIONAL)
    ferry_set_fault(d->part, step,
                    "in step %" PRId64 " at %s, %s() reads %s at an offset, but a regional field "
                    "is there only for its own point.",
                    step, ferry_point_text(w->at, stencil->axes).text, function,
                    stencil->fields[w->field].name);
  else if (w->strayed)
    ferry_set_fault(
        d->part, step,
        "in step %" PRId64
        " at %s, %s() reads %s at the offset %s, beyond its radius of %d. Raise STENCIL_RADIUS.",
        step, ferry_point_text(w->at, stencil->axes).text, function, stencil->fields[w->field].name,
        ferry_point_text(offset, stencil->axes).text, stencil->radius);
  return !w->strayed;
}

static bool check_outputs(const definer *d, ferry_box box, int64_t step) {
  const ferry_stencil *stencil = d->stepper->stencil;
  box = box_intersection(box, d->task.movable);
  for (int f = 0; f < stencil->field_count && stencil->fields[f].role == FERRY_CHANGING; f++)
    for (int64_t k = 0, at[AXES]; !box_is_empty(box) && k < box_points(box); k++) {
      box_point(box, k, at);
      if (d->watch.set[index_of(d, at)] >> f & 1)
        continue;
      for (int a = 0; a < AXES; a++)
        at[a] += d->task.first[a];
      ferry_set_fault(d->part, step,
                      "in step %" PRId64
                      " at %s, the point function leaves next->%s unset, or reads it "
                      "before it is set. Set it on every path, if only to its old value.",
                      step, ferry_point_text(at, stencil->axes).text, stencil->fields[f].name);
      return false;
    }
  return true;
}

/* Makes the level again, with the device's plain kernel on a copy of the window. */
static void repeat_on_device(const definer *d, int64_t step) {
  const ferry_stencil *stencil = d->stepper->stencil;
  ferry_queue *queue = d->part->queue;
  char *on_host = d->window->values;
  int64_t bytes = 2 * d->window->bytes * stencil->field_count;
  char *copy = ferry_device_alloc(queue->device, bytes, d->error);
  if (copy && ferry_queue_put(queue, copy, on_host, bytes, d->error)) {
    ferry_task task = d->task;
    task.timing = &d->part->clock->timing;
    for (int f = 0; f < stencil->field_count; f++) {
      task.from[f] = copy + ((char *)task.from[f] - on_host);
      task.to[f] = copy + ((char *)task.to[f] - on_host);
    }
    ferry_run_plain(&d->part->launcher, queue, &task, &(box_set){1, {task.region}},
                    (ferry_call){.step = step}, d->error);
    ferry_queue_fetch(queue, on_host, copy, bytes, d->error);
  }
  ferry_queue_free(queue, copy);
}

/* `needed` is what later levels will read, and `box` the window's results. */
static bool define_level(definer *d, ferry_box box, ferry_box needed, int64_t step,
                         bool whole_step) {
  const ferry_stepper *s = d->stepper;
  const ferry_side *sides = s->options.grid.sides;
  ferry_task *task = &d->task;
  task->region = needed;
  for (int64_t a = 0; a < s->stencil->axes; a++)
    if (sides[2 * a] != FERRY_PERIODIC) {
      task->region.low[a] = greater(needed.low[a], -task->first[a]);
      task->region.high[a] = lesser(needed.high[a], task->size[a] - task->first[a]);
    }
  s->stencil->code->define(task, step, &d->watch);
  bool ends_step = task->stage == s->stencil->stages - 1;
  if (!check_reads(d, step, "update") || (ends_step && whole_step && !check_outputs(d, box, step)))
    return false;
  if (d->window->on_device)
    repeat_on_device(d, step);
  if (ends_step)
    add_signals(d, step);
  for (int side = 0; side < 2 * s->stencil->axes; side++)
    if (sides[side] != FERRY_FIXED && sides[side] != FERRY_PERIODIC)
      mirror_side(d, needed, side);
  return true;
}

static bool define_levels(definer *d, cpu_window *w, int stage, int levels) {
  const ferry_stencil *stencil = d->stepper->stencil;
  ferry_box box = box_from(w->sample->box, w->stored.low);
  for (int level = 0; level < levels; level++) {
    d->task.stage = (stage + level) % stencil->stages;
    if (d->task.stage == 0)
      memset(d->watch.set, 0,
             (size_t)(w->bytes / value_bytes(stencil->type)) * sizeof *d->watch.set);
    ferry_box needed =
        box_grown(box, stencil->axes, (int64_t)(levels - 1 - level) * stencil->radius);
    if (!define_level(d, box, needed, d->stepper->facts.step + (stage + level) / stencil->stages,
                      stage == 0 || w->sample->set))
      return false;
    for (int f = 0; f < d->stepper->moving; f++) {
      w->results[f] = d->task.to[f];
      d->task.to[f] = d->task.from[f];
      d->task.from[f] = w->results[f];
    }
  }
  return true;
}

void ferry_lay_out_window(cpu_window *w, const ferry_stencil *stencil, int levels) {
  w->stored = box_grown(w->sample->box, stencil->axes, (int64_t)levels * stencil->radius);
  w->stride[0] = 1;
  w->stride[1] = box_size(w->stored, 0);
  w->stride[2] = w->stride[1] * box_size(w->stored, 1);
  w->bytes = box_points(w->stored) * value_bytes(stencil->type);
}

/* Brings the window's fields to the host, with margins for so many levels. */
static bool open_window(definer *d, cpu_window *w, ferry_stepper *s, int part, int levels,
                        ferry_error *error) {
  const ferry_stencil *stencil = s->stencil;
  ferry_lay_out_window(w, stencil, levels);
  w->values = ferry_allocate(2 * (int64_t)stencil->field_count, (size_t)w->bytes, error);

  *d = (definer){s,
                 &s->parts[part],
                 ferry_looking_task(s, part),
                 {.nudges = {w->nudges[0], w->nudges[1]}},
                 w,
                 error};
  d->task.movable = box_from(d->task.movable, w->stored.low);
  d->task.timing = &s->facts.timing;
  for (int a = 0; a < AXES; a++) {
    d->task.stride[a] = w->stride[a];
    d->task.extent[a] = 0;
    d->task.first[a] += w->stored.low[a];
  }
  bool ready = w->values;
  for (int f = 0; ready && f < stencil->field_count; f++) {
    d->task.from[f] = w->values + f * w->bytes;
    d->task.to[f] = w->values + (stencil->field_count + f) * w->bytes;
    if (w->sample->before[f])
      memcpy(d->task.from[f], w->sample->before[f], (size_t)w->bytes);
    else
      ready = ferry_fetch_window(w, s->fields[f], part, d->task.from[f], error);
  }
  return ready;
}

bool ferry_define_window(cpu_window *w, ferry_stepper *s, int part, int stage, int levels,
                         ferry_error *error) {
  definer d;
  if (!open_window(&d, w, s, part, levels, error))
    return false;
  ferry_fields_mask *own_set =
      w->sample->set ? NULL : ferry_allocate(box_points(w->stored), sizeof *own_set, error);
  d.watch.set = own_set ? own_set : w->sample->set;
  bool defined = d.watch.set && define_levels(&d, w, stage, levels);
  free(own_set);
  return defined;
}

void ferry_watch_totals(ferry_stepper *s, int part, ferry_box box, bool of_time_step,
                        ferry_error *error) {
  const struct ferry_stencil_code *code = s->stencil->code;
  cpu_window w = {&(check_sample){box}};
  definer d;
  if (open_window(&d, &w, s, part, 1, error)) {
    d.task.region = box_intersection(box_from(box, w.stored.low), d.task.movable);
    (of_time_step ? code->watch_time_step : code->watch_totals)(&d.task, s->facts.step, &d.watch);
    check_reads(&d, s->facts.step, of_time_step ? "time_step" : "measure");
  }
  free(w.values);
}
