/* Finds the field, point and step at which a pass went wrong. */
#include "state.h"

#include <inttypes.h>
#include <stdlib.h>

/* Its first levels, for a stepper that does not work in place. Returns that pass. */
static stencil_pass make_again(ferry_stepper *s, int part, stencil_pass pass, int levels,
                               ferry_error *error) {
  pass = ferry_pass_of(s, pass.stage, levels, false);
  ferry_task task = ferry_part_task(s, part, pass);
  ferry_call call = {.step = s->facts.step};
  (pass.is_plain ? ferry_run_plain : ferry_run_boxes)(&s->parts[part].launcher,
                                                      s->parts[part].queue, &task,
                                                      &(box_set){1, {task.region}}, call, error);
  ferry_run_patches(s, part, pass, error);
  return pass;
}

static int64_t step_of(const ferry_stepper *s, int stage, int levels) {
  return s->facts.step + (stage + levels - 1) / s->stencil->stages;
}

static point_text place_of(const ferry_stepper *s, int part, const bad_value *bad) {
  const int64_t *first = s->facts.grid->parts[part].box.low;
  return ferry_point_text(
      (int64_t[]){first[0] + bad->at[0], first[1] + bad->at[1], first[2] + bad->at[2]},
      s->stencil->axes);
}

void ferry_compare_window(ferry_stepper *s, int part, const check_sample *sample, stencil_pass pass,
                          ferry_error *error) {
  bad_value bad, earlier;
  if (!ferry_window_differs(s, part, sample, pass, &bad, error))
    return;

  /* The fault may have begun beside the box, and spread into it. */
  check_sample around = {box_intersection(
      box_grown(sample->box, s->stencil->axes, (int64_t)pass.levels * s->stencil->radius),
      part_extent(&s->facts.grid->parts[part]))};
  int first = 1;
  for (; first < pass.levels; first++)
    if (ferry_window_differs(s, part, &around, make_again(s, part, pass, first, error), &earlier,
                             error)) {
      bad = earlier;
      break;
    }
  if (pass.levels > 1)
    make_again(s, part, pass, pass.levels, error);

  const ferry_device *device = s->parts[part].queue->device;
  int64_t step = step_of(s, pass.stage, first);
  ferry_set_fault(
      &s->parts[part], step,
      "in step %" PRId64 ", device %d of %s makes %s at %s %.17g, but the plain loop on %s makes "
      "it %.17g. Does the point function use anything but p, or have side effects? If not, try "
      "the plain kernel, and another device.",
      step, device->id, device->host, s->stencil->fields[bad.field].name,
      place_of(s, part, &bad).text, bad.found, bad.on_device ? "that device" : "the CPU",
      bad.expected);
}

typedef struct {
  grid_view view;
  ferry_box box;
} search;

#define LEAST ((ferry_reduction){"<"})

FERRY_INLINE void search_points(const search *t, ferry_one_of block, double *first) {
  const int64_t *stride = t->view.stride;
  FERRY_FOR_BLOCKS_SHARE (k, box_points(t->box), block) {
    int64_t at[AXES];
    box_point(t->box, k, at);
    double value =
        value_at(t->view.values, t->view.type, at[0] + at[1] * stride[1] + at[2] * stride[2]);
    *first = __builtin_isfinite(value) ? *first : ferry_joined('<', *first, (double)k);
  }
}

FERRY_REDUCING_KERNEL(searcher, search, search_points, LEAST, )

/* The first point of a part, in the order of a file, whose value is not finite. */
static bool find_in_field(const ferry_field *field, int part, bad_value *bad) {
  const grid_part *layout = &field->grid->parts[part];
  field_pieces pieces = ferry_field_pieces(field, part);
  double first = INFINITY;
  *bad = (bad_value){0};
  for (int k = 0; k < pieces.count && !isfinite(first); k++) {
    search t = {pieces.views[k], box_from(pieces.boxes[k], pieces.boxes[k].low)};
    int64_t points = box_points(t.box);
    ferry_teams teams = ferry_loop_teams(layout->queue->device, points, points);
    ferry_queue_totals(layout->queue, (ferry_reducing){searcher, LEAST, teams, &t, sizeof t},
                       &first);
    if (isfinite(first))
      box_point(box_from(pieces.boxes[k], layout->box.low), (int64_t)first, bad->at);
  }
  return isfinite(first);
}

/* Among the results of that pass. */
static bool find_in_fields(const ferry_stepper *s, stencil_pass pass, int part, bad_value *bad) {
  for (int f = 0; f < s->changing; f++)
    if (find_in_field(output_of(s, pass, f), part, bad)) {
      bad->field = f;
      return true;
    }
  return false;
}

