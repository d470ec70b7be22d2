/* The fields of the finest grid, which outlast a change of method. */
#include "state.h"

#include <inttypes.h>
#include <stdio.h>

void release_fine(const ferry_poisson *s, fine_fields *fine) {
  ferry_queue_free(s->queue, fine->storage);
  ferry_queue_free(s->queue, fine->operand);
  ferry_exchange_destroy(fine->halos);
  ferry_grid_destroy(fine->grid);
  *fine = (fine_fields){0};
}

int64_t fine_bytes(const ferry_poisson *s) {
  return s->fine.count * field_length(s->fine.grid) * value_bytes(s->options.type);
}

/* Beside the fields: a halo on its way in and out, and a band on its way to or from the host. */
bool check_memory(const ferry_poisson *s, double bytes, ferry_error *error) {
  const int64_t *size = s->options.size;
  const ferry_grid *grid = s->fine.grid;
  char what[96];
  int length = snprintf(what, sizeof what, "a grid of %" PRId64 " x %" PRId64, size[0], size[1]);
  snprintf(what + length, sizeof what - (size_t)length,
           size[2] ? " x %" PRId64 " points" : " points", size[2]);
  int64_t halo = box_points(box_grown(grid->subdomain, s->axes, grid->options.halo)) -
                 box_points(grid->subdomain);
  double passing = 2.0 * (double)halo * value_bytes(s->options.type) +
                   8.0 * (double)ferry_band_points(grid->subdomain);
  return ferry_job_agree(s->job, error) &&
         ferry_job_check_memory(s->job, bytes + passing, passing, what, error);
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
  ferry_box subdomain = s->domain->subdomain;
  ferry_field last = {old->grid, s->options.type, &old->u};
  if (allocate_fine(s, error) && !box_is_empty(subdomain))
    ferry_copy_box(s->queue, ferry_field_view(&s->solution, 0, subdomain),
                   ferry_field_view(&last, 0, subdomain), subdomain);
  hand_out_solution(s);
}

static int fine_count(const ferry_poisson *s) {
  return s->is_stored ? 3 + s->axes : 2;
}

bool fine_suits(const ferry_poisson *s, halo_kind kind) {
  const fine_fields *fine = &s->fine;
  return fine->grid && fine->count == fine_count(s) && fine->kind.neumann == kind.neumann &&
         fine->kind.halo == kind.halo;
}

bool change_fine(ferry_poisson *s, halo_kind kind, ferry_error *error) {
  fine_fields old = s->fine;
  s->fine = (fine_fields){fine_grid(s, kind, error), kind, .count = fine_count(s)};
  if (ferry_job_agree(s->job, error) && kind.deepens)
    ferry_deepen_halo(s->fine.grid, kind.halo, value_bytes(s->options.type));
  s->solution = (ferry_field){s->fine.grid, s->options.type, &s->fine.u};
  s->facts.solution = NULL;
  if (!error->status && (old.storage || s->is_stored) &&
      check_memory(s, (double)fine_bytes(s), error) && old.storage)
    carry_answer_over(s, &old, error);
  release_fine(s, &old);
  if (error->status) {
    release_fine(s, &s->fine);
    s->facts.solution = NULL;
  }
  s->facts.grid = s->fine.grid ? s->fine.grid : s->domain;
  return !error->status;
}
