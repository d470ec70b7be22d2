#include "state.h"

#include "stencil/launcher.h"

#include <inttypes.h>
#include <stdio.h>

/* What keeps the equation from the plane's tuned kernels, or NULL. */
static const char *beyond_plane(const ferry_poisson *s, bool is_stored) {
  const equation *e = &s->equation;
  for (int side = 0; side < 2 * s->axes; side++)
    if (s->options.sides[side] == FERRY_BC_ROBIN)
      return "a Robin side";
  return s->axes == 3                                 ? "three dimensions"
         : s->options.cells                           ? "cells"
         : is_stored                                  ? "fixed points, or coefficients that vary"
         : e->shift > 0                               ? "a shift"
         : e->axis[0].coupling != e->axis[1].coupling ? "a spacing or a k for each axis"
         : s->options.size[0] < 3 || s->options.size[1] < 3 ? "fewer than 3 points along an axis"
                                                            : NULL;
}

/* The plane's deep halos are mirror images at a Neumann side. All others are 0 beyond a side. */
static ferry_grid *fine_grid(const ferry_poisson *s, bool is_plane, int halo, ferry_error *error) {
  grid_division division;
  if (!copy_division(s->division, &division, error))
    return NULL;
  for (int side = 0; side < 2 * s->axes; side++) {
    grid_axis *axis = &division.axes[side / 2];
    ferry_bc kind = s->options.sides[side];
    *(side % 2 ? &axis->high : &axis->low) = kind == FERRY_BC_PERIODIC && axis->points > 1
                                                 ? FERRY_PERIODIC
                                             : kind == FERRY_BC_NEUMANN && is_plane ? FERRY_MIRRORED
                                                                                    : FERRY_FIXED;
  }
  ferry_grid *grid = grid_on(s->division, &division, halo, error);
  for (int a = 0; grid && a < s->axes; a++) {
    grid->spacing[a] = s->facts.spacing[a];
    grid->origin[a] = s->options.cells ? grid->spacing[a] / 2 : 0;
  }
  return grid;
}

static void release_fine(const ferry_poisson *s, fine_fields *fine) {
  ferry_exchange_destroy(fine->halos);
  ferry_device_free(s->site.device, fine->storage);
  ferry_grid_destroy(fine->grid);
  *fine = (fine_fields){0};
}

void release_method(ferry_poisson *s) {
  plane_destroy(s->plane);
  krylov_destroy(s->krylov);
  s->plane = NULL;
  s->krylov = NULL;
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
    s->equation_on_device = ferry_device_alloc(s->site.device, sizeof s->equation, error);
  allocate_side_terms(s, error);
  if (!s->site.parts)
    s->site.parts =
        ferry_pinned_alloc(s->site.device, sizeof(double[MOST_PARTS][MOST_TOTALS]), error);
  if (!error->status)
    ferry_copy_to_device(s->site.device, s->equation_on_device, &s->equation, sizeof s->equation,
                         error);
  return ferry_job_agree(s->job, error);
}

bool allocate_fine(ferry_poisson *s, ferry_error *error) {
  fine_fields *fine = &s->fine;
  int size = value_bytes(s->options.type);
  if (!fine->storage) {
    char *next = allocate_fields(s->site.device, fine_bytes(s), error);
    fine->halos = ferry_exchange_create(fine->grid, fine->grid, size, error);
    if (!ferry_job_agree(s->job, error)) {
      ferry_device_free(s->site.device, next);
      ferry_exchange_destroy(fine->halos);
      fine->halos = NULL;
      return false;
    }
    fine->storage = next;
    fine->is_fresh = true;
    fine->u = take_fields(fine->grid, 1, size, &next);
    fine->b = take_fields(fine->grid, 1, size, &next);
    fine->stored = fine->count > 2 ? take_fields(fine->grid, 1, size, &next) : NULL;
  }
  return upload_equation(s, error);
}

static void carry_answer_over(ferry_poisson *s, fine_fields *old, ferry_error *error) {
  ferry_box share = s->division->share;
  ferry_field last = {old->grid, s->options.type, &old->u};
  if (allocate_fine(s, error) && !box_is_empty(share))
    ferry_copy_box(s->site.device, ferry_field_view(&s->solution, 0, share),
                   ferry_field_view(&last, 0, share), share);
  hand_out_solution(s);
}

static bool change_method(ferry_poisson *s, bool is_plane, int count, ferry_error *error) {
  fine_fields old = s->fine;
  plane_solver *old_plane = s->plane; /* u may lie in its memory */
  s->fine = (fine_fields){0};
  s->plane = NULL;
  release_method(s);
  if (is_plane) {
    s->plane = plane_create(s, error);
  } else {
    ferry_teams_are_whole(s->job, s->site.device->kind == FERRY_GPU);
    s->krylov = krylov_create(s, error);
  }
  if (ferry_job_agree(s->job, error)) {
    int halo = is_plane ? plane_halo(s->plane) : count > 2 ? STORED_HALO : UNIFORM_HALO;
    s->fine = (fine_fields){.grid = fine_grid(s, is_plane, halo, error), .count = count};
  }
  if (s->options.jacobi && ferry_job_agree(s->job, error) && s->fine.grid)
    ferry_deepen_halo(s->fine.grid, s->fine.grid->options.halo, value_bytes(s->options.type));
  s->solution = (ferry_field){s->fine.grid, s->options.type, &s->fine.u};
  s->facts.solution = NULL;
  bool allocates = old.storage || count > 2;
  if (ferry_job_agree(s->job, error) && allocates && s->fine.grid &&
      check_memory(s, fine_bytes(s), error) && old.storage)
    carry_answer_over(s, &old, error);
  plane_destroy(old_plane);
  release_fine(s, &old);
  if (error->status)
    release_method(s);
  s->facts.grid = s->fine.grid ? s->fine.grid : s->division;
  return !error->status;
}

bool choose_method(ferry_poisson *s, bool is_stored, ferry_error *error) {
  const char *obstacle = beyond_plane(s, is_stored);
  if (obstacle && s->options.jacobi)
    return ferry_fail(error, FERRY_BAD_INPUT, "Jacobi cannot take %s. Use multigrid.", obstacle);
  int count = is_stored ? 3 + s->axes : 2;
  s->is_set_up = false;
  return (count == s->fine.count && !obstacle == !!s->plane) ||
         change_method(s, !obstacle, count, error);
}

bool plan_method(ferry_poisson *s, ferry_error *error) {
  method_memory memory = s->plane ? plane_plan(s->plane, error) : krylov_plan(s->krylov, error);
  s->facts.device_bytes = fine_bytes(s) + side_term_bytes(s) + memory.bytes;
  int64_t wanted = (s->fine.storage ? 0 : fine_bytes(s) + side_term_bytes(s)) +
                   (memory.is_held ? 0 : memory.bytes);
  return memory.is_held ? ferry_job_agree(s->job, error) : check_memory(s, wanted, error);
}

bool set_up_method(ferry_poisson *s, ferry_error *error) {
  if (!s->is_set_up && allocate_fine(s, error))
    s->is_set_up = s->plane ? plane_set_up(s->plane, error) : krylov_set_up(s->krylov, error);
  if (!s->is_set_up) { /* half of a set-up is of no use */
    s->has_coefficients = false;
    s->facts.solution = NULL;
    s->facts.grid = s->division;
    release_method(s);
  }
  return s->is_set_up;
}
