/* How many steps a pass fuses. All depths give the same bits, so the first passes of a run can try
 * each of them: nothing but a clock knows what a user's function costs on a device. */
#include "state.h"

#include "ferry/timer.h"

/* A short pass would time the wait, so its later trials are several passes, and the last ones of
 * those are replayed as the run's will be. */
enum { TRIALS = 3, SHORT_TRIALS = 6, IN_SHORT_TRIAL = 12 };

static bool is_short(const ferry_stepper *s, int depth) {
  return s->depths[depth].trials > 0 && s->depths[depth].seconds * (double)greater(depth, 1) < 1e-4;
}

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
  return !s->options.fused && rivals > 0 &&
         s->depths[depth].trials < (is_short(s, depth) ? SHORT_TRIALS : TRIALS);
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

/* Collective. Per step, and without the check. */
static double time_passes(ferry_stepper *s, int depth, int64_t count, ferry_error *error) {
  s->fresh = 0; /* so that all rivals pay for an exchange */
  ferry_job_wait(s->job, error);
  double start = ferry_now() - s->facts.check_seconds;
  ferry_take_passes(s, depth, count, error);
  ferry_job_wait(s->job, error);
  return ferry_job_max(s->job, ferry_now() - s->facts.check_seconds - start) /
         (double)(count * greater(depth, 1));
}

/* After 60 passes, every field is back in its own memory. */
void ferry_take_best_passes(ferry_stepper *s, int64_t steps, ferry_error *error) {
  enum { AT_ONCE = 60 };
  int depth = choose_depth(s, steps), most_used = 0;
  depth_record *d = &s->depths[depth];
  int64_t each = greater(depth, 1), count = lesser(steps / each, AT_ONCE);
  bool is_trial = is_on_trial(s, depth);
  if (is_trial)
    count = lesser(count, is_short(s, depth) ? IN_SHORT_TRIAL : 1);
  /* After a check, threads are asleep and the device is cold. */
  if (is_trial && !is_sampled(s->passes - 1)) {
    double seconds = time_passes(s, depth, count, error);
    d->seconds = d->trials++ ? fmin(d->seconds, seconds) : seconds;
  } else {
    count = is_trial ? 1 : count;
    ferry_take_passes(s, depth, count, error);
  }

  d->steps += count * each;
  for (int k = 1; k <= FERRY_MOST_FUSED; k++)
    most_used = s->depths[k].steps > s->depths[most_used].steps ? k : most_used;
  s->facts.fused = (int)greater(most_used, 1);
}
