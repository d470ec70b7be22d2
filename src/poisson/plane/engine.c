#include "state.h"

bool engine_create(engine *e, const ferry_job *job, const ferry_poisson_options *options,
                   ferry_error *error) {
  *e = (engine){.job = job,
                .device = ferry_job_device(job, 0),
                .kernels = options->type == FERRY_F32 ? &kernels_f32 : &kernels_f64};
  const ferry_stencil *sweep = options->jacobi ? e->kernels->jacobi : e->kernels->smoother;
  e->kind = ferry_choose_kernel(job, e->kernels->jacobi, options->kernel, error);
  e->inner = e->rim = (ferry_launcher){sweep, e->device, e->kind};
  if (options->jacobi)
    e->patch = ferry_pinned_alloc(e->device, sizeof(double[PATCH_SIDE][PATCH_SIDE]), error);
  if (e->kind != PLAIN_KERNEL && e->kind != HOST_KERNEL)
    team_sums_create(&e->sums, e->device, error);
  return ferry_job_agree(job, error);
}

void engine_destroy(engine *e) {
  ferry_pinned_free(e->device, e->patch);
  team_sums_destroy(&e->sums, e->device);
  ferry_launcher_release(&e->inner);
  ferry_launcher_release(&e->rim);
}

int engine_best_depth(const engine *e) {
  static const int depths[] = {
      [PLAIN_KERNEL] = 1, [TEAM_KERNEL] = 4, [WARP_KERNEL] = MOST_FUSED, [HOST_KERNEL] = 8};
  return depths[e->kind];
}

static ferry_box box_of(rect r) {
  return (ferry_box){{r.x0, r.y0, 0}, {r.x1, r.y1, 1}};
}

/* The sweeps use no positions, and are symmetric, Jacobi's to the bit: a deep halo serves any kind
 * of side. So the kernels are shown the middle of an endless grid. */
ferry_task sweep_as_task(const sweep_task *sweep, rect region) {
  const int64_t far = INT64_MAX / 8;
  smoother_weights weights = weights_of(sweep->smoothing);
  return (ferry_task){.from = {(void *)sweep->from, (void *)sweep->source},
                      .to = {sweep->to, (void *)sweep->source},
                      .region = box_of(region),
                      .stage = sweep->stage,
                      .levels = sweep->depth,
                      .backwards = sweep->backwards,
                      .movable = box_of(sweep->unknowns),
                      .stride = {1, sweep->pitch},
                      .first = {far, far},
                      .size = {2 * far, 2 * far, 1},
                      .parameters = {weights.x, weights.y, weights.source}};
}

void engine_sweep(ferry_launcher *launcher, const sweep_task *sweep, rect region,
                  ferry_error *error) {
  ferry_task task = sweep_as_task(sweep, region);
  if (!rect_is_empty(region))
    ferry_run_levels(launcher, &task, 0, error);
}
