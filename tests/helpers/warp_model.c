/* Turns ferry-poisson into poisson-model, which tests on a CPU what only a GPU would run.
 *
 * The warp kernels are compiled without OpenMP, so that a call does the work of one lane. The 32
 * lanes of a warp run as coroutines that take turns at every shuffle. Emulated devices' memory is
 * the host's, so they can read it.
 */
#include "poisson/state.h"

#include "warp_model.h"

#include <stdlib.h>
#include <ucontext.h>

enum { LANES = 32, STACK_BYTES = 1 << 17 };

static _Thread_local struct {
  void (*kernel)(const void *);
  const void *arguments;
  ucontext_t launcher, lanes[LANES];
  int teams, team, lane, finished;
  bool faulty; /* shuffles move nothing */
  int shuffles[LANES];
  double offered[2][LANES];
} warp;

bool warps_are_usable(const ferry_device *device) {
  return device->kind != FERRY_GPU;
}

int warp_model_team(void) {
  return warp.team;
}

int warp_model_lane(void) {
  return warp.lane;
}

int warp_launch_size(int64_t strips) {
  return warp.teams = (int)strips;
}

double warp_model_shuffle(double value, bool from_west) {
  int lane = warp.lane, from = lane + (from_west ? -1 : 1), turn = warp.shuffles[lane]++ % 2;
  warp.offered[turn][lane] = value;
  warp.lane = (lane + 1) % LANES;
  swapcontext(&warp.lanes[lane], &warp.lanes[warp.lane]);
  if (warp.shuffles[LANES - 1] < warp.shuffles[lane])
    abort(); /* the lanes diverged, which would hang a GPU */
  return warp.faulty || from < 0 || from >= LANES ? value : warp.offered[turn][from];
}

static void run_lane(void) {
  warp.kernel(warp.arguments);
  warp.finished++;
}

static void run_team(char *stacks) {
  for (int lane = 0; lane < LANES; lane++) {
    ucontext_t *context = &warp.lanes[lane];
    getcontext(context);
    context->uc_stack =
        (stack_t){.ss_sp = stacks + (size_t)lane * STACK_BYTES, .ss_size = STACK_BYTES};
    context->uc_link = &warp.launcher;
    makecontext(context, run_lane, 0);
    warp.shuffles[lane] = 0;
  }
  for (warp.finished = 0; warp.finished < LANES;) {
    warp.lane = warp.finished;
    swapcontext(&warp.launcher, &warp.lanes[warp.lane]);
  }
}

void warp_model_launch(void (*kernel)(const void *arguments), const void *arguments) {
  char *stacks = malloc((size_t)LANES * STACK_BYTES);
  if (!stacks)
    abort();
  warp.faulty = getenv("WARP_MODEL_FAULT") != NULL;
  warp.kernel = kernel;
  warp.arguments = arguments;
  for (warp.team = 0, warp.teams = 1; warp.team < warp.teams; warp.team++)
    run_team(stacks);
  free(stacks);
}
