/* A stepper as its kernels see it. */
#include "state.h"

ferry_task ferry_host_task(const ferry_stepper *s) {
  ferry_task task = {0};
  for (int a = 0; a < AXES; a++)
    task.size[a] = greater(s->options.grid.size[a], 1);
  const double *given = s->options.parameters;
  for (int k = 0; k < s->stencil->parameter_count; k++)
    task.parameters[k] = given ? given[k] : s->stencil->parameters[k].preset;
  return task;
}

ferry_task ferry_lone_point_task(const ferry_stepper *s) {
  static double ones[] = {1, 1, 1, 1, 1, 1, 1, 1, 1}; /* with its radius; all strides are zero */
  ferry_task task = ferry_host_task(s);
  for (int f = 0; f < s->stencil->field_count; f++)
    task.from[f] = &ones[4];
  return task;
}

ferry_task ferry_part_task(const ferry_stepper *s, int part, int stage, int levels) {
  const grid_part *layout = &s->facts.grid->parts[part];
  ferry_task task = ferry_host_task(s);
  for (int f = 0; f < s->stencil->field_count; f++) {
    task.from[f] = s->fields[f]->values[part];
    task.to[f] = (f < s->moving ? s->spares : s->fields)[f]->values[part];
  }
  for (int a = 0; a < AXES; a++) {
    task.stride[a] = layout->stride[a];
    task.first[a] = layout->box.low[a];
  }
  task.region = part_extent(layout);
  task.movable = box_from(ferry_movable_box(s->stencil, &s->options.grid), task.first);
  task.stage = stage;
  task.levels = levels;
  task.backwards = s->passes % 2;
  task.blown = s->parts[part].blown;
  return task;
}

void ferry_fill_halos(ferry_stepper *s, int first_field, int count, ferry_error *error) {
  const ferry_field *const *fields = (const ferry_field *const *)&s->fields[first_field];
  if (count > 0) {
    ferry_exchange_start(s->halos, fields, fields, count, error);
    ferry_exchange_finish(s->halos, error);
  }
}
