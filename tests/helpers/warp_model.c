/* Tests on a CPU what only a GPU would run.
 *
 * The warp kernels are compiled without OpenMP, so that a call does the work of one lane. A team's
 * lanes run as coroutines: those of a warp take turns at every shuffle, and a warp runs on alone
 * until it meets a barrier. Emulated devices' memory is the host's, so they can read it.
 */
#undef _FORTIFY_SOURCE /* its siglongjmp refuses another stack */
#include "warp_model.h"

#include "stencil/launcher.h"

#include <setjmp.h>
#include <stdlib.h>
#include <ucontext.h>

/* Stacks a power of two apart would compete for the same lines of the cache. */
enum { LANES = 32, MOST_THREADS = FERRY_TEAM_THREADS, STACK_BYTES = (1 << 18) + 4160 };

typedef struct {
  ferry_device_kernel *kernel;
  const uint64_t *words;
  int team, threads, thread, finished;
  bool faulty; /* shuffles move nothing */
  sigjmp_buf launcher, places[MOST_THREADS];
  bool started[MOST_THREADS];
  int shuffles[MOST_THREADS];
  double offered[2][MOST_THREADS];
  char stacks[][STACK_BYTES];
} team_model;

static _Thread_local team_model *model;

bool ferry_warps_are_usable(ferry_queue *queue) {
  return queue->device->kind != FERRY_GPU;
}

int ferry_lane_team(void) {
  return model->team;
}

int ferry_lane_thread(void) {
  return model->thread;
}

static void run_lane(void) {
  model->kernel(0, (ferry_teams){0}, model->words);
  model->finished++;
  siglongjmp(model->launcher, 1);
}

/* A context only starts a lane, since each switch of contexts is a system call. */
static void resume(int thread) {
  model->thread = thread;
  if (model->started[thread])
    siglongjmp(model->places[thread], 1);
  model->started[thread] = true;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = model->stacks[thread], .ss_size = STACK_BYTES};
  context.uc_link = NULL;
  makecontext(&context, run_lane, 0);
  setcontext(&context);
}

static void yield_to(int thread) {
  if (!sigsetjmp(model->places[model->thread], 0))
    resume(thread);
}

double warp_model_shuffle(double value, int distance) {
  int thread = model->thread, lane = thread % LANES, warp = thread - lane;
  int turn = model->shuffles[thread]++ % 2, from = lane + distance;
  model->offered[turn][thread] = value;
  yield_to(warp + (lane + 1) % LANES);
  if (model->shuffles[warp + LANES - 1] < model->shuffles[thread])
    abort(); /* the lanes diverged, which would hang a GPU */
  return model->faulty || from < 0 || from >= LANES ? value : model->offered[turn][warp + from];
}

void ferry_team_barrier(void) {
  yield_to((model->thread + 1) % model->threads);
}

static void run_team(void) {
  for (int thread = 0; thread < model->threads; thread++) {
    model->started[thread] = false;
    model->shuffles[thread] = 0;
  }
  for (model->finished = 0; model->finished < model->threads;)
    if (!sigsetjmp(model->launcher, 0))
      resume(model->finished);
}

bool warp_model_is_lane(ferry_device_kernel *kernel, ferry_teams teams, const uint64_t *words) {
  int threads = teams.size;
  if (model)
    return true;
  model = threads <= MOST_THREADS ? malloc(sizeof *model + (size_t)threads * STACK_BYTES) : NULL;
  if (!model)
    abort();
  model->kernel = kernel;
  model->words = words;
  model->threads = threads;
  model->faulty = getenv("WARP_MODEL_FAULT") != NULL;
  for (model->team = 0; model->team < teams.count; model->team++)
    run_team();
  free(model);
  model = NULL;
  return false;
}
