/* What is measured between steps: the user's totals, and the speed of the devices' memory. */
#include "state.h"

#include "ferry/timer.h"

typedef struct {
  ferry_stepper *stepper;
  ferry_totals parts[FERRY_MOST_DEVICES][FERRY_MOST_STENCIL_TOTALS];
} totalling;

static void total_part(void *context, int part, ferry_error *error) {
  totalling *t = context;
  ferry_stepper *s = t->stepper;
  const ferry_device *device = s->parts[part].device;
  int count = s->stencil->total_count, threads = device->kind == FERRY_GPU ? FERRY_TEAM_THREADS : 1;
  for (int k = 0; k < count; k++)
    t->parts[part][k] = (ferry_totals){0, INFINITY, -INFINITY};
  if (s->options.check)
    ferry_check_totals(s, part, error);
  ferry_task task = ferry_part_task(s, part, 0, 1);
  task.region = box_intersection(task.region, task.movable);
  task.tile[0] = threads;
  const team_sums *sums = ferry_part_sums(&s->facts.grid->parts[part], error);
  if (box_is_empty(task.region) || !sums)
    return;

  int64_t values =
      (int64_t)count * threads * (int64_t)sizeof(double) / value_bytes(s->stencil->type);
  int teams = ferry_give_scratch(&s->parts[part].inner, &task, values,
                                 groups_of(box_points(task.region), 1024), error);
  ferry_run_kernel(&s->parts[part].inner, s->stencil->code->measure, &task, s->facts.step, teams,
                   error);
  ferry_box partial = {.high = {(int64_t)teams * threads, 1, 1}};
  for (int k = 0; k < count && !error->status; k++) {
    grid_view view = {(double *)task.scratch + k * partial.high[0], FERRY_F64, {1}};
    t->parts[part][k] = ferry_box_totals(device, view, partial, sums);
  }
}

/* Collective. MPI_MAX may drop a NaN, but a sum keeps it. */
static double combine(const totalling *t, int index) {
  const ferry_stepper *s = t->stepper;
  ferry_total_kind kind = s->stencil->code->total_kinds[index];
  double sum = 0, most = -INFINITY;
  for (int part = 0; part < s->part_count; part++) {
    ferry_totals own = t->parts[part][index];
    sum += kind == FERRY_TOTAL_SUM ? own.sum : isnan(own.most) ? NAN : 0;
    most = fmax(most, kind == FERRY_TOTAL_MIN ? -own.least : own.most);
  }
  sum = ferry_job_sum(s->job, sum);
  if (kind == FERRY_TOTAL_SUM || isnan(sum))
    return sum;
  return (kind == FERRY_TOTAL_MIN ? -1 : 1) * ferry_job_max(s->job, most);
}

bool ferry_stepper_totals(ferry_stepper *stepper, double *totals, ferry_error *error) {
  ferry_stepper *s = stepper;
  if (!s)
    return ferry_fail(error, FERRY_BAD_INPUT, "a stepper is NULL.");
  if (!ferry_job_agree(s->job, error) || s->stencil->total_count == 0)
    return false;
  totalling t = {s};
  ferry_fill_halos(s, 0, s->moving, error);
  ferry_fill_halos(s, s->moving, s->stencil->field_count - s->moving, error);
  ferry_for_parts(s->job, s->part_count, total_part, &t, error);
  s->totallings++;
  if (!ferry_agree_on_faults(s, error))
    return false;
  for (int k = 0; k < s->stencil->total_count; k++)
    totals[k] = combine(&t, k);
  ferry_task task = ferry_host_task(s);
  return ferry_job_max(s->job, s->stencil->code->finished(&task, s->facts.step, totals)) > 0;
}

/* A spare holds nothing between passes. */
static void copy_part(void *context, int part, ferry_error *error) {
  const ferry_stepper *s = context;
  const grid_part *layout = &s->facts.grid->parts[part];
  size_t size = (size_t)value_bytes(s->stencil->type), before = (size_t)layout->origin * size;
  if (omp_target_memcpy((char *)s->spares[0]->values[part] - before,
                        (char *)s->fields[0]->values[part] - before, (size_t)layout->length * size,
                        0, 0, layout->device->id, layout->device->id) != 0)
    ferry_error_set(error, FERRY_CANNOT_RUN, "a copy within device %d of %s failed.",
                    layout->device->id, layout->device->host);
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
