/* A pass: the halos and the quick kernels, the patches, perhaps the check, and the swap. */
#include "state.h"

typedef struct {
  ferry_stepper *stepper;
  int stage, levels;
} pass;

static void run_boxes(void *context, int part, ferry_queue *queue, const box_set *boxes,
                      ferry_error *error) {
  const pass *p = context;
  ferry_stepper *s = p->stepper;
  ferry_task task = ferry_part_task(s, part, p->stage, p->levels);
  ferry_call call = ferry_part_call(s, part);
  if (ferry_takes_marks(s, part, p->stage, p->levels))
    ferry_give_marks(s, part, &task, &call);
  else
    call.only_suspects = ferry_has_patches(s, part, p->stage, p->levels);
  ferry_run_boxes(&s->parts[part].launcher, queue, &task, boxes, call, error);
}

/* After a fault, a part goes on only so that its neighbours get their halos. */
static void finish_part(void *context, int part, ferry_error *error) {
  const pass *p = context;
  ferry_stepper *s = p->stepper;
  if (!ferry_takes_marks(s, part, p->stage, p->levels))
    ferry_run_patches(s, part, p->stage, p->levels, error);
  if (s->options.check && !s->parts[part].fault.status)
    ferry_check_part(s, part, p->stage, p->levels, error);
}

static void take_levels(ferry_stepper *s, int stage, int levels, ferry_error *error) {
  pass p = {s, stage, levels};
  const ferry_field *const *fields = (const ferry_field *const *)s->fields;
  int64_t *alarms[FERRY_MOST_DEVICES];
  for (int part = 0; part < s->part_count; part++)
    alarms[part] = &s->parts[part].clock->alarm;
  /* Only halos that travel are unpacked while the pass itself may raise an alarm. */
  int64_t when = ferry_exchange_travels(s->halos) ? ferry_alarm_at(s, stage) : INT64_MAX;
  halo_overlap how = {.load = {fields, fields, s->moving, alarms, when},
                      .reach = levels * s->stencil->radius,
                      .work = run_boxes,
                      .context = &p,
                      .seconds = &s->facts.halo_seconds};
  /* The kernel for one level knows only its part's positions. */
  if (s->works_in_halos && levels > 1)
    how.fresh = &s->fresh;
  else
    s->fresh = 0;
  ferry_overlap_halos(s->facts.grid, s->halos, &how, error);
  ferry_for_parts(s->job, s->part_count, finish_part, &p, error);
  ferry_swap_fields(s, levels, false);
  s->batch_levels[s->batch_passes++] = (unsigned char)levels;
}

static void take_pass(ferry_stepper *s, int depth, ferry_error *error) {
  int stages = s->stencil->stages;
  for (int stage = 0; stage < (depth ? 1 : stages); stage++)
    take_levels(s, stage, depth ? depth * stages : 1, error);
  s->facts.step += greater(depth, 1);
  s->passes++;

  double in_check = 0;
  for (int part = 0; part < s->part_count; part++) {
    in_check = fmax(in_check, s->parts[part].check_seconds);
    s->parts[part].check_seconds = 0;
  }
  s->facts.check_seconds += in_check;
}

/* Where no halo travels, the launches are those of an earlier call, and are replayed. */
void ferry_take_passes(ferry_stepper *s, int depth, int64_t count, ferry_error *error) {
  bool repeats = !ferry_exchange_travels(s->halos);
  ferry_set_clocks(s);
  s->fresh = repeats ? 0 : s->fresh;
  for (int part = 0; repeats && part < s->part_count; part++)
    ferry_queue_record(s->parts[part].queue);
  for (int64_t k = 0; k < count; k++)
    take_pass(s, depth, error);
  for (int part = 0; part < s->part_count; part++)
    ferry_queue_replay(s->parts[part].queue);
}
