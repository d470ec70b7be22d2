/* A stepper's grid, its fields and its parts. */
#include "state.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

/* Collective. */
static bool check_ranks_match(const ferry_job *job, const ferry_stepper_options *options,
                              ferry_error *error) {
  uint64_t digest =
      ferry_hash_at(options->first_step, 4 * (uint64_t)options->fused + options->kernel) +
      ferry_hash_at(options->source_count, (uint64_t)options->probe_count) +
      ferry_bits_of(options->until);
  for (int64_t k = -options->source_count; k < options->probe_count; k++) {
    const ferry_place *place = k < 0 ? &options->sources[-1 - k] : &options->probes[k];
    const double(*shifts)[3] = k < 0 ? options->source_shifts : options->probe_shifts;
    for (int a = 0; a < AXES; a++)
      digest = ferry_hash(digest + ferry_hash_at(place->at[a], (uint64_t)place->field) +
                          ferry_bits_of(shifts ? shifts[k < 0 ? -1 - k : k][a] : 0));
  }
  return ferry_ranks_match(job, digest) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "the ranks describe different steppers. Give all the same options, with all "
                    "sources and probes.");
}

/* Batches are whole passes at most depths, and their tables stay small. */
static void make_tables(ferry_stepper *s, ferry_error *error) {
  enum { MOST_STEPS = 1200, MOST_VALUES = 1 << 21 };
  ferry_stepper_options *options = &s->options;
  ferry_spread_places(&options->grid, &options->sources, &options->source_count,
                      options->source_shifts, &s->sources, error);
  ferry_spread_places(&options->grid, &options->probes, &options->probe_count,
                      options->probe_shifts, &s->probes, error);
  int64_t columns = 1 + (int64_t)options->source_count + options->probe_count;
  s->batch_steps = clamped(MOST_VALUES / columns, FERRY_MOST_FUSED, MOST_STEPS);
  s->signals = ferry_allocate(s->batch_steps * options->source_count, sizeof(double), error);
  s->batch_passes =
      ferry_allocate(s->batch_steps * s->stencil->stages, sizeof *s->batch_passes, error);
  s->traces = ferry_allocate(2 * s->batch_steps * options->probe_count, sizeof(double), error);
}

/* Collective. */
static bool make_fields(ferry_stepper *s, ferry_error *error) {
  const ferry_stencil *stencil = s->stencil;
  ferry_grid *grid = s->facts.grid;
  int point_bytes = s->facts.stored_values * value_bytes(stencil->type);
  for (int f = 0; f < stencil->field_count; f++)
    point_bytes -= stencil->fields[f].is_mask * (value_bytes(stencil->type) - 1);
  double bytes = 0;
  for (int part = 0; part < grid->part_count; part++)
    bytes = fmax(bytes, (double)grid->parts[part].length * point_bytes);
  if (!ferry_job_check_memory(s->job, bytes, 0, "the stencil", error))
    return false;
  for (int f = 0; f < stencil->field_count; f++) {
    s->fields[f] =
        ferry_field_create_in(grid, stencil->fields[f].is_mask ? FERRY_U8 : stencil->type,
                              s->regional >> f & 1 ? &s->regions[f] : NULL, error);
    if (s->fields[f])
      s->fields[f]->name = stencil->fields[f].name;
    s->spares[f] = s->with_spares >> f & 1 ? ferry_field_create(grid, stencil->type, error) : NULL;
  }
  int64_t most_at_once = greater(s->moving, stencil->field_count - s->moving);
  s->halos =
      ferry_exchange_create(grid, grid, (int)most_at_once * value_bytes(stencil->type), error);
  return s->halos != NULL;
}

