#include "state.h"

typedef struct {
  engine *engine;
  sweep_task sweep;
} pass;

static void sweep_box(void *context, int part, ferry_box box, bool is_rim, ferry_error *error) {
  const pass *p = context;
  engine_sweep(is_rim ? &p->engine->rim : &p->engine->inner, &p->sweep,
               rect_of(box.low[0], box.high[0], box.low[1], box.high[1]), error);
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
  halo_overlap how = {.fields = &(const ferry_field *){&s->solver->solution},
                      .count = 1,
                      .reach = depth,
                      .work = sweep_box,
                      .context = &p};
  s->solver->facts.halo_seconds += ferry_overlap_halos(l->grid, l->halos, &how, error);

  s->fine.spare = s->fine.u;
  s->fine.u = p.sweep.to;
  s->last_depth = depth;
}
