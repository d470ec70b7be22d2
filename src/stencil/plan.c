/* Which fields each stage moves. All that is known of the point function is what the compiler has
 * proved, so any plan gives the same bits. */
#include "state.h"

bool ferry_check_regions(ferry_stepper *s, bool is_first, ferry_error *error) {
  ferry_region regions[FERRY_MOST_STENCIL_FIELDS];
  ferry_task task = ferry_host_task(s);
  if (!s->stencil->code->find_regions)
    return true;
  s->stencil->code->find_regions(&task, regions);
  for (int f = 0; f < s->changing; f++) {
    if (s->stencil->fields[f].role != FERRY_REGIONAL)
      continue;
    const char *name = s->stencil->fields[f].name;
    ferry_region r = regions[f], *first = &s->regions[f];
    if (r.axis < 0 || r.axis >= s->stencil->axes || r.low[0] < 0 || r.high[0] < r.low[0] ||
        r.low[1] < r.high[0] || r.high[1] < r.low[1] || r.high[1] != task.size[r.axis])
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "regions() gives %s no region within the grid. Set it to STENCIL_LAYERS "
                        "or STENCIL_PLANES, along an axis from 0 to %d.",
                        name, s->stencil->axes - 1);
    *first = is_first ? r : *first;
    s->regional |= (ferry_fields_mask)1 << f;
    if (r.axis != first->axis || r.low[0] != first->low[0] || r.high[0] != first->high[0] ||
        r.low[1] != first->low[1])
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "a parameter would move the region of %s, whose memory is laid out.", name);
  }
  return true;
}

/* A lone level makes the old field its history, so that must be left whole. */
static ferry_fields_mask with_histories(const ferry_stepper *s) {
  ferry_fields_mask fields = 0;
  for (int f = s->changing; f < s->moving; f++)
    fields |= (ferry_fields_mask)1 << s->stencil->fields[f].of;
  return fields;
}

/* By the rules for each field, a read toward one mirror may come back beyond the other. */
static unsigned char sides_read(const ferry_stepper *s, const ferry_footprint *found, int field) {
  unsigned sides = 0;
  for (int side = 0; side < 2 * AXES; side++) {
    bool turns = s->stencil->code->near_mirrors && s->options.grid.sides[side] != FERRY_PERIODIC;
    sides |= ((found->toward[side] | (turns ? found->toward[side ^ 1] : 0)) >> field & 1) << side;
  }
  return (unsigned char)sides;
}

/* Collective: ranks may have been compiled otherwise, and must exchange the same fields. */
static stage_plan plan_of(const ferry_stepper *s, ferry_footprint found) {
  ferry_job_combine(s->job, &found, sizeof found / sizeof(uint64_t), MPI_UINT64_T, MPI_BOR);
  stage_plan plan = {.written = found.written | with_histories(s), .read = found.read[0]};
  for (int distance = 1; distance <= s->stencil->radius; distance++) {
    ferry_fields_mask far = found.read[distance] & ferry_first_fields(s->moving) & ~s->regional;
    plan.read |= found.read[distance];
    plan.exchanged |= far;
    plan.reach = far ? distance : plan.reach;
  }
  plan.moved = (plan.written & plan.exchanged) | with_histories(s);
  for (int f = 0, count = 0; f < s->moving; f++)
    if (plan.exchanged >> f & 1)
      plan.sides[count++] = sides_read(s, &found, f);
  return plan;
}

void ferry_plan_stages(ferry_stepper *s) {
  ferry_task task = ferry_lone_point_task(s);
  if (s->stencil->time == FERRY_ADAPTIVE_STEP) {
    ferry_footprint found;
    s->stencil->code->time_steps_footprint(&task, s->facts.step, &found);
    s->read_by_time_step = plan_of(s, found).exchanged;
  }
  for (; task.stage < s->stencil->stages; task.stage++) {
    ferry_footprint found;
    s->stencil->code->find_footprint(&task, s->facts.step, &found);
    s->stages[task.stage] = plan_of(s, found);
  }
  for (int a = 0; a < s->stencil->axes; a++) {
    s->is_symmetric[a] = true;
    for (task.stage = 0; task.stage < s->stencil->stages; task.stage++)
      s->is_symmetric[a] &= s->stencil->code->is_symmetric(&task, s->facts.step, a);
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
  s->facts.stored_values = stencil->field_count - __builtin_popcountll(s->regional) +
                           __builtin_popcountll(s->with_spares);
  for (const stage_plan *plan = s->stages; plan < s->stages + stencil->stages; plan++)
    s->facts.moved_values += __builtin_popcountll(plan->read & ~s->regional) +
                             __builtin_popcountll(plan->written & ~s->regional);
}

bool ferry_has_quick_level(const ferry_stepper *s) {
  const struct ferry_stencil_code *code = s->stencil->code;
  return s->kind == HOST_KERNEL ? code->tiles && !code->near_mirrors : code->single || code->pairs;
}

/* Unless the stepper works in place, a pass leaves its input whole, though sources act on it. */
stencil_pass ferry_pass_of(const ferry_stepper *s, int stage, int levels, bool is_plain) {
  const stage_plan *plan = &s->stages[stage];
  stencil_pass pass = {stage, levels, is_plain || s->kind == PLAIN_KERNEL,
                       .written = plan->written};
  pass.is_plain |= levels == 1 && !ferry_has_quick_level(s);
  pass.by_pairs =
      levels == 1 && !pass.is_plain && s->kind != HOST_KERNEL && s->stencil->code->pairs;
  pass.is_plain |= pass.by_pairs;
  if (levels > 1)
    pass.written = ferry_first_fields(s->moving);
  else if (!pass.is_plain && s->kind != HOST_KERNEL)
    pass.written = ferry_first_fields(s->changing);
  else if (!s->in_place && stage == s->stencil->stages - 1)
    pass.written |= s->with_sources;
  pass.moved = s->in_place ? plan->moved : pass.written;
  return pass;
}
