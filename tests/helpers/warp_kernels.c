/* The solver's warp kernels of one precision, on warp_model.c. */
#include "warp_model.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#define WARP_MODEL
#include "poisson/plane/kernels/jacobi.c"
#include "poisson/plane/kernels/kernel_set.c"

#define pass_warp_f64 pass_lane_f64
#define pass_warp_f32 pass_lane_f32
void TYPED(pass_lane)(const sweep_task *task, const transfer *coarse, rect share);
#include "poisson/plane/kernels/pass_warp.c"
#undef pass_warp_f64
#undef pass_warp_f32
// NOLINTEND(bugprone-suspicious-include)

typedef struct {
  ferry_launch launch;
  const sweep_task *task;
  const transfer *coarse;
  rect share;
} pass_call;

static void pass_on_lanes(const ferry_launch *launch) {
  const pass_call *call = (const pass_call *)launch;
  pass_strips strips = pass_strips_of(call->task->device, call->coarse, call->share);
  if (warp_model_is_lane((void (*)(void))pass_on_lanes, launch, strips.count, WARP))
    TYPED(pass_lane)(call->task, call->coarse, call->share);
}

void TYPED(pass_warp)(const sweep_task *task, const transfer *coarse, rect share) {
  pass_on_lanes(&(pass_call){.task = task, .coarse = coarse, .share = share}.launch);
}
