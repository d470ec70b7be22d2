#include "state.h"

static const struct {
  const char *name;
  int best_depth;
} kinds[] = {[PLAIN_KERNEL] = {"plain", 1},
             [TEAM_KERNEL] = {"portable", 4},
             [WARP_KERNEL] = {"warp", MOST_FUSED},
             [HOST_KERNEL] = {"blocked", 8}};

static kernel_kind choose_kernel(const engine *e, poisson_kernel wish) {
  if (wish != POISSON_BEST_KERNEL)
    return wish == POISSON_PLAIN_KERNEL ? PLAIN_KERNEL : TEAM_KERNEL;
  if (e->kernels->sweep_warp && ferry_job_max(e->job, !warps_are_usable(e->device)) == 0)
    return WARP_KERNEL;
  if (e->kernels->sweep_warp && e->device->kind == FERRY_GPU)
    ferry_job_notice(e->job, "warning: OpenMP limits the teams, so a slower kernel is used. Unset "
                             "OMP_NUM_TEAMS, OMP_TEAMS_THREAD_LIMIT and OMP_THREAD_LIMIT.");
  return e->device->kind == FERRY_HOST ? HOST_KERNEL : TEAM_KERNEL;
}

bool engine_create(engine *e, const ferry_job *job, const poisson_options *options,
                   ferry_error *error) {
  *e = (engine){.job = job,
                .device = ferry_job_device(job, 0),
                .kernels = options->type == FERRY_F32 ? &kernels_f32 : &kernels_f64};
  e->kind = choose_kernel(e, options->kernel);
  if (e->kind != PLAIN_KERNEL && e->kind != HOST_KERNEL)
    team_sums_create(&e->sums, e->device, error);
  return ferry_job_agree(job, error);
}

void engine_destroy(engine *e) {
  team_sums_destroy(&e->sums, e->device);
}

const char *engine_kernel_name(const engine *e) {
  return kinds[e->kind].name;
}

int engine_best_depth(const engine *e) {
  return kinds[e->kind].best_depth;
}

void engine_sweep(const engine *e, const sweep_task *task, rect region) {
  const kernel_set *k = e->kernels;
  sweep_kernel *kernel = e->kind == PLAIN_KERNEL  ? k->sweep_plain
                         : e->kind == HOST_KERNEL ? k->sweep_host
                         : task->depth == 1       ? k->sweep_single
                         : e->kind == WARP_KERNEL ? k->sweep_warp
                                                  : k->sweep_team;
  if (!rect_is_empty(region))
    kernel(task, region);
}
