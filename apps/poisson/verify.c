#include "verify.h"

#include "ferry/buffer.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <string.h>

enum { PATCH = 12, SIDE = PATCH + 2 * MOST_FUSED };
typedef double patch_values[SIDE * SIDE]; /* or as many floats */

static bool fetch(const solver *s, const void *field, box region, void *to, ferry_error *error) {
  const engine *e = s->engine;
  for (int64_t y = region.y0; y < region.y1; y++)
    if (!ferry_copy_from_device(e->device, (char *)to + (y - region.y0) * SIDE * e->kernels->size,
                                field_at(e, &s->fine.grid, field, region.x0, y),
                                (region.x1 - region.x0) * e->kernels->size, error))
      return false;
  return true;
}

static bool check_patch(const solver *s, box patch, ferry_error *error) {
  const engine *e = s->engine;
  int depth = s->last_depth, size = e->kernels->size;
  box read = box_grown(patch, depth), local = box_shifted(patch, -read.x0, -read.y0);
  patch_values steps[2], source, found;
  if (!fetch(s, s->fine.spare, read, steps[0], error) ||
      !fetch(s, s->fine.source, read, source, error) || !fetch(s, s->fine.u, patch, found, error))
    return false;

  ferry_device cpu = {.id = omp_get_initial_device(), .kind = FERRY_HOST, .processors = 1};
  for (int sweep = 1; sweep <= depth; sweep++) {
    sweep_task task = {&cpu,      steps[(sweep + 1) % 2],
                       source,    steps[sweep % 2],
                       SIDE,      box_shifted(grid_unknowns(&s->fine.grid), -read.x0, -read.y0),
                       .depth = 1};
    e->kernels->sweep_plain(&task, box_grown(local, depth - sweep));
  }

  for (int64_t y = 0; y < patch.y1 - patch.y0; y++)
    if (memcmp((char *)found + y * SIDE * size,
               (char *)steps[depth % 2] + ((y + depth) * SIDE + depth) * size,
               (size_t)((patch.x1 - patch.x0) * size)) != 0)
      return ferry_fail(error, FERRY_WRONG_RESULT,
                        "device %d of %s swept row %" PRId64 ", near column %" PRId64
                        ", otherwise than the CPU does. Nothing was written. Try --kernel plain, "
                        "and another device.",
                        e->device->id, e->device->host, s->fine.grid.bottom + patch.y0 + y,
                        s->fine.grid.left + patch.x0);
  return true;
}

bool verify_solve(const solver *s, const course *c, ferry_error *error) {
  const convergence *last = &c->convergence;
  if (last->ending == OVERFLOWED)
    return ferry_fail(error, FERRY_WRONG_RESULT,
                      "after %" PRId64 " iterations the residual is not finite: the values "
                      "overflowed. Nothing was written. Choose units that make them smaller.",
                      last->so_far.iterations);
  const grid *g = &s->fine.grid;
  for (int k = 0; k < 9 && s->last_depth > 0 && !error->status; k++) {
    int64_t x = (g->width - PATCH) * (k % 3) / 2, y = (g->height - PATCH) * (k / 3) / 2;
    check_patch(s, box_overlap((box){x, x + PATCH, y, y + PATCH}, grid_share(g)), error);
  }
  if (ferry_job_agree(s->engine->job, error) &&
      last->residual > fmax(4 * c->first_residual, last->rounding))
    ferry_error_set(error, FERRY_WRONG_RESULT,
                    "the residual grew from %.3g to %.3g, which neither method allows. Nothing was "
                    "written. Try --kernel plain, and another device.",
                    c->first_residual, last->residual);
  return !error->status;
}

bool verify_built_in(const problem *p, const solver *s, const convergence *c, solution_error found,
                     ferry_error *error) {
  double root_points = sqrt((double)p->x.points * (double)p->y.points);
  double residual = c->residual * c->so_far.reference / s->scale / root_points;
  double bound = built_in_error_bound(p, residual, s->engine->kernels->epsilon);
  double typical = sqrt(found.sum_of_squares) / root_points;
  return typical <= bound ||
         ferry_fail(error, FERRY_WRONG_RESULT,
                    "the result is %.3g from the known solution, and its residual allows %.3g. "
                    "Nothing was written.",
                    typical, bound);
}
