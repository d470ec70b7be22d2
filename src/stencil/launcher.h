/* Runs a stencil's kernels on one device, for the stepper and for the solver. */
#ifndef FERRY_STENCIL_LAUNCHER_H
#define FERRY_STENCIL_LAUNCHER_H

#include "ferry/stencil.h"
#include "ferry/stencil/task.inc"
#include "grid/grid.h"

typedef enum { PLAIN_KERNEL, TEAM_KERNEL, WARP_KERNEL, HOST_KERNEL } kernel_kind;

/* Collective. The same on all ranks. */
kernel_kind ferry_choose_kernel(const ferry_job *job, const ferry_stencil *stencil,
                                ferry_stencil_kernel wish, ferry_error *error);

/* Collective. Warns if OpenMP limits the teams of a rank to which that `matters`. */
bool ferry_teams_are_whole(const ferry_job *job, bool matters);

const char *ferry_kernel_name(kernel_kind kind);

/* warp_probe.c: the warp kernels need exactly the teams that they ask for, which OpenMP does not
 * promise. */
bool ferry_warps_are_usable(ferry_queue *queue);

/* For one thread at a time. Start from the first three, with the rest zero. */
typedef struct {
  const ferry_stencil *stencil;
  const ferry_device *device;
  kernel_kind kind;

  /* Of the main queue, and of the side queue, which may work at the same time. */
  struct launcher_memory {
    ferry_task *tasks, *tasks_on_device; /* those that were launched lately */
    int task_count;
    void *scratch;
    int64_t scratch_bytes;
  } memories[2];
} ferry_launcher;

void ferry_launcher_release(ferry_launcher *launcher);

/* Sets the call's task to a copy on the device. */
bool ferry_upload_task(ferry_launcher *launcher, ferry_queue *queue, const ferry_task *task,
                       ferry_call *call, ferry_error *error);

/* This, and all below that take a call, take it without its task. */
void ferry_run_kernel(ferry_launcher *launcher, ferry_queue *queue, ferry_device_kernel *kernel,
                      ferry_teams teams, const ferry_task *task, ferry_call call,
                      ferry_error *error);

/* For a kernel that takes a point of the task's region at a time. */
ferry_teams ferry_teams_for_points(const ferry_queue *queue, const ferry_task *task);

/* Gives the task `values` of scratch memory for each of up to `blocks`, and returns their teams. */
ferry_teams ferry_give_scratch(ferry_launcher *launcher, ferry_queue *queue, ferry_task *task,
                               int64_t values, int64_t blocks, ferry_error *error);

/* The fields that update() sets and their histories, which are the first ones. */
int ferry_moving_fields(const ferry_stencil *stencil);

/* What a team needs to take a box of results through so many levels. */
int64_t ferry_scratch_values(const ferry_stencil *stencil, ferry_box results, int levels);

/* boxes.c. The first sets the task's tile, scratch and strips, and takes the boxes in place of its
 * region, in one launch if the kernel can. The second is NULL if there is none for so many steps.
 */
void ferry_run_boxes(ferry_launcher *launcher, ferry_queue *queue, ferry_task *task,
                     const box_set *boxes, ferry_call call, ferry_error *error);
ferry_device_kernel *ferry_warp_kernel(const ferry_stencil *stencil, int steps);

/* plain.c: one level. The second takes the task's region, which must be far from mirrors. */
void ferry_run_plain(ferry_launcher *launcher, ferry_queue *queue, ferry_task *task,
                     const box_set *boxes, ferry_call call, ferry_error *error);
void ferry_run_points(ferry_launcher *launcher, ferry_queue *queue, const ferry_task *task,
                      ferry_call call, ferry_error *error);

/* For a box that is not empty, and threads that take so many points each. */
ferry_point_tiles ferry_tiles_of(const ferry_task *task, ferry_box box, int axes, int width);

#endif
