/* Picks the quickest kernel for a pass over some boxes, and its teams. */
#include "launcher.h"

/* False if a team's memory would hold little but margins. */
static bool fit_tile_to_team(const ferry_stencil *stencil, ferry_task *task) {
  enum { WIDTH = 64, LEAST = 8 };
  int64_t points = FERRY_TEAM_BYTES / value_bytes(stencil->type) / 2 / ferry_moving_fields(stencil);
  int64_t margins = 2 * (int64_t)(task->levels - 1) * stencil->radius;
  task->tile[0] = (stencil->axes == 1 ? points : WIDTH) - margins;
  task->tile[1] = stencil->axes == 1 ? 1 : points / WIDTH - margins;
  task->tile[2] = 1;
  return stencil->axes < 3 && task->tile[0] >= LEAST &&
         (stencil->axes == 1 || task->tile[1] >= LEAST);
}

static void run_tiles(ferry_launcher *l, ferry_queue *queue, ferry_task *task, ferry_call call,
                      ferry_error *error) {
  static const int64_t for_caches[][AXES] = {{8192, 1, 1}, {512, 64, 1}, {128, 16, 16}};
  const ferry_stencil *stencil = l->stencil;
  bool in_team = l->device->kind == FERRY_GPU && fit_tile_to_team(stencil, task);
  ferry_box tile = {0};
  int64_t count = 1;
  for (int a = 0; a < AXES; a++) {
    int64_t size = greater(box_size(task->region, a), 1);
    task->tile[a] = tile.high[a] =
        lesser(in_team ? task->tile[a] : for_caches[stencil->axes - 1][a], size);
    count *= groups_of(size, task->tile[a]);
  }
  ferry_teams teams =
      in_team ? ferry_device_teams(l->device, count, FERRY_TEAM_THREADS)
              : ferry_give_scratch(l, queue, task,
                                   ferry_scratch_values(stencil, tile, task->levels), count, error);
  ferry_run_kernel(l, queue, stencil->code->tiles, teams, task, call, error);
}

static void run_level(ferry_launcher *l, ferry_queue *queue, const ferry_task *task,
                      ferry_call call, ferry_error *error) {
  const struct ferry_stencil_code *code = l->stencil->code;
  ferry_teams blocks =
      l->kind == PLAIN_KERNEL || !code->single ? (ferry_teams){0} : code->plan_blocks(task, &call);
  if (!blocks.count)
    ferry_run_points(l, queue, task, call, error);
  else
    ferry_run_kernel(l, queue, code->single,
                     l->device->kind == FERRY_GPU
                         ? ferry_device_teams(l->device, blocks.count, blocks.size)
                         : ferry_teams_for_points(queue, task),
                     task, call, error);
}

ferry_device_kernel *ferry_warp_kernel(const ferry_stencil *stencil, int steps) {
  for (int k = 0; steps > 0 && k < FERRY_MOST_FUSED; k++)
    if (stencil->code->warps[k].steps == steps)
      return stencil->code->warps[k].kernel;
  return NULL;
}

void ferry_run_boxes(ferry_launcher *launcher, ferry_queue *queue, ferry_task *task,
                     const box_set *boxes, ferry_call call, ferry_error *error) {
  const ferry_stencil *stencil = launcher->stencil;
  bool whole_steps = task->levels > 1 && task->stage == 0 && task->levels % stencil->stages == 0;
  ferry_device_kernel *warps = launcher->kind == WARP_KERNEL && whole_steps
                                   ? ferry_warp_kernel(stencil, task->levels / stencil->stages)
                                   : NULL;
  for (int k = 0; k < boxes->count; k++) {
    task->region = boxes->boxes[k];
    if (warps)
      task->strips[k].box = task->region;
    else if (task->levels == 1 && launcher->kind != HOST_KERNEL)
      run_level(launcher, queue, task, call, error);
    else
      run_tiles(launcher, queue, task, call, error);
  }
  if (warps)
    ferry_run_kernel(launcher, queue, warps,
                     stencil->code->plan_strips(task, boxes->count, launcher->device->processors),
                     task, call, error);
}