/* A read beyond the radius gives NaN too. */
static void check_rules(ferry_stepper *s, int part, const int64_t *at, stencil_pass pass,
                        ferry_error *error) {
  cpu_window w = {&(check_sample){box_of_point(at)}};
  ferry_define_window(&w, s, part, pass.stage, pass.levels, error);
  free(w.values);
}

static void locate_blow_up(ferry_stepper *s, int part, stencil_pass pass, ferry_error *error) {
  int stage = pass.stage, levels = pass.levels;
  bad_value bad;
  if (!s->in_place && find_in_fields(s, (stencil_pass){0}, part, &bad)) {
    ferry_set_fault(&s->parts[part], s->facts.step - 1,
                    "%s at %s is not finite before step %" PRId64 ". Mend its first values; for "
                    "points that do not count, use a mask.",
                    s->stencil->fields[bad.field].name, place_of(s, part, &bad).text,
                    s->facts.step);
    return;
  }
  for (int first = 1; first <= levels; first++) {
    stencil_pass made = levels > 1 ? make_again(s, part, pass, first, error) : pass;
    if (!find_in_fields(s, made, part, &bad))
      continue;
    check_rules(s, part, bad.at, made, error);
    ferry_set_fault(
        &s->parts[part], step_of(s, stage, first),
        "the run blew up in step %" PRId64 ": %s at %s is no longer finite. Is the time "
        "step stable, and are all inputs finite?",
        step_of(s, stage, first), s->stencil->fields[bad.field].name, place_of(s, part, &bad).text);
    return;
  }
  /* It was in the halo. The part that has the point will name it, with an earlier step. */
  ferry_set_fault(&s->parts[part], step_of(s, stage, levels) + 1,
                  "the run blew up by step %" PRId64 ". Is the time step stable?",
                  step_of(s, stage, levels));
}

void ferry_refuse_time_step(stepper_part *part, int64_t step, const ferry_step_times *timing) {
  ferry_set_fault(part, step,
                  "in step %" PRId64 ", at the time %.15g, time_step() allows a step of %g. The "
                  "least over all points must be finite, and long enough to move the time on. Has "
                  "the run become unstable?",
                  step, timing->origin, timing->dt);
}

/* The passes after an alarm did nothing, so their swaps are undone. The end of time is one too. */
void ferry_find_blow_up(ferry_stepper *s, ferry_error *error) {
  int64_t alarms[FERRY_MOST_DEVICES] = {0}, first = INT64_MAX, end = s->facts.step;
  for (int part = 0; part < s->part_count; part++)
    if ((alarms[part] = ferry_read_alarm(s, part, error)))
      first = lesser(first, alarms[part]);
  if (first == INT64_MAX)
    return;
  stencil_pass pass = {0};
  for (int64_t when = ferry_alarm_at(s, 0); when > first; when -= pass.levels)
    ferry_swap_fields(s, pass = s->batch_passes[--s->batch_pass_count], true);
  s->facts.step = s->batch_start + (first - 1) / s->stencil->stages;
  int64_t stop = s->parts->seen.stop;
  end = stop == FERRY_TIME_IS_UP ? s->facts.step + 1 : end;
  if (stop == FERRY_TIME_IS_STUCK)
    ferry_refuse_time_step(s->parts, s->facts.step, &s->facts.timing);
  for (int part = 0; !stop && part < s->part_count; part++)
    if (alarms[part] == first && !s->parts[part].fault.status)
      locate_blow_up(s, part, pass, error);
  ferry_swap_fields(s, pass, false);
  s->facts.step = end;
}

bool ferry_agree_on_faults(ferry_stepper *s, ferry_error *error) {
  ferry_job_wait(s->job, error);
  int64_t earliest = INT64_MAX;
  for (int part = 0; part < s->part_count; part++)
    if (s->parts[part].fault.status)
      earliest = lesser(earliest, s->parts[part].failed_step);
  ferry_job_combine(s->job, &earliest, 1, MPI_INT64_T, MPI_MIN);

  s->facts.checked_points = 0;
  for (int part = 0; part < s->part_count; part++) {
    const stepper_part *own = &s->parts[part];
    if (own->fault.status && own->failed_step == earliest)
      ferry_error_set(error, own->fault.status, "%s", own->fault.message);
    s->facts.checked_points += own->checked_points;
    s->facts.inexact |= own->inexact;
  }
  return ferry_job_agree(s->job, error);
}
