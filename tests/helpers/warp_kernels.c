/* The warp kernels of one precision, each wrapped to run on warp_model.c. */
#define WARP_MODEL

// NOLINTBEGIN(bugprone-suspicious-include)
#include "poisson/kernels/kernel_set.c"

#define sweep_warp_f64 sweep_lane_f64
#define sweep_warp_f32 sweep_lane_f32
sweep_kernel TYPED(sweep_lane);
#include "poisson/kernels/sweep_warp.c"
#undef sweep_warp_f64
#undef sweep_warp_f32

#define pass_warp_f64 pass_lane_f64
#define pass_warp_f32 pass_lane_f32
void TYPED(pass_lane)(const sweep_task *task, const transfer *coarse, rect share);
#include "poisson/kernels/pass_warp.c"
#undef pass_warp_f64
#undef pass_warp_f32
// NOLINTEND(bugprone-suspicious-include)

typedef struct {
  const sweep_task *task;
  rect region;
  const transfer *coarse;
} sweep_call;

static void sweep_one_lane(const void *arguments) {
  const sweep_call *call = arguments;
  TYPED(sweep_lane)(call->task, call->region);
}

void TYPED(sweep_warp)(const sweep_task *task, rect region) {
  warp_model_launch(sweep_one_lane, &(sweep_call){task, region});
}

static void pass_one_lane(const void *arguments) {
  const sweep_call *call = arguments;
  TYPED(pass_lane)(call->task, call->coarse, call->region);
}

void TYPED(pass_warp)(const sweep_task *task, const transfer *coarse, rect share) {
  warp_model_launch(pass_one_lane, &(sweep_call){task, share, coarse});
}
