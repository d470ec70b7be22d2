/* Jacobi's last pass, made again on the CPU. */
#include "jacobi.h"

#include <inttypes.h>

enum { BEFORE, SOURCE, AFTER, FIELDS };

static void fetch(const ferry_poisson *s, ferry_box read, patch_values *to, ferry_error *error) {
  const jacobi *j = s->state;
  void *fields[FIELDS] = {j->fine.spare, j->fine.b, j->fine.x};
  for (int k = 0; k < FIELDS; k++) {
    grid_view whole = {fields[k], s->options.type, {1, j->fine.op.stride_y}};
    ferry_copy_box(s->queue, (grid_view){j->patches[k], s->options.type, {1, WITH_MARGINS}},
                   view_from(whole, own_box(j->fine.grid), read), read);
  }
  ferry_queue_fetch(s->queue, to, j->patches, sizeof(patch_values[FIELDS]), error);
}

static void check_patch(const ferry_poisson *s, ferry_box patch, ferry_error *error) {
  const jacobi *j = s->state;
  int depth = j->last_depth, size = value_bytes(s->options.type);
  ferry_box read = box_grown(patch, 2, depth);
  patch_values values[FIELDS], spare;
  fetch(s, read, values, error);

  ferry_device cpu = ferry_host_device(s->job);
  level_fields copy = {j->fine.grid, .op.stride_y = WITH_MARGINS, .b = values[SOURCE],
                       .x = values[BEFORE], .spare = spare};
  for (int sweep = 1; sweep <= depth; sweep++, swap_x(&copy)) {
    ferry_task task = sweeps_of(&copy, 1);
    task.region = box_from(box_grown(patch, 2, depth - sweep), read.low);
    task.movable = box_from(task.movable, read.low);
    ferry_call call = {&task, .tiles = ferry_tiles_of(&task, task.region, 2, 1)};
    ferry_queue_launch(&(ferry_queue){&cpu}, j->launcher.stencil->code->plain, (ferry_teams){1, 1},
                       &call, sizeof call);
  }

  const int64_t *first = j->fine.grid->subdomain.low;
  for (int64_t y = 0; y < box_size(patch, 1); y++) {
    int64_t at = ((y + depth) * WITH_MARGINS + depth) * size;
    if (memcmp((char *)values[AFTER] + at, (char *)copy.x + at, box_size(patch, 0) * size) != 0)
      ferry_error_set(error, FERRY_WRONG_RESULT,
                      "device %d of %s swept row %" PRId64 ", near column %" PRId64
                      ", otherwise than the CPU does. Nothing was written. Try the plain kernel, "
                      "and another device.",
                      s->queue->device->id, s->queue->device->host, first[1] + patch.low[1] + y,
                      first[0] + patch.low[0]);
  }
}

bool verify_last_pass(ferry_poisson *s, ferry_error *error) {
  const jacobi *j = s->state;
  ferry_box subdomain = own_box(j->fine.grid);
  for (int k = 0; k < 9 && j->iteration.passes && !box_is_empty(subdomain) && !error->status; k++) {
    int64_t x = (subdomain.high[0] - VERIFIED) * (k % 3) / 2,
            y = (subdomain.high[1] - VERIFIED) * (k / 3) / 2;
    check_patch(
        s, box_intersection((ferry_box){{x, y, 0}, {x + VERIFIED, y + VERIFIED, 1}}, subdomain),
        error);
  }
  return ferry_job_agree(s->job, error);
}
