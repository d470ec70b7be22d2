/* Jacobi's last pass, made again on the CPU. */
#include "state.h"

#include <inttypes.h>
#include <string.h>

enum { SIDE = PATCH_SIDE, PATCH = SIDE - 2 * MOST_FUSED };
typedef double patch_values[SIDE * SIDE]; /* or as many floats */

static void fetch(const plane_solver *s, const void *field, rect region, void *to) {
  const engine *e = &s->engine;
  ferry_type type = e->kernels->type;
  ferry_copy_box(
      e->device, (grid_view){e->patch, type, {1, SIDE}},
      (grid_view){level_point(&s->fine, e, field, region.x0, region.y0), type, {1, s->fine.pitch}},
      (ferry_box){.high = {region.x1 - region.x0, region.y1 - region.y0, 1}});
  memcpy(to, e->patch, sizeof(patch_values));
}

static bool check_patch(const plane_solver *s, rect patch, ferry_error *error) {
  const engine *e = &s->engine;
  int depth = s->last_depth, size = e->kernels->size;
  rect read = rect_grown(patch, depth), local = rect_shifted(patch, -read.x0, -read.y0);
  patch_values steps[2], source, found;
  fetch(s, s->fine.spare, read, steps[0]);
  fetch(s, s->fine.source, read, source);
  fetch(s, s->fine.u, patch, found);

  ferry_device cpu = {.id = omp_get_initial_device(), .kind = FERRY_HOST, .processors = 1};
  for (int sweep = 1; sweep <= depth; sweep++) {
    sweep_task one = {.from = steps[(sweep + 1) % 2],
                      .source = source,
                      .to = steps[sweep % 2],
                      .pitch = SIDE,
                      .unknowns = rect_shifted(s->fine.unknowns, -read.x0, -read.y0),
                      .depth = 1};
    ferry_task task = sweep_as_task(&one, rect_grown(local, depth - sweep));
    e->kernels->jacobi->code->plain(&(ferry_launch){&cpu, &task, &task});
  }

  for (int64_t y = 0; y < patch.y1 - patch.y0; y++)
    if (memcmp((char *)found + y * SIDE * size,
               (char *)steps[depth % 2] + ((y + depth) * SIDE + depth) * size,
               (size_t)((patch.x1 - patch.x0) * size)) != 0)
      return ferry_fail(error, FERRY_WRONG_RESULT,
                        "device %d of %s swept row %" PRId64 ", near column %" PRId64
                        ", otherwise than the CPU does. Nothing was written. Try the plain kernel, "
                        "and another device.",
                        e->device->id, e->device->host, s->fine.bottom + patch.y0 + y,
                        s->fine.left + patch.x0);
  return true;
}

bool verify_last_pass(const plane_solver *s, ferry_error *error) {
  rect share = s->fine.share;
  for (int k = 0; k < 9 && s->last_depth > 0 && !rect_is_empty(share) && !error->status; k++) {
    int64_t x = (share.x1 - PATCH) * (k % 3) / 2, y = (share.y1 - PATCH) * (k / 3) / 2;
    check_patch(s, rect_intersection(rect_of(x, x + PATCH, y, y + PATCH), share), error);
  }
  return ferry_job_agree(s->engine.job, error);
}
