#include "state.h"

typedef struct {
  engine *engine;
  sweep_task sweep;
} pass;

static void sweep_boxes(void *context, int part, const box_set *boxes, bool is_rim,
                        ferry_error *error) {
  const pass *p = context;
  ferry_task task = sweep_as_task(&p->sweep, (rect){0});
  ferry_run_boxes(is_rim ? &p->engine->rim : &p->engine->inner, &task, boxes, 0, error);
  (void)part;
}

void jacobi_pass(plane_solver *s, int depth, ferry_error *error) {
  const level *l = &s->fine;
  pass p = {&s->engine,
            {.device = s->engine.device,
             .from = l->u,
             .source = l->source,
             .to = l->spare,
             .pitch = l->pitch,
             .unknowns = l->unknowns,
             .depth = depth,
             .backwards = s->passes % 2}};
  bool is_deep = l->grid->options.halo > s->solver->facts.fuse;
  s->fresh = is_deep ? s->fresh : 0;
  halo_overlap how = {.fields = &(const ferry_field *){&s->solver->solution},
                      .count = 1,
                      .reach = depth,
                      .work = sweep_boxes,
                      .context = &p,
                      .fresh = is_deep ? &s->fresh : NULL};
  s->solver->facts.halo_seconds += ferry_overlap_halos(l->grid, l->halos, &how, error);

  s->fine.spare = s->fine.u;
  s->fine.u = p.sweep.to;
  s->last_depth = depth;
}
