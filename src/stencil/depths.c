/* How many steps a pass fuses. All depths give the same bits, so the first passes of a run can try
 * each of them: nothing but a clock knows what a user's function costs on a device. */
#include "state.h"

enum { TRIALS = 3 };

/* In three dimensions, the warp kernel has the next warps' rows of the middle plane alone. */
static bool warps_suit(const ferry_stepper *s) {
  ferry_task task = ferry_lone_point_task(s);
  return s->stencil->axes == 2 || !s->stencil->code->may_read_diagonals(&task, s->facts.step);
}

/* The reach of a pass at which tiles lose about as much on their margins as they gain. */
static int best_tile_depth(const ferry_stepper *s) {
  static const int on_gpu[] = {12, 4, 0}, on_cpu[] = {12, 8, 3};
  bool gpu = ferry_job_max(s->job, ferry_job_device(s->job, 0)->kind == FERRY_GPU) > 0;
  return (gpu ? on_gpu : on_cpu)[s->stencil->axes - 1] / (s->stencil->radius * s->stencil->stages);
}

/* A pass must not reach round a periodic axis, or from one mirror to the next. */
static int deepest_for_grid(const ferry_stepper *s) {
  const ferry_grid_options *grid = &s->options.grid;
  int64_t deepest =
      s->options.fused ? lesser(s->options.fused, FERRY_MOST_FUSED) : FERRY_MOST_FUSED;
  for (int64_t a = 0; a < s->stencil->axes; a++)
    if (grid->sides[2 * a] != FERRY_FIXED || grid->sides[2 * a + 1] != FERRY_FIXED)
      deepest = lesser(deepest, (grid->size[a] - 1) / s->stencil->radius / s->stencil->stages);
  return (int)deepest;
}

int ferry_offer_depths(ferry_stepper *s) {
  const ferry_stencil *stencil = s->stencil;
  bool by_warps = s->kind == WARP_KERNEL && stencil->axes > 1;
  bool by_tiles = !by_warps && s->kind != PLAIN_KERNEL;
  int deepest = by_warps && !warps_suit(s) ? 0 : deepest_for_grid(s), levels = stencil->stages;
  int best = (int)lesser(best_tile_depth(s), deepest);
  s->depths[0].offered = true;
  for (int depth = stencil->stages > 1 ? 1 : 2; depth <= deepest; depth++) {
    s->depths[depth].offered =
        by_warps ? ferry_warp_kernel(stencil, depth) != NULL
                 : by_tiles && (s->options.fused || depth == best || depth == best / 2);
    levels = s->depths[depth].offered ? depth * stencil->stages : levels;
  }
  return levels;
}

static bool is_on_trial(const ferry_stepper *s, int depth) {
  int rivals = 0;
  for (int k = 0; k <= FERRY_MOST_FUSED; k++)
    rivals += k != depth && s->depths[k].offered;
  return !s->options.fused && rivals > 0 && s->depths[depth].trials < TRIALS;
}

static int choose_depth(const ferry_stepper *s, int64_t steps) {
  int best = 0;
  for (int depth = (int)lesser(steps, FERRY_MOST_FUSED); depth >= 0; depth--) {
    const depth_record *d = &s->depths[depth];
    if (d->offered && (s->options.fused || is_on_trial(s, depth)))
      return depth;
    if (d->offered && d->seconds < s->depths[best].seconds)
      best = depth;
  }
  return best;
}

void ferry_take_best_pass(ferry_stepper *s, int64_t steps, ferry_error *error) {
  int depth = choose_depth(s, steps), most_used = 0;
  depth_record *d = &s->depths[depth];
  /* After a check, threads are asleep and the device is cold. */
  bool is_trial = is_on_trial(s, depth) && !is_sampled(s->passes - 1);
  if (is_trial)
    s->fresh = 0; /* so that all rivals pay for an exchange */
  double seconds = ferry_take_pass(s, depth, error) / (double)greater(depth, 1);
  if (is_trial) {
    seconds = ferry_job_max(s->job, seconds);
    d->seconds = d->trials++ ? fmin(d->seconds, seconds) : seconds;
  }

  d->steps += greater(depth, 1);
  for (int k = 1; k <= FERRY_MOST_FUSED; k++)
    most_used = s->depths[k].steps > s->depths[most_used].steps ? k : most_used;
  s->facts.fused = (int)greater(most_used, 1);
}
