/* The solver's warp kernels of one precision, on warp_model.c. */
#include "warp_model.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#define WARP_MODEL
#include "poisson/plane/kernels/jacobi.c"
#include "poisson/plane/kernels/kernel_set.c"
#include "poisson/plane/kernels/pass_warp.c"
// NOLINTEND(bugprone-suspicious-include)

typedef struct {
  ferry_launch launch;
  const sweep_task *task;
  const transfer *coarse;
  rect share;
  pass_strips strips;
} pass_call;

static void pass_on_lanes(const ferry_launch *launch) {
  const pass_call *call = (const pass_call *)launch;
  if (warp_model_is_lane((void (*)(void))pass_on_lanes, launch, call->strips.count, WARP))
    TYPED(launch_pass)(call->task, call->coarse, call->share, call->strips,
                       room_for_parts(call->task, call->strips));
}

double TYPED(pass_warp)(const sweep_task *task, const transfer *coarse, rect share) {
  pass_strips strips = pass_strips_of(task->device, coarse, share);
  pass_on_lanes(
      &(pass_call){.task = task, .coarse = coarse, .share = share, .strips = strips}.launch);
  return sum_of_parts(room_for_parts(task, strips), strips.count);
}
