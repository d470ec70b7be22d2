#include "launcher.h"

#include <stdlib.h>
#include <string.h>

enum { KEPT_TASKS = 64, SCRATCH_BYTES = 32 << 20 };

const char *ferry_kernel_name(kernel_kind kind) {
  static const char *const names[] = {[PLAIN_KERNEL] = "plain",
                                      [TEAM_KERNEL] = "portable",
                                      [WARP_KERNEL] = "warp",
                                      [HOST_KERNEL] = "blocked"};
  return names[kind];
}

bool ferry_teams_are_whole(const ferry_job *job, bool matters) {
  if (ferry_job_max(job, matters && !ferry_warps_are_usable(ferry_job_device(job, 0))) == 0)
    return true;
  ferry_job_notice(job, "warning: OpenMP limits the teams, so the kernels are slower. Unset "
                        "OMP_NUM_TEAMS, OMP_TEAMS_THREAD_LIMIT and OMP_THREAD_LIMIT.");
  return false;
}

kernel_kind ferry_choose_kernel(const ferry_job *job, const ferry_stencil *stencil,
                                ferry_stencil_kernel wish, ferry_error *error) {
  const ferry_device *device = ferry_job_device(job, 0);
  ferry_ran_on where = stencil->code->where(device->id);
  if (where == FERRY_RAN_ON_HOST && device->kind != FERRY_HOST)
    ferry_error_set(error, FERRY_CANNOT_RUN,
                    "the stencil was compiled without code for device %d (%s). Compile and link it "
                    "with the compiler and flags that pkg-config gives for ferry.",
                    device->id, device->name);
  if (wish != FERRY_KERNEL_BEST)
    return wish == FERRY_KERNEL_PLAIN ? PLAIN_KERNEL : TEAM_KERNEL;
  if (ferry_job_max(job, where != FERRY_RAN_ON_NVIDIA) == 0 && ferry_teams_are_whole(job, true))
    return WARP_KERNEL;
  return ferry_job_max(job, device->kind != FERRY_HOST) == 0 ? HOST_KERNEL : TEAM_KERNEL;
}

void ferry_launcher_release(ferry_launcher *launcher) {
  free(launcher->tasks);
  ferry_device_free(launcher->device, launcher->tasks_on_device);
  ferry_device_free(launcher->device, launcher->scratch);
}

static const ferry_task *upload(ferry_launcher *l, const ferry_task *task, ferry_error *error) {
  for (int64_t k = 0; k < lesser(l->uploads, KEPT_TASKS); k++)
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c)
    if (memcmp(&l->tasks[k], task, sizeof *task) == 0)
      return &l->tasks_on_device[k];

  if (!l->tasks)
    l->tasks = ferry_allocate(KEPT_TASKS, sizeof *task, error);
  if (!l->tasks_on_device)
    l->tasks_on_device = ferry_device_alloc(l->device, KEPT_TASKS * sizeof *task, error);
  int64_t slot = l->uploads % KEPT_TASKS;
  if (!l->tasks || !l->tasks_on_device ||
      !ferry_copy_to_device(l->device, &l->tasks_on_device[slot], task, sizeof *task, error))
    return NULL;
  l->tasks[slot] = *task;
  l->uploads++;
  return &l->tasks_on_device[slot];
}

void ferry_run_kernel(ferry_launcher *launcher, ferry_task_kernel *kernel, ferry_task *task,
                      int64_t step, int teams, ferry_error *error) {
  const ferry_task *on_device = teams > 0 ? upload(launcher, task, error) : NULL;
  if (on_device)
    kernel(&(ferry_launch){.device = launcher->device,
                           .task = task,
                           .on_device = on_device,
                           .step = step,
                           .teams = teams});
}

int ferry_give_scratch(ferry_launcher *launcher, ferry_task *task, int64_t values, int64_t teams,
                       ferry_error *error) {
  const ferry_device *device = launcher->device;
  task->scratch_values = rounded_up(greater(values, 1), 16);
  int64_t each = task->scratch_values * value_bytes(launcher->stencil->type);
  int64_t most_bytes =
      greater(SCRATCH_BYTES, box_points(task->region)); /* an eighth of an f64 field */
  teams = lesser(teams, device->kind == FERRY_GPU
                            ? clamped(most_bytes / each, 1, 8 * (int64_t)device->processors)
                            : ferry_cooperating_teams(device, teams, 1).count);
  if (teams * each > launcher->scratch_bytes) {
    ferry_device_free(device, launcher->scratch);
    launcher->scratch = ferry_device_alloc(device, teams * each, error);
    launcher->scratch_bytes = launcher->scratch ? teams * each : 0;
  }
  task->scratch = launcher->scratch;
  return launcher->scratch ? (int)teams : 0;
}

int ferry_moving_fields(const ferry_stencil *stencil) {
  int count = 1;
  while (count < stencil->field_count && stencil->fields[count].role != FERRY_CONSTANT)
    count++;
  return count;
}

int64_t ferry_scratch_values(const ferry_stencil *stencil, ferry_box results, int levels) {
  int64_t points =
      box_points(box_grown(results, stencil->axes, (int64_t)(levels - 1) * stencil->radius));
  return levels > 1 ? 2 * points * ferry_moving_fields(stencil) : 0;
}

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

static void run_tiles(ferry_launcher *l, ferry_task *task, int64_t step, ferry_error *error) {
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
  int teams = in_team
                  ? ferry_device_teams(l->device, count, FERRY_TEAM_THREADS).count
                  : ferry_give_scratch(l, task, ferry_scratch_values(stencil, tile, task->levels),
                                       count, error);
  ferry_run_kernel(l, l->kind == HOST_KERNEL ? stencil->code->host_tiles : stencil->code->tiles,
                   task, step, teams, error);
}

ferry_task_kernel *ferry_warp_kernel(const ferry_stencil *stencil, int steps) {
  for (int k = 0; steps > 0 && k < FERRY_MOST_FUSED; k++)
    if (stencil->code->warps[k].steps == steps)
      return stencil->code->warps[k].kernel;
  return NULL;
}

void ferry_run_boxes(ferry_launcher *launcher, ferry_task *task, const box_set *boxes, int64_t step,
                     ferry_error *error) {
  const ferry_stencil *stencil = launcher->stencil;
  const struct ferry_stencil_code *code = stencil->code;
  kernel_kind kind = launcher->kind;
  bool whole_steps = task->levels > 1 && task->stage == 0 && task->levels % stencil->stages == 0;
  ferry_task_kernel *warps = kind == WARP_KERNEL && whole_steps
                                 ? ferry_warp_kernel(stencil, task->levels / stencil->stages)
                                 : NULL;
  for (int k = 0; k < boxes->count; k++) {
    task->region = boxes->boxes[k];
    if (warps)
      task->strips[k].box = task->region;
    else if (task->levels == 1 && kind != HOST_KERNEL)
      ferry_run_kernel(launcher, kind == PLAIN_KERNEL ? code->plain : code->single, task, step, 1,
                       error);
    else
      run_tiles(launcher, task, step, error);
  }
  if (warps)
    ferry_run_kernel(launcher, warps, task, step,
                     code->plan_strips(task, boxes->count, launcher->device->processors), error);
}

void ferry_run_levels(ferry_launcher *launcher, ferry_task *task, int64_t step,
                      ferry_error *error) {
  ferry_run_boxes(launcher, task, &(box_set){1, {task->region}}, step, error);
}
