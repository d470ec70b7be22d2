/* The plane's levels work in passes: [add the coarse correction], smooth, [restrict the residual].
 * On the finest level, one pass ends a cycle and starts the next, so a cycle visits that memory
 * once. That pass's total is the squared residual, where one kernel makes all of it.
 *
 * With six weighted sweeps in a pass, a cycle gains a factor of 25 to 45, so conjugate gradients
 * are not needed. Nor is a full-multigrid start, which saves no cycle at 5000^2. Coarse levels
 * keep the working precision: f32 could save only a sixth of a cycle's traffic, and its noise
 * grows with n^2. */
#include "plane.h"

typedef struct {
  hierarchy *hierarchy;
  level *level;
  pass_task task;
  bool sums;
  int strips; /* that have left their totals */
} pass;

/* In separate kernels. Each works as far into the halo as the later ones will read. */
static void pass_in_steps(pass *p, ferry_box box) {
  ferry_poisson *s = p->hierarchy->solver;
  ferry_launcher *launcher = &p->hierarchy->launcher;
  const kernel_set *kernels = kernels_for(s->options.type);
  level_fields *f = &p->level->own;
  pass_task *t = &p->task;
  int reach = t->restricted ? PASS_REACH : SMOOTHING;
  if (!t->u)
    zero_field(s, f->grid, f->x);
  walk steps = over_level(s, f->grid, 1, 4, 1);
  steps.box = box_intersection(box_grown(box, 2, reach), unknowns_of(f->grid));
  t->out = f->x;
  if (t->correction)
    kernels->prolong(steps, t, NULL);

  int depth = launcher->kind == PLAIN_KERNEL ? 1 : SMOOTHING;
  for (int stage = 0; stage < SMOOTHING; stage += depth, swap_x(f)) {
    ferry_task sweeps = sweeps_of(f, depth);
    sweeps.stage = stage;
    memcpy(sweeps.parameters, &t->weights, sizeof t->weights);
    ferry_run_boxes(launcher, s->queue, &sweeps,
                    &(box_set){1, {box_grown(box, 2, reach - stage - depth)}}, (ferry_call){0},
                    p->hierarchy->error);
  }

  if (t->restricted) {
    t->u = f->x;
    t->out = f->spare;
    steps.box = box_grown(own_box(f->grid), 2, RESTRICTION_REACH - 1);
    kernels->store_residual(steps, t, NULL);
    kernels->restrict_residual(over_level(s, reached(p->level + 1)->grid, 1, 4, 1), t, NULL);
  }
}

/* The south and north rims are alike, and share a launch. */
static void pass_over_boxes(void *context, int part, ferry_queue *queue, const box_set *boxes,
                            ferry_error *error) {
  pass *p = context;
  const ferry_box *end = boxes->boxes + boxes->count;
  for (const ferry_box *box = boxes->boxes; box < end; box++) {
    if (p->hierarchy->launcher.kind != WARP_KERNEL) {
      pass_in_steps(p, *box);
      continue;
    }
    bool has_twin = box + 1 < end && box[1].low[0] == box->low[0] &&
                    box[1].high[0] == box->high[0] && box_size(box[1], 1) == box_size(*box, 1);
    kernels_for(p->hierarchy->type)
        ->pass_warp(queue, &p->task, rect_of_box(*box),
                    has_twin ? (int)(box[1].low[1] - box->low[1]) : 0, p->sums ? &p->strips : NULL);
    box += has_twin;
  }
  (void)part, (void)error;
}

static pass_task task_for(const hierarchy *h, level *l) {
  const ferry_grid *grid = l->own.grid, *coarse = reached(l + 1)->grid;
  pass_task t = {.u = l->own.x,
                 .g = l->own.b,
                 .out = l->own.spare,
                 .pitch = l->own.op.stride_y,
                 .coarse_pitch = reached(l + 1)->op.stride_y,
                 .unknowns = rect_of_box(unknowns_of(grid)),
                 .coarse_stored = rect_grown(rect_of_box(own_box(coarse)), coarse->options.halo),
                 .weights = weights_of(l)};
  for (int a = 0; a < 2; a++)
    *(a ? &t.y : &t.x) = (axis_map){l->plane.intervals[a], l->plane.coarser_intervals[a],
                                    (int)grid->subdomain.low[a], (int)coarse->subdomain.low[a]};
  t.norm_scale = l == h->levels ? h->solver->data.scale / t.weights.source : 0;
  return t;
}

/* Only the one kernel can take the interior apart from the rim. */
static void take_pass(pass *p, field_move needed, halo_overlap how) {
  hierarchy *h = p->hierarchy;
  level_fields *f = &p->level->own;
  bool is_fused = h->launcher.kind == WARP_KERNEL;
  how.reach = is_fused ? how.reach : 0;
  how.work = pass_over_boxes;
  how.context = p;
  how.seconds = &h->solver->facts.halo_seconds;
  with_halos(f->grid, needed, how, h->error);
  if (is_fused && !box_is_empty(f->grid->subdomain))
    swap_x(f);
  if (is_fused && p->sums && p->strips <= FERRY_MOST_BLOCK_TOTALS)
    ferry_queue_join(h->solver->queue, (ferry_reduction){"+"}, p->strips, h->total);
}

/* The next pass over it comes after all the coarse levels. */
static void send_halos_of_u(const hierarchy *h, level_fields *f) {
  const ferry_field *u = &(ferry_field){.type = h->type, .values = &f->x};
  ferry_exchange_start(f->halos, (exchange_load){&u, &u, 1}, true);
  ferry_exchange_finish(f->halos);
}

/* A coarse level smooths a margin too, which spares its x an exchange. */
void descend_plane(hierarchy *h, level *l) {
  const stationary *it = h->solver->state;
  level_fields *f = &l->own;
  pass p = {h, l, task_for(h, l)};
  p.task.restricted = reached(l + 1)->b;
  if (l > h->levels) {
    p.task.u = NULL;
    take_pass(&p, (field_move){l->gather ? NULL : f->halos, h->type, f->b, f->b},
              (halo_overlap){.reach = PASS_REACH, .margin = SMOOTHING});
  } else if (it->passes == 0) {
    take_pass(&p, (field_move){0}, (halo_overlap){0});
    send_halos_of_u(h, f);
  }
}

void ascend_plane(hierarchy *h, level *l, field_move correction) {
  pass p = {h, l, task_for(h, l), .sums = l == h->levels};
  p.task.correction = correction.to;
  p.task.restricted = p.sums ? reached(l + 1)->b : NULL;
  if (p.sums)
    ferry_queue_follow(h->solver->queue);
  take_pass(&p, correction, (halo_overlap){.reach = l[1].scatter ? 0 : PASS_REACH + 4});
  if (p.sums)
    send_halos_of_u(h, &l->own);
}
