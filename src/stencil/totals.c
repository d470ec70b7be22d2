/* What is measured between steps: the user's totals, and the speed of the devices' memory. */
#include "state.h"

#include "ferry/timer.h"

#include <string.h>

ferry_reducing ferry_part_reduction(ferry_stepper *s, int part, ferry_device_kernel *kernel,
                                    ferry_reduction reduction, ferry_call *call,
                                    ferry_error *error) {
  stepper_part *own = &s->parts[part];
  ferry_task task = ferry_looking_task(s, part);
  task.region = box_intersection(task.region, task.movable);
  ferry_reducing how = {kernel, reduction, .task = call, .task_bytes = sizeof *call};
  int64_t points = box_points(task.region);
  if (!box_is_empty(task.region) &&
      ferry_upload_task(&own->launcher, own->queue, &task, call, error))
    how.teams = ferry_loop_teams(own->queue->device, groups_of(points, 8), points);
  return how;
}

static void total_part(void *context, int part, double *totals, ferry_error *error) {
  ferry_stepper *s = context;
  const struct ferry_stencil_code *code = s->stencil->code;
  if (s->options.check)
    ferry_check_totals(s, part, error);
  ferry_call call = {.step = s->facts.step};
  ferry_queue_totals(s->parts[part].queue,
                     ferry_part_reduction(s, part, code->measure, code->reduction, &call, error),
                     totals);
}

bool ferry_stepper_totals(ferry_stepper *stepper, double *totals, ferry_error *error) {
  ferry_stepper *s = stepper;
  if (!s)
    return ferry_fail(error, FERRY_BAD_INPUT, "a stepper is NULL.");
  ferry_check_regions(s, false, error);
  if (!ferry_job_settle(s->job, error) || s->stencil->total_count == 0)
    return false;
  ferry_restart_clocks(s);
  ferry_fill_halos(s, ferry_first_fields(s->moving));
  ferry_fill_halos(s, ~ferry_first_fields(s->moving));
  double found[FERRY_MOST_REDUCED];
  ferry_total_parts(s->facts.grid, s->stencil->code->reduction, total_part, s, found, error);
  s->totallings++;
  if (!ferry_agree_on_faults(s, error))
    return false;
  memcpy(totals, found, (size_t)s->stencil->total_count * sizeof *totals);
  ferry_task task = ferry_host_task(s);
  return ferry_job_max(s->job, s->stencil->code->finished(&task, s->facts.step, totals)) > 0;
}

typedef struct {
  const ferry_stepper *stepper;
  char *to[FERRY_MOST_DEVICES];
  int64_t bytes[FERRY_MOST_DEVICES];
} copying;

static char *storage_of(const ferry_field *field, int part) {
  return (char *)field->values[part] - field->grid->parts[part].origin * value_bytes(field->type);
}

static void copy_part(void *context, int part, ferry_error *error) {
  const copying *c = context;
  ferry_queue *queue = c->stepper->parts[part].queue;
  ferry_queue_copy(queue, FERRY_WITHIN, c->to[part], storage_of(c->stepper->fields[0], part),
                   c->bytes[part]);
  ferry_queue_wait(queue, error);
}

/* A spare holds nothing between passes. Without one, a part of the field is copied to new memory.
 */
double ferry_measure_copy_speed(ferry_stepper *stepper, ferry_error *error) {
  enum { COPIES = 4, MOST_NEW_BYTES = 256 << 20 };
  ferry_stepper *s = stepper;
  if (!s) {
    ferry_error_set(error, FERRY_BAD_INPUT, "a stepper is NULL.");
    return NAN;
  }
  const ferry_field *spare = s->with_spares ? s->spares[__builtin_ctzll(s->with_spares)] : NULL;
  copying c = {s};
  double least = INFINITY, bytes = 0;
  for (int part = 0; part < s->part_count; part++) {
    c.bytes[part] = lesser(s->facts.grid->parts[part].length * value_bytes(s->stencil->type),
                           spare ? INT64_MAX : MOST_NEW_BYTES);
    c.to[part] = spare ? storage_of(spare, part)
                       : ferry_device_alloc(s->parts[part].queue->device, c.bytes[part], error);
    bytes += 2.0 * (double)c.bytes[part];
  }
  for (int k = 0; k < COPIES && ferry_job_agree(s->job, error); k++) {
    double start = ferry_now();
    ferry_for_parts(s->job, s->part_count, copy_part, &c, error);
    least = fmin(least, ferry_job_max(s->job, ferry_now() - start));
  }
  for (int part = 0; !spare && part < s->part_count; part++)
    ferry_queue_free(s->parts[part].queue, c.to[part]);
  return ferry_job_agree(s->job, error) ? ferry_job_sum(s->job, bytes) / least : NAN;
}
