#include "engine.h"

#include "job/job.h"
#include "warp_probe.h"

static const struct {
  const char *name;
  int best_depth;
} kinds[] = {[PLAIN_KERNEL] = {"plain", 1},
             [TEAM_KERNEL] = {"portable", 4},
             [WARP_KERNEL] = {"warp", MOST_FUSED},
             [HOST_KERNEL] = {"blocked", 8}};

static kernel_kind choose_kernel(const engine *e, int wish) {
  if (wish != KERNEL_AUTO)
    return wish == KERNEL_PLAIN ? PLAIN_KERNEL : TEAM_KERNEL;
  if (e->kernels->sweep_warp && ferry_job_max(e->job, !warps_are_usable(e->device)) == 0)
    return WARP_KERNEL;
  if (e->kernels->sweep_warp && e->device->kind == FERRY_GPU)
    ferry_job_notice(e->job, "warning: OpenMP limits the teams, so a slower kernel is used. Unset "
                             "OMP_NUM_TEAMS, OMP_TEAMS_THREAD_LIMIT and OMP_THREAD_LIMIT.");
  return e->device->kind == FERRY_HOST ? HOST_KERNEL : TEAM_KERNEL;
}

bool engine_create(engine *e, const ferry_job *job, const settings *s, ferry_error *error) {
  *e = (engine){job, ferry_job_device(job, 0), s->precision == F32 ? &kernels_f32 : &kernels_f64};
  e->kind = choose_kernel(e, s->kernel);
  if (e->kind != PLAIN_KERNEL && e->kind != HOST_KERNEL)
    team_sums_create(&e->sums, e->device, error);
  if (!ferry_job_agree(job, error))
    return false;
  e->direct_halos =
      s->halo != HALO_STAGED && ferry_mpi_reads_device_memory(job, s->halo == HALO_DIRECT);
  return e->direct_halos || s->halo != HALO_DIRECT ||
         ferry_fail(
             error, FERRY_CANNOT_RUN,
             "--halo direct needs a GPU-aware MPI, and this one does not say that it is. Use "
             "--halo staged, or turn its support on (Cray: MPICH_GPU_SUPPORT_ENABLED=1; "
             "Open MPI: --mca opal_cuda_support 1).");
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

void engine_sweep(const engine *e, const sweep_task *task, box region) {
  const kernel_set *k = e->kernels;
  sweep_kernel *kernel = e->kind == PLAIN_KERNEL  ? k->sweep_plain
                         : e->kind == HOST_KERNEL ? k->sweep_host
                         : task->depth == 1       ? k->sweep_single
                         : e->kind == WARP_KERNEL ? k->sweep_warp
                                                  : k->sweep_team;
  if (!box_is_empty(region))
    kernel(task, region);
}
