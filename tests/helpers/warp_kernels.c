/* The warp kernels of one precision, each wrapped to run on warp_model.c. */
#define WARP_MODEL

// NOLINTBEGIN(bugprone-suspicious-include)
#include "../../apps/poisson/kernels/kernel_set.c"

#define sweep_warp_f64 sweep_lane_f64
#define sweep_warp_f32 sweep_lane_f32
sweep_kernel TYPED(sweep_lane);
#include "../../apps/poisson/kernels/sweep_warp.c"
#undef sweep_warp_f64
#undef sweep_warp_f32
// NOLINTEND(bugprone-suspicious-include)

typedef struct {
  const sweep_task *task;
  box region;
} sweep_call;

static void sweep_one_lane(const void *arguments) {
  const sweep_call *call = arguments;
  TYPED(sweep_lane)(call->task, call->region);
}

void TYPED(sweep_warp)(const sweep_task *task, box region) {
  warp_model_launch(sweep_one_lane, &(sweep_call){task, region});
}
