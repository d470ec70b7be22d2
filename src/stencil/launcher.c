/* A kernel's task stays on the device, so any number of fields and parameters costs a launch no
 * copy. */
#include "launcher.h"

#include <stdlib.h>
#include <string.h>

enum { KEPT_TASKS = 256, SCRATCH_BYTES = 32 << 20 };

const char *ferry_kernel_name(kernel_kind kind) {
  static const char *const names[] = {[PLAIN_KERNEL] = "plain",
                                      [TEAM_KERNEL] = "portable",
                                      [WARP_KERNEL] = "warp",
                                      [HOST_KERNEL] = "blocked"};
  return names[kind];
}

bool ferry_teams_are_whole(const ferry_job *job, bool matters) {
  if (ferry_job_max(job, matters && !ferry_warps_are_usable(ferry_job_queue(job, 0))) == 0)
    return true;
  ferry_job_notice(job, "warning: OpenMP limits the teams, so the kernels are slower. Unset "
                        "OMP_NUM_TEAMS, OMP_TEAMS_THREAD_LIMIT and OMP_THREAD_LIMIT.");
  return false;
}

kernel_kind ferry_choose_kernel(const ferry_job *job, const ferry_stencil *stencil,
                                ferry_stencil_kernel wish, ferry_error *error) {
  const ferry_device *device = ferry_job_device(job, 0);
  if (!ferry_job_open_queues(job, error))
    return PLAIN_KERNEL;
  ferry_queue *queue = ferry_job_queue(job, 0);
  int *answer = (int *)queue->totals;
  *answer = FERRY_RAN_ON_DEVICE; /* a device that runs nothing is for the checks to find */
  ferry_queue_launch(queue, stencil->code->where, (ferry_teams){1, 1}, (void *)&answer,
                     sizeof answer);
  ferry_queue_wait(queue, error);
  ferry_ran_on where = (ferry_ran_on)*answer;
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
  for (struct launcher_memory *m = launcher->memories; m < launcher->memories + 2; m++) {
    free(m->tasks);
    ferry_device_free(launcher->device, m->tasks_on_device);
    ferry_device_free(launcher->device, m->scratch);
  }
}

bool ferry_upload_task(ferry_launcher *launcher, ferry_queue *queue, const ferry_task *task,
                       ferry_call *call, ferry_error *error) {
  struct launcher_memory *m = &launcher->memories[queue->is_side];
  if (!m->tasks)
    m->tasks = ferry_allocate(KEPT_TASKS, sizeof *task, error);
  if (!m->tasks_on_device)
    m->tasks_on_device = ferry_device_alloc(queue->device, KEPT_TASKS * sizeof *task, error);
  if (!m->tasks || !m->tasks_on_device)
    return false;
  int k = 0;
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c)
  while (k < m->task_count && memcmp(&m->tasks[k], task, sizeof *task) != 0)
    k++;
  if (k == KEPT_TASKS) {
    ferry_queue_wait(queue, error);
    k = m->task_count = 0;
  }
  if (k == m->task_count) {
    m->tasks[m->task_count++] = *task;
    ferry_queue_copy(queue, FERRY_INWARD, &m->tasks_on_device[k], &m->tasks[k], sizeof *task);
  }
  call->task = &m->tasks_on_device[k];
  return true;
}

void ferry_run_kernel(ferry_launcher *launcher, ferry_queue *queue, ferry_device_kernel *kernel,
                      ferry_teams teams, const ferry_task *task, ferry_call call,
                      ferry_error *error) {
  if (teams.count > 0 && ferry_upload_task(launcher, queue, task, &call, error))
    ferry_queue_launch(queue, kernel, teams, &call, sizeof call);
}

ferry_teams ferry_teams_for_points(const ferry_queue *queue, const ferry_task *task) {
  return ferry_loop_teams(queue->device, box_points(task->region), box_points(task->region));
}

ferry_teams ferry_give_scratch(ferry_launcher *launcher, ferry_queue *queue, ferry_task *task,
                               int64_t values, int64_t blocks, ferry_error *error) {
  const ferry_device *device = queue->device;
  struct launcher_memory *m = &launcher->memories[queue->is_side];
  task->scratch_values = rounded_up(greater(values, 1), 16);
  int64_t each = task->scratch_values * value_bytes(launcher->stencil->type);
  int64_t most_bytes =
      greater(SCRATCH_BYTES, box_points(task->region)); /* an eighth of an f64 field */
  if (device->kind == FERRY_GPU)
    blocks = lesser(blocks, clamped(most_bytes / each, 1, 8 * (int64_t)device->processors));
  ferry_teams teams = ferry_device_teams(device, blocks, FERRY_TEAM_THREADS);
  int64_t bytes = ferry_blocks_of(device, teams) * each;
  if (bytes > m->scratch_bytes) {
    ferry_queue_free(queue, m->scratch);
    m->scratch = ferry_device_alloc(device, bytes, error);
    m->scratch_bytes = m->scratch ? bytes : 0;
  }
  task->scratch = m->scratch;
  return m->scratch ? teams : (ferry_teams){0};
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
