/* A stepper as its kernels see it. */
#include "state.h"

#include <string.h>

double ferry_parameter(const ferry_stepper *s, int index) {
  const double *given = s->options.parameters;
  return given ? given[index] : s->stencil->parameters[index].preset;
}

ferry_task ferry_host_task(const ferry_stepper *s) {
  ferry_task task = {.timing = &s->facts.timing};
  for (int a = 0; a < AXES; a++)
    task.size[a] = greater(s->options.grid.size[a], 1);
  for (int k = 0; k < s->stencil->parameter_count; k++)
    task.parameters[k] = ferry_parameter(s, k);
  memcpy(task.sides, s->options.grid.sides, sizeof task.sides);
  return task;
}

ferry_task ferry_lone_point_task(const ferry_stepper *s) {
  static double ones[] = {1, 1, 1, 1, 1, 1, 1, 1, 1}; /* with its radius; all strides are zero */
  ferry_task task = ferry_host_task(s);
  for (int f = 0; f < s->stencil->field_count; f++)
    task.from[f] = &ones[4];
  return task;
}

ferry_task ferry_part_task(const ferry_stepper *s, int part, stencil_pass pass) {
  const grid_part *layout = &s->facts.grid->parts[part];
  ferry_task task = ferry_host_task(s);
  for (int f = 0; f < s->stencil->field_count; f++) {
    task.from[f] = s->fields[f]->values[part];
    task.to[f] = output_of(s, pass, f)->values[part];
    if ((s->stages[pass.stage].read & ~s->regional) >> f & 1) {
      task.read[task.read_count++] = task.from[f];
      task.read_reals += !s->stencil->fields[f].is_mask;
    }
  }
  for (int a = 0; a < AXES; a++) {
    task.stride[a] = layout->stride[a];
    task.first[a] = layout->box.low[a];
    task.extent[a] = box_size(layout->box, a);
  }
  task.timing = &s->parts[part].clock->timing;
  task.region = part_extent(layout);
  task.movable = box_from(ferry_movable_box(s->stencil, &s->options.grid), task.first);
  task.stage = pass.stage;
  task.levels = pass.levels;
  task.by_pairs = pass.by_pairs;
  task.unwritten = ferry_first_fields(s->changing) & ~pass.written;
  task.backwards = s->passes % 2;
  return task;
}

ferry_task ferry_looking_task(const ferry_stepper *s, int part) {
  return ferry_part_task(s, part, (stencil_pass){.levels = 1, .written = UINT64_MAX});
}

ferry_call ferry_part_call(const ferry_stepper *s, int part) {
  int64_t steps = s->facts.step - s->clock_step;
  return (ferry_call){.step = steps, .row = steps, .clock = s->parts[part].clock};
}

typedef struct {
  ferry_clock *clock;
  int64_t step, row;
  ferry_step_times timing;
} setting;

FERRY_INLINE void set_clock(const setting *t) {
  if (!t->row)
    *t->clock = (ferry_clock){.timing = t->timing};
  t->clock->step = t->step;
  t->clock->row = t->row;
}

FERRY_KERNEL(clock_setter, setting, set_clock)

void ferry_set_clocks(ferry_stepper *s) {
  s->clock_step = s->facts.step;
  for (const stepper_part *part = s->parts; part < s->parts + s->part_count; part++) {
    setting t = {part->clock, s->facts.step, s->facts.step - s->batch_start, s->facts.timing};
    ferry_queue_launch(part->queue, clock_setter, (ferry_teams){1, 1}, &t, sizeof t);
  }
}

void ferry_restart_clocks(ferry_stepper *s) {
  s->batch_start = s->facts.step;
  ferry_set_clocks(s);
}

int64_t ferry_alarm_at(const ferry_stepper *s, int stage) {
  return 1 + (s->facts.step - s->batch_start) * s->stencil->stages + stage;
}

int64_t ferry_read_alarm(ferry_stepper *s, int part, ferry_error *error) {
  stepper_part *own = &s->parts[part];
  enum { BYTES = offsetof(ferry_clock, longest_step) };
  _Static_assert(BYTES <= FERRY_MOST_REDUCED * sizeof(double), "it passes through pinned totals");
  if (!ferry_queue_fetch(own->queue, own->queue->totals, own->clock, BYTES, error))
    return 0;
  memcpy(&own->seen, own->queue->totals, BYTES);
  if (ferry_times_on_device(s))
    s->facts.timing = own->seen.timing;
  return own->seen.alarm;
}

void ferry_swap_fields(ferry_stepper *s, stencil_pass pass, bool back) {
  for (int k = 0; k < s->moving; k++) {
    int f = back ? s->moving - 1 - k : k;
    bool takes_old_field = pass.levels == 1 && s->stencil->fields[f].role == FERRY_HISTORY;
    if (!takes_old_field && !(pass.moved >> f & 1))
      continue;
    void **own = s->fields[f]->values;
    void **spare = s->spares[takes_old_field ? s->stencil->fields[f].of : f]->values;
    for (int part = 0; part < s->part_count; part++) {
      void *values = own[part];
      own[part] = spare[part];
      spare[part] = values;
    }
  }
}

int ferry_list_fields(const ferry_stepper *s, ferry_fields_mask which, const ferry_field **list) {
  int count = 0;
  for (int f = 0; f < s->stencil->field_count; f++)
    if ((which & ~s->regional) >> f & 1)
      list[count++] = s->fields[f];
  return count;
}

void ferry_fill_halos(ferry_stepper *s, ferry_fields_mask which) {
  const ferry_field *fields[FERRY_MOST_STENCIL_FIELDS];
  int count = ferry_list_fields(s, which, fields);
  if (count > 0) {
    ferry_exchange_start(s->halos, (exchange_load){fields, fields, count}, false);
    ferry_exchange_finish(s->halos);
  }
}
