/* A pass: the halos and the quick kernels, the patches, a look at the result, and the swap. */
#include "state.h"

#include "ferry/timer.h"

typedef struct {
  ferry_stepper *stepper;
  int stage, levels;
} pass;

static void run_boxes(void *context, int part, const box_set *boxes, bool is_rim,
                      ferry_error *error) {
  const pass *p = context;
  ferry_stepper *s = p->stepper;
  ferry_task task = ferry_part_task(s, part, p->stage, p->levels);
  ferry_run_boxes(is_rim ? &s->parts[part].rim : &s->parts[part].inner, &task, boxes, s->facts.step,
                  error);
}

/* After a fault, a part goes on only so that its neighbours get their messages. */
static void finish_part(void *context, int part, ferry_error *error) {
  const pass *p = context;
  ferry_stepper *s = p->stepper;
  stepper_part *own = &s->parts[part];
  ferry_run_patches(s, part, p->stage, p->levels, error);
  if (own->fault.status)
    return;
  if (s->options.check)
    ferry_check_part(s, part, p->stage, p->levels, error);
  if (*own->blown)
    ferry_find_blow_up(s, part, p->stage, p->levels, error);
  *own->blown = 0;
}

static void swap_values(ferry_field *a, ferry_field *b) {
  for (int part = 0; part < a->grid->part_count; part++) {
    void *values = a->values[part];
    a->values[part] = b->values[part];
    b->values[part] = values;
  }
}

static void take_levels(ferry_stepper *s, int stage, int levels, ferry_error *error) {
  pass p = {s, stage, levels};
  halo_overlap how = {.fields = (const ferry_field *const *)s->fields,
                      .count = s->moving,
                      .reach = levels * s->stencil->radius,
                      .work = run_boxes,
                      .context = &p};
  if (s->works_in_halos &&
      levels > 1) /* the kernel for one level knows only its part's positions */
    how.fresh = &s->fresh;
  else
    s->fresh = 0;
  s->facts.halo_seconds += ferry_overlap_halos(s->facts.grid, s->halos, &how, error);
  ferry_for_parts(s->job, s->part_count, finish_part, &p, error);

  for (int f = 0; f < s->moving; f++) {
    bool takes_old_field = levels == 1 && s->stencil->fields[f].role == FERRY_HISTORY;
    swap_values(s->fields[f], s->spares[takes_old_field ? s->stencil->fields[f].of : f]);
  }
}

double ferry_take_pass(ferry_stepper *s, int depth, ferry_error *error) {
  int stages = s->stencil->stages;
  double start = ferry_now(), in_check = 0;
  for (int stage = 0; stage < (depth ? 1 : stages); stage++)
    take_levels(s, stage, depth ? depth * stages : 1, error);
  s->facts.step += greater(depth, 1);
  s->passes++;

  for (int part = 0; part < s->part_count; part++) {
    in_check = fmax(in_check, s->parts[part].check_seconds);
    s->parts[part].check_seconds = 0;
  }
  double seconds = ferry_now() - start - in_check;
  s->facts.check_seconds += in_check;
  return seconds;
}
