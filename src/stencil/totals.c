/* What is measured between steps: the user's totals, and the speed of the devices' memory. */
#include "state.h"

#include "ferry/timer.h"

#include <string.h>

static void total_part(void *context, int part, double *totals, ferry_error *error) {
  ferry_stepper *s = context;
  stepper_part *own = &s->parts[part];
  const ferry_device *device = own->queue->device;
  if (s->options.check)
    ferry_check_totals(s, part, error);
  ferry_task task = ferry_part_task(s, part, 0, 1);
  task.region = box_intersection(task.region, task.movable);
  ferry_call call = {.step = s->facts.step};
  ferry_reducing how = {s->stencil->code->measure, s->stencil->code->reduction, .task = &call,
                        .task_bytes = sizeof call};
  int64_t points = box_points(task.region);
  if (!box_is_empty(task.region) &&
      ferry_upload_task(&own->launcher, own->queue, &task, &call, error))
    how.teams = ferry_loop_teams(device, groups_of(points, 8), points);
  ferry_queue_totals(own->queue, how, totals);
}

bool ferry_stepper_totals(ferry_stepper *stepper, double *totals, ferry_error *error) {
  ferry_stepper *s = stepper;
  if (!s)
    return ferry_fail(error, FERRY_BAD_INPUT, "a stepper is NULL.");
  if (!ferry_job_settle(s->job, error) || s->stencil->total_count == 0)
    return false;
  ferry_fill_halos(s, 0, s->moving);
  ferry_fill_halos(s, s->moving, s->stencil->field_count - s->moving);
  double found[FERRY_MOST_REDUCED];
  ferry_total_parts(s->facts.grid, s->stencil->code->reduction, total_part, s, found, error);
  s->totallings++;
  if (!ferry_agree_on_faults(s, error))
    return false;
  memcpy(totals, found, (size_t)s->stencil->total_count * sizeof *totals);
  ferry_task task = ferry_host_task(s);
  return ferry_job_max(s->job, s->stencil->code->finished(&task, s->facts.step, totals)) > 0;
}

/* A spare holds nothing between passes. */
static void copy_part(void *context, int part, ferry_error *error) {
  const ferry_stepper *s = context;
  const grid_part *layout = &s->facts.grid->parts[part];
  int64_t size = value_bytes(s->stencil->type), before = layout->origin * size;
  ferry_queue_copy(layout->queue, FERRY_WITHIN, (char *)s->spares[0]->values[part] - before,
                   (char *)s->fields[0]->values[part] - before, layout->length * size);
  ferry_queue_wait(layout->queue, error);
}

double ferry_measure_copy_speed(ferry_stepper *stepper, ferry_error *error) {
  enum { COPIES = 4 };
  ferry_stepper *s = stepper;
  if (!s)
    ferry_error_set(error, FERRY_BAD_INPUT, "a stepper is NULL.");
  double least = INFINITY, bytes = 0;
  for (int k = 0; s && k < COPIES && ferry_job_agree(s->job, error); k++) {
    double start = ferry_now();
    ferry_for_parts(s->job, s->part_count, copy_part, s, error);
    least = fmin(least, ferry_job_max(s->job, ferry_now() - start));
  }
  if (!s || !ferry_job_agree(s->job, error))
    return NAN;
  for (int part = 0; part < s->part_count; part++)
    bytes += 2.0 * (double)s->facts.grid->parts[part].length * value_bytes(s->stencil->type);
  return ferry_job_sum(s->job, bytes) / least;
}
