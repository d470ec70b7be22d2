/* Which method solves, and the memory for it. */
#include "state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Of those with the name that is asked for, the first that can take the equation solves it. */
static const solver_method *const methods[] = {&jacobi_method, &cycles_method,
                                               &preconditioned_method};

static void release_fine(const ferry_poisson *s, fine_fields *fine) {
  ferry_exchange_destroy(fine->halos);
  ferry_queue_free(s->queue, fine->storage);
  ferry_grid_destroy(fine->grid);
  *fine = (fine_fields){0};
}

static void release_method_storage(ferry_poisson *s) {
  ferry_queue_free(s->queue, s->method_storage);
  s->method_storage = NULL;
}

void release_method(ferry_poisson *s) {
  ferry_job_wait(s->job, &(ferry_error){0});
  if (s->state)
    s->method->release(s);
  free(s->state);
  s->state = NULL;
  s->method = NULL;
  release_method_storage(s);
  release_fine(s, &s->fine);
}

static int64_t fine_bytes(const ferry_poisson *s) {
  return s->fine.count * field_length(s->fine.grid) * value_bytes(s->options.type);
}

/* Beside the fields: a halo on its way in and out, and a band on its way to or from the host. */
static bool check_memory(const ferry_poisson *s, int64_t bytes, ferry_error *error) {
  const int64_t *size = s->options.size;
  const ferry_grid *grid = s->fine.grid;
  char what[96];
  int length = snprintf(what, sizeof what, "a grid of %" PRId64 " x %" PRId64, size[0], size[1]);
  snprintf(what + length, sizeof what - (size_t)length,
           size[2] ? " x %" PRId64 " points" : " points", size[2]);
  int64_t halo =
      box_points(box_grown(grid->share, s->axes, grid->options.halo)) - box_points(grid->share);
  double passing = 2.0 * (double)halo * value_bytes(s->options.type) +
                   8.0 * (double)ferry_band_points(grid->share);
  return ferry_job_agree(s->job, error) &&
         ferry_job_check_memory(s->job, (double)bytes + passing, passing, what, error);
}

static bool upload_equation(ferry_poisson *s, ferry_error *error) {
  const ferry_grid *grid = s->fine.grid;
  s->equation.stored = s->fine.stored;
  s->equation.length = field_length(grid);
  for (int a = 0; a < s->axes && grid->part_count; a++)
    s->equation.axis[a].stride = grid->parts[0].stride[a];
  if (!s->equation_on_device)
    s->equation_on_device = ferry_device_alloc(s->queue->device, sizeof s->equation, error);
  allocate_side_terms(s, error);
  if (!error->status)
    ferry_queue_put(s->queue, s->equation_on_device, &s->equation, sizeof s->equation, error);
  return ferry_job_agree(s->job, error);
}

bool allocate_fine(ferry_poisson *s, ferry_error *error) {
  fine_fields *fine = &s->fine;
  int size = value_bytes(s->options.type);
  if (!fine->storage) {
    layout m = {allocate_fields(s->queue, fine_bytes(s), error)};
    if (!(fine->halos = ferry_exchange_create(fine->grid, fine->grid, size, error))) {
      ferry_queue_free(s->queue, m.base);
      return false;
    }
    fine->storage = m.base;
    fine->is_fresh = true;
    fine->u = fine->first_u = take_fields(&m, fine->grid, 1, size);
    fine->b = take_fields(&m, fine->grid, 1, size);
    fine->stored = fine->count > 2 ? take_fields(&m, fine->grid, 1, size) : NULL;
  }
  return upload_equation(s, error);
}

static void carry_answer_over(ferry_poisson *s, fine_fields *old, ferry_error *error) {
  ferry_box share = s->division->share;
  ferry_field last = {old->grid, s->options.type, &old->u};
  if (allocate_fine(s, error) && !box_is_empty(share))
    ferry_copy_box(s->queue, ferry_field_view(&s->solution, 0, share),
                   ferry_field_view(&last, 0, share), share);
  hand_out_solution(s);
}

static bool change_method(ferry_poisson *s, const solver_method *method, int count,
                          ferry_error *error) {
  fine_fields old = s->fine;
  char *old_storage = s->method_storage; /* u may lie there */
  s->fine = (fine_fields){0};
  s->method_storage = NULL;
  release_method(s);
  s->method = method;
  s->state = ferry_allocate(1, method->state_bytes, error);
  if (ferry_job_agree(s->job, error))
    s->fine = (fine_fields){.grid = method->create(s, count > 2, error), .count = count};
  s->solution = (ferry_field){s->fine.grid, s->options.type, &s->fine.u};
  s->facts.solution = NULL;
  bool allocates = old.storage || count > 2;
  if (ferry_job_agree(s->job, error) && allocates && s->fine.grid &&
      check_memory(s, fine_bytes(s), error) && old.storage)
    carry_answer_over(s, &old, error);
  ferry_queue_free(s->queue, old_storage);
  release_fine(s, &old);
  if (error->status)
    release_method(s);
  s->facts.grid = s->fine.grid ? s->fine.grid : s->division;
  return !error->status;
}

bool choose_method(ferry_poisson *s, bool is_stored, ferry_error *error) {
  const char *name = s->options.jacobi ? "Jacobi" : "multigrid", *obstacle = NULL;
  int count = is_stored ? 3 + s->axes : 2;
  for (size_t k = 0; k < sizeof methods / sizeof(void *); k++) {
    const solver_method *method = methods[k];
    if (strcmp(method->name, name) != 0 ||
        (method->obstacle && (obstacle = method->obstacle(s, is_stored))))
      continue;
    s->is_set_up = false;
    return (count == s->fine.count && method == s->method) ||
           change_method(s, method, count, error);
  }
  return ferry_fail(error, FERRY_BAD_INPUT, "%s cannot take %s. Use multigrid.", name, obstacle);
}

/* Returns the bytes. */
static int64_t lay_out_method(ferry_poisson *s) {
  layout m = {s->method_storage};
  s->method->lay_out(s, &m);
  return m.bytes;
}

bool plan_method(ferry_poisson *s, ferry_error *error) {
  if (s->method->plan && !s->method->plan(s, error))
    release_method_storage(s);
  if (!ferry_job_agree(s->job, error))
    return false;
  int64_t own = fine_bytes(s) + side_term_bytes(s), of_method = lay_out_method(s);
  s->facts.device_bytes = own + of_method;
  return s->method_storage || check_memory(s, (s->fine.storage ? 0 : own) + of_method, error);
}

bool set_up_method(ferry_poisson *s, ferry_error *error) {
  if (!s->is_set_up && allocate_fine(s, error)) {
    if (!s->method_storage)
      s->method_storage = allocate_fields(s->queue, lay_out_method(s), error);
    if (ferry_job_agree(s->job, error) && s->method_storage) {
      lay_out_method(s);
      if (s->method->set_up)
        s->method->set_up(s, error);
    }
    s->is_set_up = ferry_job_agree(s->job, error);
  }
  if (!s->is_set_up) { /* half of a set-up is of no use */
    s->has_coefficients = false;
    s->facts.solution = NULL;
    s->facts.grid = s->division;
    release_method(s);
  }
  return s->is_set_up;
}
