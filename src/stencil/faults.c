/* Finds the field, point and step at which a pass went wrong. */
#include "state.h"

#include <inttypes.h>
#include <stdlib.h>

static void make_again(ferry_stepper *s, int part, int stage, int levels, ferry_error *error) {
  ferry_task task = ferry_part_task(s, part, stage, levels);
  ferry_run_levels(&s->parts[part].inner, &task, s->facts.step, error);
  ferry_run_patches(s, part, stage, levels, error);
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

static void check_rules(ferry_stepper *s, int part, ferry_box box, int stage, int levels,
                        ferry_error *error) {
  cpu_window w = {box};
  ferry_define_window(&w, s, part, stage, levels, error);
  free(w.values);
}

void ferry_compare_window(ferry_stepper *s, int part, ferry_box box, int stage, int levels,
                          ferry_error *error) {
  if (stage == 0 && levels < s->stencil->stages)
    check_rules(s, part, box, 0, s->stencil->stages, error);
  bad_value bad, earlier;
  if (!ferry_window_differs(s, part, box, stage, levels, &bad, error))
    return;

  /* The fault may have begun beside the box, and spread into it. */
  ferry_box around = box_grown(box, s->stencil->axes, (int64_t)levels * s->stencil->radius);
  around = box_intersection(around, part_extent(&s->facts.grid->parts[part]));
  int first = 1;
  for (; first < levels; first++) {
    make_again(s, part, stage, first, error);
    if (ferry_window_differs(s, part, around, stage, first, &earlier, error)) {
      bad = earlier;
      break;
    }
  }
  make_again(s, part, stage, levels, error);

  const ferry_device *device = s->parts[part].device;
  int64_t step = step_of(s, stage, first);
  ferry_set_fault(
      &s->parts[part], step,
      "in step %" PRId64 ", device %d of %s makes %s at %s %.17g, but the plain loop on %s makes "
      "it %.17g. Does the point function use anything but p, or have side effects? If not, try "
      "the plain kernel, and another device.",
      step, device->id, device->host, s->stencil->fields[bad.field].name,
      place_of(s, part, &bad).text, bad.found, bad.on_device ? "that device" : "the CPU",
      bad.expected);
}

/* The first point of a part, in the order of a file, whose value is not finite. */
static bool find_in_field(const ferry_field *field, int part, bad_value *bad) {
  const grid_part *layout = &field->grid->parts[part];
  const void *values = field->values[part];
  ferry_type type = field->type;
  int64_t nx = box_size(layout->box, 0), ny = box_size(layout->box, 1),
          nz = box_size(layout->box, 2);
  int64_t dy = layout->stride[1], dz = layout->stride[2], first = INT64_MAX;
#pragma omp target teams distribute parallel for collapse(3) device(layout->device->id)            \
    is_device_ptr(values) reduction(min : first)                                                   \
    thread_limit(ferry_loop_threads(layout->device, nx *ny *nz))
  for (int64_t z = 0; z < nz; z++)
    for (int64_t y = 0; y < ny; y++)
      for (int64_t x = 0; x < nx; x++)
        if (!__builtin_isfinite(value_at(values, type, x + y * dy + z * dz)))
          first = lesser(first, x + nx * (y + ny * z));
  *bad = (bad_value){.at = {first % nx, first / nx % ny, first / nx / ny}};
  return first < INT64_MAX;
}

static bool find_in_fields(const ferry_stepper *s, ferry_field *const *fields, int part,
                           bad_value *bad) {
  for (int f = 0; f < s->moving && s->stencil->fields[f].role == FERRY_CHANGING; f++)
    if (find_in_field(fields[f], part, bad)) {
      bad->field = f;
      return true;
    }
  return false;
}

/* It may find nothing: the quick kernels also report values that the patches then replace. */
void ferry_find_blow_up(ferry_stepper *s, int part, int stage, int levels, ferry_error *error) {
  bad_value bad;
  if (find_in_fields(s, s->fields, part, &bad)) {
    ferry_set_fault(&s->parts[part], s->facts.step - 1,
                    "%s at %s is not finite before step %" PRId64 ". Mend its first values; for "
                    "points that do not count, use a mask.",
                    s->stencil->fields[bad.field].name, place_of(s, part, &bad).text,
                    s->facts.step);
    return;
  }
  for (int first = 1; first <= levels; first++) {
    make_again(s, part, stage, first, error);
    if (!find_in_fields(s, s->spares, part, &bad))
      continue;
    check_rules(s, part, box_of_point(bad.at), stage, first, error);
    ferry_set_fault(
        &s->parts[part], step_of(s, stage, first),
        "the run blew up in step %" PRId64 ": %s at %s is no longer finite. Is the time "
        "step stable, and are all inputs finite?",
        step_of(s, stage, first), s->stencil->fields[bad.field].name, place_of(s, part, &bad).text);
    return;
  }
}

bool ferry_agree_on_faults(ferry_stepper *s, ferry_error *error) {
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
