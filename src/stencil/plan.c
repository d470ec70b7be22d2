/* Which fields each stage moves. All that is known of the point function is what the compiler has
 * proved, so any plan gives the same bits. */
#include "state.h"

/* A lone level makes the old field its history, so that must be left whole. */
static ferry_fields_mask with_histories(const ferry_stepper *s) {
  ferry_fields_mask fields = 0;
  for (int f = s->changing; f < s->moving; f++)
    fields |= (ferry_fields_mask)1 << s->stencil->fields[f].of;
  return fields;
}

static stage_plan plan_of(const ferry_stepper *s, const ferry_footprint *found) {
  stage_plan plan = {.written = found->written | with_histories(s), .read = found->read[0]};
  for (int distance = 1; distance <= s->stencil->radius; distance++) {
    ferry_fields_mask far = found->read[distance] & ferry_first_fields(s->moving);
    plan.read |= found->read[distance];
    plan.exchanged |= far;
    plan.reach = far ? distance : plan.reach;
  }
  plan.moved = (plan.written & plan.exchanged) | with_histories(s);
  return plan;
}

/* Ranks may have been compiled otherwise, and must exchange the same fields. */
void ferry_plan_stages(ferry_stepper *s) {
  ferry_task task = ferry_lone_point_task(s);
  for (; task.stage < s->stencil->stages; task.stage++) {
    ferry_footprint found;
    s->stencil->code->find_footprint(&task, s->facts.step, &found);
    ferry_job_combine(s->job, &found, sizeof found / sizeof(uint64_t), MPI_UINT64_T, MPI_BOR);
    s->stages[task.stage] = plan_of(s, &found);
  }
  for (int k = 0; k < s->options.source_count; k++)
    s->with_sources |= (ferry_fields_mask)1 << s->options.sources[k].field;
}

ferry_fields_mask ferry_moved_by_stages(const ferry_stepper *s) {
  ferry_fields_mask moved = 0;
  for (int stage = 0; stage < s->stencil->stages; stage++)
    moved |= s->stages[stage].moved;
  return moved;
}

/* The kernel in single.inc takes some points twice, and so cannot work in place. */
void ferry_settle_plan(ferry_stepper *s) {
  const ferry_stencil *stencil = s->stencil;
  s->in_place = s->most_levels == 1 && !stencil->code->single;
  s->with_spares = s->in_place ? ferry_moved_by_stages(s) : ferry_first_fields(s->moving);
  s->facts.stored_values = stencil->field_count + __builtin_popcountll(s->with_spares);
  for (const stage_plan *plan = s->stages; plan < s->stages + stencil->stages; plan++)
    s->facts.moved_values += __builtin_popcountll(plan->read) + __builtin_popcountll(plan->written);
}

/* Unless the stepper works in place, a pass leaves its input whole, though sources act on it. */
stencil_pass ferry_pass_of(const ferry_stepper *s, int stage, int levels, bool is_plain) {
  const stage_plan *plan = &s->stages[stage];
  stencil_pass pass = {stage, levels, is_plain || s->kind == PLAIN_KERNEL, plan->written};
  if (levels > 1)
    pass.written = ferry_first_fields(s->moving);
  else if (!pass.is_plain && s->kind != HOST_KERNEL && s->stencil->code->single)
    pass.written = ferry_first_fields(s->changing);
  else if (!s->in_place && stage == s->stencil->stages - 1)
    pass.written |= s->with_sources;
  pass.moved = s->in_place ? plan->moved : pass.written;
  return pass;
}
