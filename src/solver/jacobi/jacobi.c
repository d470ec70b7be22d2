/* Jacobi's method, with several sweeps in each pass over memory. */
#include "jacobi.h"

enum { PATIENCE = 3 /* checks without a gain */ };

extern const ferry_stencil jacobi_sweep_f64, jacobi_sweep_f32;

static void sweep_boxes(void *context, int part, ferry_queue *queue, const box_set *boxes,
                        ferry_error *error) {
  jacobi *j = context;
  ferry_task task = sweeps_of(&j->fine, j->last_depth);
  task.backwards = j->iteration.passes % 2;
  ferry_run_boxes(&j->launcher, queue, &task, boxes, (ferry_call){0}, error);
  (void)part;
}

static void take_pass(ferry_poisson *s, int depth, ferry_error *error) {
  jacobi *j = s->state;
  const ferry_field *u = &(ferry_field){.type = s->options.type, .values = &j->fine.x};
  bool is_deep = j->fine.grid->options.halo > s->facts.fuse;
  j->iteration.fresh = is_deep ? j->iteration.fresh : 0;
  j->last_depth = depth;
  halo_overlap how = {.load = {&u, &u, 1},
                      .reach = depth,
                      .work = sweep_boxes,
                      .context = j,
                      .fresh = is_deep ? &j->iteration.fresh : NULL,
                      .seconds = &s->facts.halo_seconds};
  ferry_overlap_halos(j->fine.grid, j->fine.halos, &how, error);
  swap_x(&j->fine);
  j->iteration.passes++;
}

/* The warp kernel is at the next check within a second. Any other returns after each pass, so that
 * its caller can stop. */
static int64_t iterate(ferry_poisson *s, int64_t most, double *residual, ferry_error *error) {
  const jacobi *j = s->state;
  int64_t count = j->launcher.kind == WARP_KERNEL ? most : lesser(most, s->facts.fuse);
  for (int64_t done = 0; done < count; done += s->facts.fuse)
    take_pass(s, (int)lesser(count - done, s->facts.fuse), error);
  *residual = NAN;
  return count;
}

/* Once it has stalled, the error is what its roundings can keep up. */
static double error_bound(const ferry_poisson *s, const assessment *a) {
  const stationary *it = s->state;
  return s->result.stalls < PATIENCE
             ? INFINITY
             : 4 * last_digit(s, a) / it->least_eigenvalue + a->residual / 4;
}

static bool has_checkerboard(const grid_axis *a) {
  return axis_is_floating(a) && (a->low == FERRY_MIRRORED || a->points % 2 == 0);
}

static ferry_poisson_ending stall(const ferry_poisson *s, const assessment *a) {
  const grid_axis *axes = s->fine.grid->decomposition.axes;
  bool never_damps = has_checkerboard(&axes[0]) && has_checkerboard(&axes[1]);
  return s->result.stalls < PATIENCE                    ? FERRY_POISSON_GOING_ON
         : never_damps && !(a->residual <= a->rounding) ? FERRY_POISSON_OSCILLATING
                                                        : FERRY_POISSON_AT_FLOOR;
}

static const stationary_rules rules = {.steps = "sweeps",
                                       .per_check = 200,
                                       .gain = 1,
                                       .keeps_bits = true,
                                       .iterate = iterate,
                                       .error_bound = error_bound,
                                       .stall = stall,
                                       .verify = verify_last_pass};

/* Halos are as deep as a pass has sweeps, which the thinnest subdomain limits. */
static halo_kind create(ferry_poisson *s, ferry_error *error) {
  static const int fastest[] = {
      [PLAIN_KERNEL] = 1, [TEAM_KERNEL] = 4, [WARP_KERNEL] = MOST_FUSED, [HOST_KERNEL] = 8};
  jacobi *j = s->state;
  j->iteration = (stationary){&rules, &j->fine};
  j->launcher = sweep_launcher(
      s, s->options.type == FERRY_F32 ? &jacobi_sweep_f32 : &jacobi_sweep_f64, error);
  int64_t depth = lesser(s->options.fuse ? s->options.fuse : fastest[j->launcher.kind], MOST_FUSED);
  for (const grid_axis *a = s->domain->decomposition.axes; a < s->domain->decomposition.axes + 2;
       a++)
    for (int k = 0; k < a->ranks; k++)
      depth = lesser(depth, ferry_axis_cut(a, k + 1) - ferry_axis_cut(a, k));
  s->facts.fuse = (int)depth;
  s->facts.levels = 1;
  return (halo_kind){FERRY_MIRRORED, s->facts.fuse, .deepens = true};
}

static void lay_out(ferry_poisson *s, layout *m) {
  stationary_lay_out(s, m);
  ((jacobi *)s->state)->patches = take_bytes(m, sizeof(patch_values[3]));
}

static void release(ferry_poisson *s) {
  ferry_launcher_release(&((jacobi *)s->state)->launcher);
}

const solver_method jacobi_method = {.kind = FERRY_METHOD_JACOBI,
                                     .most_iterations = 1000000,
                                     .state_bytes = sizeof(jacobi),
                                     .obstacle = beyond_plane,
                                     .create = create,
                                     .lay_out = lay_out,
                                     .begin = stationary_begin,
                                     .resume = stationary_resume,
                                     .step = stationary_step,
                                     .end = stationary_end,
                                     .release = release};