/* Collective. Where passes are fused, lone levels are too rare to repay their buffers. */
static bool make_shallow_exchanges(ferry_stepper *s, ferry_error *error) {
  ferry_grid *grid = s->facts.grid;
  for (int depth = 1; s->most_levels == 1 && depth <= s->stencil->radius; depth++) {
    int64_t most = 0;
    for (const stage_plan *plan = s->stages; plan < s->stages + s->stencil->stages; plan++)
      most = plan->reach == depth ? greater(most, __builtin_popcountll(plan->exchanged)) : most;
    if (most && depth < grid->options.halo)
      s->shallow_halos[depth - 1] = ferry_exchange_create_shallow(
          grid, depth, (int)most * value_bytes(s->stencil->type), error);
  }
  return !error->status;
}

static void set_up_part(void *context, int index, ferry_error *error) {
  ferry_stepper *s = context;
  stepper_part *part = &s->parts[index];
  part->queue = s->facts.grid->parts[index].queue;
  const ferry_device *device = part->queue->device;
  part->launcher = (ferry_launcher){s->stencil, device, s->kind};
  int64_t row_bytes = s->batch_steps * (int64_t)sizeof(double);
  int64_t trace_bytes = rounded_up(row_bytes * s->options.probe_count, 16);
  part->signals = ferry_device_alloc(device, row_bytes * s->options.source_count, error);
  part->traces = ferry_device_alloc(device, trace_bytes, error);
  part->clock = ferry_device_alloc(device, sizeof *part->clock, error);
  if (!part->signals || !part->traces || !part->clock)
    return;
  if (trace_bytes)
    ferry_zero(part->queue, part->traces, trace_bytes);

  ferry_patches_create(&part->lone_patches, s, index, 1, error);
  if (s->most_levels > 1)
    ferry_patches_create(&part->fused_patches, s, index, s->most_levels, error);
}

typedef struct {
  ferry_stepper *stepper;
  ferry_fields_mask given;
} starting;

static void start_part(void *context, int index, ferry_error *error) {
  const starting *how = context;
  ferry_stepper *s = how->stepper;
  ferry_task task = ferry_looking_task(s, index);
  task.given = how->given;
  stepper_part *part = &s->parts[index];
  ferry_run_kernel(&part->launcher, part->queue, s->stencil->code->start,
                   ferry_teams_for_points(part->queue, &task), &task, ferry_part_call(s, index),
                   error);
  if (ferry_read_alarm(s, index, error))
    ferry_error_set(error, FERRY_WRONG_RESULT,
                    "start() uses AT, but it sees only its own point. A field that an input gives "
                    "is in `first`; work the others out from the position.");
  else if (!error->status && part->seen.suspicion)
    ferry_error_set(error, FERRY_WRONG_RESULT,
                    "start() gives the mask %s a value that is not a whole number from 0 to 255. "
                    "Declare such a field in STENCIL_CONSTANTS.",
                    s->stencil->fields[part->seen.suspicion - 1].name);
}

bool ferry_stepper_start(ferry_stepper *stepper, const bool *given, ferry_error *error) {
  if (!stepper)
    return ferry_fail(error, FERRY_BAD_INPUT, "a stepper is NULL.");
  starting how = {stepper};
  for (int f = 0; given && f < stepper->stencil->field_count; f++)
    how.given |= (ferry_fields_mask)given[f] << f;
  ferry_check_regions(stepper, false, error);
  if (!ferry_job_settle(stepper->job, error))
    return false;
  ferry_settle_time(stepper);
  ferry_restart_clocks(stepper);
  ferry_for_parts(stepper->job, stepper->part_count, start_part, &how, error);
  return ferry_job_agree(stepper->job, error);
}

/* Patches, which sources and mirrors need, are made only within a part. */
static bool can_work_in_halos(const ferry_stepper *s) {
  bool can = s->most_levels > 1 && s->options.source_count == 0;
  for (int side = 0; side < 2 * s->stencil->axes; side++)
    can &=
        s->options.grid.sides[side] == FERRY_FIXED || s->options.grid.sides[side] == FERRY_PERIODIC;
  return can;
}

