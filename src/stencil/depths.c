/* How many steps a pass fuses, and whether the plain kernel makes it. All ways give the same bits,
 * so the first passes of a run can try each of them: nothing but a clock knows what a user's
 * function costs on a device. */
#include "state.h"

#include "ferry/timer.h"

/* A short pass would time the wait, so its later trials are several passes. From the third trial
 * on, those are replayed as the run's will be. */
enum { TRIALS = 3, SHORT_TRIALS = 5, IN_SHORT_TRIAL = 24 };

/* In seconds. Beside these, a cold device or a first launch does not matter. */
static const double long_pass = 5e-3;

static bool is_short(const ferry_stepper *s, int way) {
  return s->depths[way].trials > 0 && s->depths[way].seconds * steps_of_way(way) < 1e-4;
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

/* A pass must not reach round a periodic axis, or from one mirror to the next. An adaptive step
 * needs all of the step before it. */
static int deepest_for_grid(const ferry_stepper *s) {
  const ferry_grid_options *grid = &s->options.grid;
  int64_t deepest =
      s->options.fused ? lesser(s->options.fused, FERRY_MOST_FUSED) : FERRY_MOST_FUSED;
  deepest = !s->stencil->code->tiles ? 0 : s->stencil->time == FERRY_ADAPTIVE_STEP ? 1 : deepest;
  for (int64_t a = 0; a < s->stencil->axes; a++)
    if (grid->sides[2 * a] != FERRY_FIXED || grid->sides[2 * a + 1] != FERRY_FIXED)
      deepest = lesser(deepest, (grid->size[a] - 1) / s->stencil->radius / s->stencil->stages);
  return (int)deepest;
}

/* Tiles would cost a second copy of the fields that can do without. */
static bool saves_memory_unfused(const ferry_stepper *s) {
  return !s->stencil->code->single && ferry_moved_by_stages(s) != ferry_first_fields(s->moving);
}

int ferry_offer_depths(ferry_stepper *s) {
  const ferry_stencil *stencil = s->stencil;
  bool by_warps = s->kind == WARP_KERNEL && stencil->axes > 1;
  bool by_tiles = !by_warps && s->kind != PLAIN_KERNEL;
  int deepest = by_warps && !warps_suit(s) ? 0 : deepest_for_grid(s), levels = 1;
  int best = saves_memory_unfused(s) ? 0 : (int)lesser(best_tile_depth(s), deepest);
  s->depths[BY_STAGES].offered = true;
  s->depths[BY_PLAIN_STAGES].offered =
      s->options.kernel == FERRY_KERNEL_BEST && !s->options.fused && ferry_has_quick_level(s);
  for (int depth = stencil->stages > 1 ? 1 : 2; depth <= deepest; depth++) {
    s->depths[depth].offered =
        by_warps ? ferry_warp_kernel(stencil, depth) != NULL
                 : by_tiles && (s->options.fused || depth == best || depth == best / 2);
    levels = s->depths[depth].offered ? depth * stencil->stages : levels;
  }
  return levels;
}

/* Much arithmetic can make the other ways far slower than the plain kernel. Their trials then pause
 * while they have cost more than a hundredth of the run. */
static bool trials_pause(const ferry_stepper *s) {
  const depth_record *plain = &s->depths[BY_PLAIN_STAGES];
  double lost = 0, whole = 0;
  for (const depth_record *d = s->depths; plain->trials && d < s->depths + WAYS; d++) {
    whole += (double)d->steps * plain->seconds;
    lost += d->seconds > 2 * plain->seconds ? (double)d->steps * (d->seconds - plain->seconds) : 0;
  }
  return lost > long_pass + whole / 100;
}

/* The plain kernel drops out early if it takes three times as long as another way. */
static bool is_on_trial(const ferry_stepper *s, int way) {
  const depth_record *own = &s->depths[way];
  bool is_known = own->trials > (is_short(s, way) ? 2 : 1);
  int rivals = 0;
  for (const depth_record *d = s->depths; d < s->depths + WAYS; d++) {
    if (way == BY_PLAIN_STAGES && is_known && d->trials && 3 * d->seconds < own->seconds)
      return false;
    rivals += d != own && d->offered;
  }
  return !s->options.fused && rivals > 0 && !trials_pause(s) &&
         own->trials < (is_short(s, way) ? SHORT_TRIALS : TRIALS);
}

/* The deepest come first. Where trials cost much, the plain kernel is the second to be timed, since
 * the rest are judged by it. */
static int choose_way(const ferry_stepper *s, int64_t steps) {
  const depth_record *plain = &s->depths[BY_PLAIN_STAGES];
  int best = BY_STAGES;
  for (int k = (int)lesser(steps, FERRY_MOST_FUSED); k >= -1; k--) {
    int way = k < 0 ? BY_PLAIN_STAGES : k;
    const depth_record *d = &s->depths[way];
    if (d->trials && !is_short(s, way) && plain->offered && !plain->trials)
      return BY_PLAIN_STAGES;
    if (d->offered && (s->options.fused || is_on_trial(s, way)))
      return way;
    if (d->trials && (!s->depths[best].trials || d->seconds < s->depths[best].seconds))
      best = way;
  }
  return best;
}

/* In a run, the host prepares a replay while the device works on the last one. That takes as long
 * as the difference between two ways, so the device itself times the second of two replays. */
static double time_replay(ferry_stepper *s, int way, int64_t count, ferry_error *error) {
  ferry_queue *queue = s->parts[0].queue;
  ferry_take_passes(s, way, count - count / 2, error);
  double seconds = s->facts.check_seconds;
  ferry_queue_start_lap(queue);
  ferry_take_passes(s, way, count / 2, error);
  ferry_queue_end_lap(queue, &seconds, 1);
  ferry_queue_wait(queue, error);
  int64_t steps = count / 2 * steps_of_way(way);
  return (seconds - s->facts.check_seconds) / (double)steps;
}

/* Collective. Per step, and without the check. */
static double time_passes(ferry_stepper *s, int way, int64_t count, ferry_error *error) {
  if (count > 1 && ferry_job_ranks(s->job) == 1 && !ferry_exchange_travels(s->halos))
    return time_replay(s, way, count, error);
  s->fresh = 0; /* so that all rivals pay for an exchange */
  ferry_job_wait(s->job, error);
  double start = ferry_now() - s->facts.check_seconds;
  ferry_take_passes(s, way, count, error);
  ferry_job_wait(s->job, error);
  return ferry_job_max(s->job, ferry_now() - s->facts.check_seconds - start) /
         (double)(count * steps_of_way(way));
}

void ferry_name_most_used_way(ferry_stepper *s) {
  int way = s->passes ? BY_STAGES : choose_way(s, FERRY_MOST_FUSED);
  for (int k = 1; k < WAYS; k++)
    way = s->depths[k].steps > s->depths[way].steps ? k : way;
  kernel_kind kind = s->kind == WARP_KERNEL && s->stencil->axes == 1 ? TEAM_KERNEL : s->kind;
  s->facts.fused = steps_of_way(way);
  s->facts.kernel = ferry_kernel_name(
      way == BY_PLAIN_STAGES || (way == BY_STAGES && !ferry_has_quick_level(s)) ? PLAIN_KERNEL
                                                                                : kind);
}

/* For steps that are more than one pass of the best way, and fewer than two: ten may be quicker as
 * 6 + 4 than as 8 + 1 + 1. Returns the way to begin with. */
static int split_last_steps(const ferry_stepper *s, int64_t steps, int best) {
  double least[2 * FERRY_MOST_FUSED] = {0};
  for (int n = 1; n <= steps; n++) {
    least[n] = INFINITY;
    for (int way = 0; way < WAYS; way++) {
      int each = steps_of_way(way);
      if (!s->depths[way].trials || each > n)
        continue;
      double seconds = least[n - each] + each * s->depths[way].seconds;
      best = n == steps && seconds < least[n] ? way : best;
      least[n] = fmin(least[n], seconds);
    }
  }
  return best;
}

/* After 60 passes, every field is back in its own memory. */
void ferry_take_best_passes(ferry_stepper *s, int64_t steps, ferry_error *error) {
  enum { AT_ONCE = 60 };
  int way = choose_way(s, steps);
  bool is_trial = is_on_trial(s, way);
  int64_t count = steps / steps_of_way(way);
  bool leaves_rest = !is_trial && s->depths[way].trials && steps % steps_of_way(way);
  if (leaves_rest && count == 1)
    way = split_last_steps(s, steps, way);
  else if (leaves_rest)
    count--; /* the last whole pass is split with the rest */
  depth_record *d = &s->depths[way];
  int64_t each = steps_of_way(way);
  count = clamped(count, 1, AT_ONCE);
  bool is_cold = is_sampled(s->passes - 1); /* after a check, threads are asleep too */
  if (is_trial)
    count = lesser(count, is_short(s, way) && !is_cold ? IN_SHORT_TRIAL : 1);
  if (is_trial && s->passes) {
    double seconds = time_passes(s, way, count, error);
    if (!is_cold || seconds * (double)each > long_pass)
      d->seconds = d->trials++ ? fmin(d->seconds, seconds) : seconds;
  } else {
    ferry_take_passes(s, way, count, error);
  }
  d->steps += count * each;
  ferry_name_most_used_way(s);
}
