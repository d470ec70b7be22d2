#include "session.h"

#include "grid/grid.h"
#include "job/job.h"
#include "program/program.h"
#include "stencil/in_place.h"

#include <stdlib.h>

bool ferry_session_agree(const ferry_job *job, uint64_t digest, ferry_error *error) {
  return ferry_job_agree(job, error) &&
         (ferry_ranks_match(job, digest) ||
          ferry_fail(error, FERRY_BAD_INPUT,
                     "the ranks differ in this call. Give all the same stencil, options, names "
                     "and numbers."));
}

bool ferry_session_parse(const ferry_option *options, int count, char **words, ferry_error *error) {
  return ferry_options_parse((const ferry_option *[]){options, NULL}, count, words, error);
}

ferry_session *ferry_session_open(const ferry_job *job, const ferry_stencil *stencil,
                                  const ferry_simulation_options *options, void *settings,
                                  ferry_error *error) {
  ferry_session *s =
      ferry_allocate(1, sizeof *s + (size_t)stencil->field_count * sizeof(void *), error);
  ferry_simulation *simulation =
      ferry_job_agree(job, error) ? ferry_simulation_create(job, stencil, options, error) : NULL;
  if (s && simulation) {
    *s = (ferry_session){job,      stencil,    options,
                         settings, simulation, ferry_simulation_stepper(simulation)};
    return s;
  }
  free(s);
  free(settings);
  return NULL;
}

void ferry_session_close(ferry_session *session) {
  ferry_simulation_destroy(session->simulation);
  free(session->settings);
  free(session);
}

ferry_simulation *ferry_session_simulation(const ferry_session *session) {
  return session->simulation;
}

int64_t ferry_session_step(const ferry_session *session) {
  return ferry_stepper_describe(session->stepper)->step;
}

static ferry_field *field_of(const ferry_session *s, int field) {
  return ferry_stepper_field(s->stepper, field);
}

void ferry_session_begin_steps(ferry_session *session, int64_t steps, double until) {
  ferry_session *s = session;
  s->stretch.steps = (ferry_range){ferry_session_step(s), steps};
  s->stretch.until = until;
  s->stretch.progress = ferry_progress_start(s->job);
  for (int k = 0; k < s->stencil->field_count; k++)
    s->homes[k] = field_of(s, k)->values[0];
}

bool ferry_session_take_steps(ferry_session *session, ferry_error *error) {
  ferry_session *s = session;
  return ferry_simulation_advance(s->simulation, &s->stretch, error) &&
         !ferry_simulation_describe(s->simulation)->ending &&
         ferry_session_step(s) - s->stretch.steps.begin < s->stretch.steps.size;
}

int ferry_session_end_steps(ferry_session *session, const bool *viewed, ferry_error *error) {
  ferry_session *s = session;
  ferry_progress_end(s->stretch.progress);
  for (int k = 0; k < s->stencil->field_count; k++)
    if (viewed[k])
      ferry_stepper_move_home(s->stepper, k, s->homes[k], error);
  if (ferry_job_agree(s->job, error))
    ferry_simulation_explain_stop(s->simulation, error);
  return (int)ferry_simulation_describe(s->simulation)->ending;
}

ferry_strided ferry_session_field(const ferry_session *session, int field) {
  const ferry_field *values = field_of(session, field);
  ferry_part part = ferry_grid_part(values->grid, 0);
  return (ferry_strided){values->values[0],
                         values->type,
                         {part.size[0], part.size[1], part.size[2]},
                         {part.stride[0], part.stride[1], part.stride[2]}};
}

static grid_view view_of(const ferry_strided *array) {
  const int64_t *stride = array->stride;
  return (grid_view){array->values, array->type, {stride[0], stride[1], stride[2]}};
}

static ferry_box box_of(const ferry_strided *array) {
  return (ferry_box){.high = {array->size[0], array->size[1], array->size[2]}};
}

bool ferry_session_copy_field(const ferry_session *session, int field, const ferry_strided *values,
                              bool to_field, ferry_error *error) {
  const ferry_field *own = field_of(session, field);
  const grid_part *part = &own->grid->parts[0];
  ferry_copy_field_box(own, 0, view_of(values), part->box, to_field);
  return ferry_queue_wait(part->queue, error);
}

bool ferry_session_is_finite(const ferry_session *session, const ferry_strided *values) {
  double totals[3];
  ferry_box_totals(ferry_job_queue(session->job, 0), view_of(values), box_of(values), totals);
  return isfinite(totals[1]) && isfinite(totals[2]);
}

void *ferry_session_release_field(ferry_session *session, int field) {
  ferry_field *released = field_of(session, field);
  char *values = released->values[0];
  released->values[0] = NULL;
  return values - released->grid->parts[0].origin * value_bytes(released->type);
}

bool ferry_session_totals(ferry_session *session, double *totals, ferry_error *error) {
  ferry_stepper_totals(session->stepper, totals, error);
  return !error->status;
}

bool ferry_session_write(ferry_session *session, int field, int count, const char *path,
                         bool is_picture, ferry_error *error) {
  const ferry_field *fields[FERRY_MOST_STENCIL_FIELDS];
  for (int k = 0; k < count; k++)
    fields[k] = field_of(session, field + k);
  ferry_field_output output = {fields, count, is_picture ? NULL : path,
                               .picture = is_picture ? &(ferry_picture){path} : NULL};
  return ferry_fields_write(&output, error);
}

bool ferry_strided_copy(const ferry_device *device, const ferry_strided *to,
                        const ferry_strided *from, ferry_error *error) {
  ferry_queue blocking = {device};
  if (!box_is_empty(box_of(to)))
    ferry_copy_box(&blocking, view_of(to), view_of(from), box_of(to));
  return ferry_queue_wait(&blocking, error);
}