/* Collective. */
static bool make_grid(ferry_stepper *s, ferry_error *error) {
  int reach = s->most_levels * s->stencil->radius;
  ferry_grid_options layout = s->options.grid;
  layout.halo = layout.halo < 0 ? layout.halo : (int)greater(layout.halo, reach);
  ferry_grid *grid = s->facts.grid = ferry_grid_create(s->job, &layout, error);
  if (grid && can_work_in_halos(s)) {
    ferry_deepen_halo(grid, reach, s->moving * value_bytes(s->stencil->type));
    s->works_in_halos = grid->options.halo > layout.halo;
  }
  return grid != NULL;
}

/* Collective. */
static bool set_up(ferry_stepper *s, ferry_error *error) {
  make_tables(s, error);
  ferry_check_regions(s, true, error);
  s->kind = ferry_choose_kernel(s->job, s->stencil, s->options.kernel, error);
  if (!ferry_job_agree(s->job, error))
    return false;
  ferry_plan_stages(s);
  s->most_levels = ferry_offer_depths(s);
  ferry_settle_plan(s);
  if (!make_grid(s, error) || !make_fields(s, error) || !make_shallow_exchanges(s, error))
    return false;
  s->part_count = s->facts.grid->part_count;
  ferry_name_most_used_way(s);
  ferry_for_parts(s->job, s->part_count, set_up_part, s, error);
  return ferry_stepper_start(s, NULL, error);
}

ferry_stepper *ferry_stepper_create(const ferry_job *job, const ferry_stencil *stencil,
                                    const ferry_stepper_options *options, ferry_error *error) {
  ferry_stepper_options complete = *options;
  if (ferry_complete_sides(stencil, &complete.grid, error))
    ferry_stepper_check_options(stencil, &complete, error);
  size_t parts = (size_t)ferry_job_device_count(job);
  ferry_stepper *s = ferry_allocate(1, sizeof *s + parts * sizeof(stepper_part), error);
  if (!ferry_job_agree(job, error) || !check_ranks_match(job, options, error) || !s) {
    free(s);
    return NULL;
  }
  *s =
      (ferry_stepper){.job = job,
                      .stencil = stencil,
                      .options = complete,
                      .facts = {.step = options->first_step, .timing = options->timing, .fused = 1},
                      .moving = ferry_moving_fields(stencil)};
  while (s->changing < s->moving && stencil->fields[s->changing].role != FERRY_HISTORY)
    s->changing++;
  if (set_up(s, error))
    return s;
  ferry_stepper_destroy(s);
  return NULL;
}

void ferry_stepper_destroy(ferry_stepper *stepper) {
  ferry_stepper *s = stepper;
  if (!s)
    return;
  for (stepper_part *part = s->parts; part < s->parts + s->part_count; part++) {
    const ferry_device *device = part->queue->device;
    ferry_launcher_release(&part->launcher);
    ferry_patches_destroy(&part->lone_patches, device);
    ferry_patches_destroy(&part->fused_patches, device);
    ferry_device_free(device, part->signals);
    ferry_device_free(device, part->traces);
    ferry_device_free(device, part->clock);
  }
  ferry_exchange_destroy(s->halos);
  for (int k = 0; k < FERRY_MOST_RADIUS; k++)
    ferry_exchange_destroy(s->shallow_halos[k]);
  for (int f = 0; f < s->stencil->field_count; f++) {
    ferry_field_destroy(s->fields[f]);
    ferry_field_destroy(s->spares[f]);
  }
  ferry_grid_destroy(s->facts.grid);
  free((void *)s->options.sources);
  free((void *)s->options.probes);
  ferry_free_weights(&s->sources);
  ferry_free_weights(&s->probes);
  free(s->signals);
  free(s->traces);
  free(s->batch_passes);
  free(s);
}

ferry_field *ferry_stepper_field(const ferry_stepper *stepper, int index) {
  return stepper && index >= 0 && index < stepper->stencil->field_count ? stepper->fields[index]
                                                                        : NULL;
}

const ferry_stepper_facts *ferry_stepper_describe(const ferry_stepper *stepper) {
  static const ferry_stepper_facts none = {.kernel = ""};
  return stepper ? &stepper->facts : &none;
}
