/* A pass: the halos and the quick kernels, the patches, perhaps the check, and the swap. */
#include "state.h"

typedef struct {
  ferry_stepper *stepper;
  stencil_pass pass;
} passing;

static void run_boxes(void *context, int part, ferry_queue *queue, const box_set *boxes,
                      ferry_error *error) {
  const passing *p = context;
  ferry_stepper *s = p->stepper;
  ferry_task task = ferry_part_task(s, part, p->pass);
  ferry_call call = ferry_part_call(s, part);
  if (ferry_takes_marks(s, part, p->pass))
    ferry_give_marks(s, part, &task, &call);
  call.only_suspects = p->pass.levels > 1 && ferry_has_patches(s, part, p->pass);
  ferry_launcher *launcher = &s->parts[part].launcher;
  if (p->pass.is_plain)
    ferry_run_plain(launcher, queue, &task, boxes, call, error);
  else
    ferry_run_boxes(launcher, queue, &task, boxes, call, error);
}

/* A source may act on a field that the stage has only read, with its halos. */
static void finish_part(void *context, int part, ferry_error *error) {
  const passing *p = context;
  ferry_stepper *s = p->stepper;
  if (ferry_has_patches(s, part, p->pass) && !ferry_takes_marks(s, part, p->pass)) {
    ferry_keep_samples(s, part, s->with_sources & ~p->pass.written, error);
    ferry_run_patches(s, part, p->pass, error);
  }
  ferry_check_samples(s, part, p->pass, error);
}

static void take_levels(ferry_stepper *s, stencil_pass pass, ferry_error *error) {
  passing p = {s, pass};
  const stage_plan *plan = &s->stages[pass.stage];
  bool is_fused = pass.levels > 1;
  int reach = is_fused ? pass.levels * s->stencil->radius : plan->reach;
  ferry_exchange *halos =
      !is_fused && reach && s->shallow_halos[reach - 1] ? s->shallow_halos[reach - 1] : s->halos;
  const ferry_field *fields[FERRY_MOST_STENCIL_FIELDS];
  int count = ferry_list_fields(s, is_fused ? pass.moved : plan->exchanged, fields);
  int64_t *alarms[FERRY_MOST_DEVICES];
  for (int part = 0; part < s->part_count; part++)
    alarms[part] = &s->parts[part].clock->alarm;
  /* Only halos that travel are unpacked while the pass itself may raise an alarm. */
  int64_t when = ferry_exchange_travels(halos) ? ferry_alarm_at(s, pass.stage) : INT64_MAX;
  halo_overlap how = {.load = {fields, fields, count, alarms, when, is_fused ? NULL : plan->sides},
                      .reach = reach,
                      .work = run_boxes,
                      .context = &p,
                      .seconds = &s->facts.halo_seconds};
  /* The kernel for one level knows only its part's positions. */
  if (s->works_in_halos && is_fused)
    how.fresh = &s->fresh;
  else
    s->fresh = 0;
  for (int part = 0; s->options.check && part < s->part_count; part++) {
    if (pass.stage == 0)
      ferry_choose_samples(s, part, pass, error);
    ferry_keep_samples(s, part, pass.written & ~pass.moved, error);
  }
  ferry_overlap_halos(s->facts.grid, count ? halos : NULL, &how, error);
  ferry_for_parts(s->job, s->part_count, finish_part, &p, error);
  ferry_swap_fields(s, pass, false);
  s->batch_passes[s->batch_pass_count++] = pass;
}

static void take_pass(ferry_stepper *s, int way, ferry_error *error) {
  int stages = s->stencil->stages;
  int levels = way == BY_STAGES || way == BY_PLAIN_STAGES ? 1 : way * stages;
  if (ferry_times_on_device(s))
    ferry_queue_time_step(s, error);
  for (int stage = 0; stage < stages; stage += levels)
    take_levels(s, ferry_pass_of(s, stage, levels, way == BY_PLAIN_STAGES), error);
  s->facts.step += steps_of_way(way);
  s->passes++;

  double in_check = 0;
  for (int part = 0; part < s->part_count; part++) {
    in_check = fmax(in_check, s->parts[part].check_seconds);
    s->parts[part].check_seconds = 0;
  }
  s->facts.check_seconds += in_check;
}

/* Where no halo travels, the launches are those of an earlier call, and are replayed. */
void ferry_take_passes(ferry_stepper *s, int way, int64_t count, ferry_error *error) {
  bool repeats = !ferry_exchange_travels(s->halos);
  ferry_set_clocks(s);
  s->fresh = repeats ? 0 : s->fresh;
  for (int part = 0; repeats && part < s->part_count; part++)
    ferry_queue_record(s->parts[part].queue);
  for (int64_t k = 0; k < count; k++)
    take_pass(s, way, error);
  for (int part = 0; part < s->part_count; part++)
    ferry_queue_replay(s->parts[part].queue);
}
