/* The table of methods, and the life of the one in use. */
#include "methods.h"

#include <stdlib.h>

/* Of those of the kind that is asked for, the first that can take the equation solves it. */
static const solver_method *const methods[] = {
    &direct_method, &cycles_method, &preconditioned_method, &algebraic_method, &jacobi_method};

static const struct {
  const char *word, *name;
} names[] = {[FERRY_METHOD_DIRECT] = {"direct", "the direct method"},
             [FERRY_METHOD_MULTIGRID] = {"multigrid", "multigrid"},
             [FERRY_METHOD_ALGEBRAIC] = {"algebraic", "algebraic multigrid"},
             [FERRY_METHOD_JACOBI] = {"jacobi", "Jacobi"}};

/* u may lie there. */
static void release_method_storage(ferry_poisson *s) {
  fine_fields *fine = &s->fine;
  int size = value_bytes(s->options.type);
  if (fine->u != fine->first_u)
    ferry_queue_copy(s->queue, FERRY_WITHIN, field_storage(fine->grid, fine->first_u, size),
                     field_storage(fine->grid, fine->u, size), field_length(fine->grid) * size);
  fine->u = fine->first_u;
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
}

static const solver_method *find_method(const ferry_poisson *s, ferry_poisson_method kind,
                                        ferry_error *error) {
  const char *obstacle = is_open(s) && kind != FERRY_METHOD_DIRECT ? "open boundaries" : NULL;
  for (size_t k = 0, count = obstacle ? 0 : sizeof methods / sizeof(void *); k < count; k++)
    if (methods[k]->kind == kind && !(methods[k]->obstacle && (obstacle = methods[k]->obstacle(s))))
      return methods[k];
  ferry_error_set(error, FERRY_BAD_INPUT, "%s cannot take %s.%s", names[kind].name, obstacle,
                  kind == FERRY_METHOD_JACOBI && !is_open(s) ? " Use multigrid."
                  : s->options.method                        ? " Leave the method to auto."
                                                             : "");
  return NULL;
}

static bool take_up(ferry_poisson *s, const solver_method *method, ferry_error *error) {
  if (method == s->method && fine_suits(s, s->fine.kind))
    return true;
  release_method(s);
  s->method = method;
  s->state = ferry_allocate(1, method->state_bytes, error);
  if (ferry_job_agree(s->job, error)) {
    halo_kind halos = method->create(s, error);
    if (ferry_job_agree(s->job, error) && !fine_suits(s, halos))
      change_fine(s, halos, error);
  }
  if (error->status)
    release_method(s);
  return !error->status;
}

/* Returns the bytes. */
static int64_t lay_out_method(ferry_poisson *s) {
  layout m = {s->method_storage};
  s->method->lay_out(s, &m);
  return m.bytes;
}

bool plan_method(ferry_poisson *s, ferry_poisson_method kind, ferry_error *error) {
  const solver_method *method = find_method(s, kind, error);
  if (!method || !take_up(s, method, error))
    return false;
  s->is_set_up = false;
  s->facts.method = names[kind].word;
  if (method->plan && !method->plan(s, error))
    release_method_storage(s);
  if (!ferry_job_agree(s->job, error))
    return false;
  int64_t own = fine_bytes(s) + side_term_bytes(s), of_method = lay_out_method(s);
  double further = method->further_bytes ? method->further_bytes(s) : 0;
  s->facts.device_bytes = own + of_method;
  return s->method_storage ||
         check_memory(s, (double)((s->fine.storage ? 0 : own) + of_method) + further, error);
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
    s->facts.grid = s->domain;
    release_method(s);
    release_fine(s, &s->fine);
  }
  return s->is_set_up;
}
