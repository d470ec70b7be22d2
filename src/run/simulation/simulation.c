/* A simulation's set-up. All that can be refused comes before anything is written. */
#include "state.h"

#include "ferry/timer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_TOTALS_EVERY = 100 };

static bool check_options(const ferry_stencil *stencil, const ferry_simulation_options *o,
                          ferry_error *error) {
  if (o->steps < 0 || o->totals_every < 0 || o->snapshot_every < 0 || o->checkpoint_every < 0 ||
      o->image_field < 0 || o->image_field >= stencil->field_count)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "a simulation has a negative count of steps, or draws no such field.");
  if (o->totals && !stencil->total_count)
    return ferry_fail(error, FERRY_BAD_INPUT, "--totals needs STENCIL_TOTALS in the stencil.");
  for (int k = 0; k < stencil->field_count; k++) {
    const ferry_stencil_field *field = &stencil->fields[k];
    bool has_file = o->inputs[k] || o->outputs[k];
    if (field->role == FERRY_TEMPORARY && (has_file || o->image_field == k))
      return ferry_fail(error, FERRY_BAD_INPUT, "%s is a temporary, and has no files.",
                        field->name);
    if (field->component && has_file)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s has no files of its own. Those of %s[0] have the whole array.",
                        field->name, field->array);
  }
  return o->checkpoint || !(o->checkpoint_every || o->resume) ||
         ferry_fail(error, FERRY_BAD_INPUT, "%s needs --checkpoint FILE.",
                    o->resume ? "--resume" : "--checkpoint-every");
}

/* As the options and the stencil's defaults describe it. */
static bool describe_run(ferry_simulation *s, ferry_error *error) {
  const ferry_simulation_options *o = &s->options;
  run_description *d = &s->own;
  ferry_grid_options grid = o->grid, preset = {0};
  *d = ferry_describe_stencil(s->stencil);
  if (ferry_complete_sides(s->stencil, &grid, error))
    ferry_complete_sides(s->stencil, &preset, error);
  memcpy(d->size, grid.size, sizeof d->size);
  memcpy(d->sides, grid.sides, sizeof d->sides);
  memcpy(d->preset_sides, preset.sides, sizeof d->sides);
  for (int a = 0; a < s->stencil->axes; a++) {
    d->origin[a] = o->origin ? o->origin[a] : 0;
    d->spacing[a] = o->spacing ? o->spacing[a] : 1;
  }
  for (int k = 0; k < s->stencil->parameter_count; k++)
    d->parameters[k] = o->parameters[k] ? *o->parameters[k] : d->presets[k];
  s->coordinates = ferry_coordinates_create(error);
  return ferry_job_agree(s->job, error);
}

static bool settle_first_run(ferry_simulation *s, ferry_error *error) {
  if (!ferry_points_find(s, error) || !ferry_signals_open(s, error))
    return false;
  for (int k = 0; k < s->stencil->field_count; k++)
    if (s->options.inputs[k]) {
      take_input(s, k);
      s->own.inputs[k] = s->options.checkpoint ? ferry_input_checksum(s, k, error) : FROM_START;
    }
  return !error->status;
}

static bool create_stepper(ferry_simulation *s, ferry_error *error) {
  ferry_stepper_options options = {.grid = s->options.grid,
                                   .parameters = s->own.parameters,
                                   .first_step = s->own.step,
                                   .timing = s->saved.timing,
                                   .until = s->options.until,
                                   .sources = s->sources.places,
                                   .source_shifts = (const double(*)[3])s->sources.shifts,
                                   .probe_shifts = (const double(*)[3])s->probes.shifts,
                                   .probes = s->probes.places,
                                   .source_count = s->sources.count,
                                   .probe_count = s->probes.count,
                                   .fused = s->options.fused,
                                   .kernel = s->options.kernel,
                                   .check = s->options.check};
  memcpy(options.grid.size, s->own.size, sizeof s->own.size);
  memcpy(options.grid.sides, s->own.sides, sizeof s->own.sides);
  double began = ferry_now();
  s->stepper = ferry_stepper_create(s->job, s->stencil, &options, error);
  s->facts.file_seconds -= ferry_now() - began; /* all the rest of the set-up is files */
  s->facts.stepper = ferry_stepper_describe(s->stepper);
  s->facts.first_step = s->own.step;
  if (s->stepper)
    ferry_grid_follow_inputs(s->facts.stepper->grid, s->coordinates);
  return s->stepper &&
         ferry_grid_set_coordinates(s->facts.stepper->grid, s->own.origin, s->own.spacing, error);
}

static bool set_up(ferry_simulation *s, ferry_error *error) {
  ferry_simulation_options *o = &s->options;
  if (!o->totals_every && s->stencil->total_count)
    o->totals_every = USUAL_TOTALS_EVERY;
  double began = ferry_now();
  bool ready = describe_run(s, error) && (!o->restart || ferry_restart_describe(s, error)) &&
               ferry_inputs_find_coordinates(s, error) && ferry_inputs_find_size(s, error) &&
               ferry_outputs_claim(s, error) &&
               (o->restart ? ferry_restart_settle(s, error) : settle_first_run(s, error)) &&
               ferry_run_check_series(s->run, error) && create_stepper(s, error) &&
               ferry_slice_find(s, error) && ferry_outputs_check(s, error) &&
               ferry_traces_open(s, error) && ferry_totals_open(s, error) &&
               (!o->restart || ferry_restart_load(s, error)) && ferry_inputs_load(s, error);
  s->facts.file_seconds += ferry_now() - began;
  return ready;
}

static ferry_simulation *create(const ferry_job *job, const ferry_stencil *stencil,
                                const ferry_simulation_options *options, bool *starts_afresh,
                                ferry_error *error) {
  ferry_simulation *s = ferry_allocate(1, sizeof *s, error);
  if (s) {
    s->job = job;
    s->stencil = stencil;
    s->options = *options;
  }
  if (ferry_job_agree(job, error) && s && set_up(s, error))
    return s;
  *starts_afresh = s && s->starts_afresh;
  ferry_simulation_destroy(s);
  return NULL;
}

ferry_simulation *ferry_simulation_create(const ferry_job *job, const ferry_stencil *stencil,
                                          const ferry_simulation_options *options,
                                          ferry_error *error) {
  ferry_simulation_options settled = *options;
  if (check_options(stencil, options, error) && options->resume && !options->restart &&
      ferry_job_max(job, ferry_output_exists(options->checkpoint)) > 0)
    settled.restart = options->checkpoint;
  bool starts_afresh = false;
  ferry_simulation *s = create(job, stencil, &settled, &starts_afresh, error);
  if (s && settled.restart && !options->restart)
    ferry_job_notice(job, "continuing from step %" PRId64 " of %s", s->own.step, settled.restart);
  settled.restart = NULL;
  return starts_afresh ? create(job, stencil, &settled, &starts_afresh, error) : s;
}

void ferry_simulation_destroy(ferry_simulation *simulation) {
  if (!simulation)
    return;
  ferry_stepper_destroy(simulation->stepper);
  free(simulation->sliced_grid);
  ferry_table_close(&simulation->traces);
  ferry_table_close(&simulation->totals);
  ferry_signals_close(&simulation->signals);
  ferry_coordinates_destroy(simulation->coordinates);
  ferry_points_free(&simulation->sources);
  ferry_points_free(&simulation->probes);
  ferry_run_destroy(simulation->run);
  free(simulation);
}

const ferry_simulation_facts *ferry_simulation_describe(const ferry_simulation *simulation) {
  return &simulation->facts;
}

ferry_stepper *ferry_simulation_stepper(const ferry_simulation *simulation) {
  return simulation->stepper;
}

static bool check_index(const ferry_simulation *s, const char *kind, int index, int count,
                        ferry_error *error) {
  if (index < 0 || index >= count)
    ferry_error_set(error, FERRY_BAD_INPUT, "the stencil has no %s number %d.", kind, index);
  return ferry_job_agree(s->job, error);
}

bool ferry_simulation_take_field(ferry_simulation *simulation, int field, ferry_error *error) {
  ferry_simulation *s = simulation;
  if (!check_index(s, "field", field, s->stencil->field_count, error))
    return false;
  s->own.inputs[field] = NOT_RECORDED;
  s->takes_input[field] = true;
  return present_step(s) > 0 || s->options.restart ||
         ferry_stepper_start(s->stepper, s->takes_input, error);
}

double ferry_simulation_parameter(const ferry_simulation *simulation, int parameter) {
  bool exists = parameter >= 0 && parameter < simulation->stencil->parameter_count;
  return exists ? simulation->own.parameters[parameter] : NAN;
}

/* The stepper checks its parameters at every call. */
bool ferry_simulation_set_parameter(ferry_simulation *simulation, int parameter, double value,
                                    ferry_error *error) {
  ferry_simulation *s = simulation;
  if (!check_index(s, "parameter", parameter, s->stencil->parameter_count, error))
    return false;
  double before = s->own.parameters[parameter];
  s->own.parameters[parameter] = value;
  if (!ferry_stepper_advance(s->stepper, 0, s->signals.values, NULL, error))
    s->own.parameters[parameter] = before;
  return !error->status;
}

int ferry_simulation_probe_count(const ferry_simulation *simulation) {
  return simulation->probes.count;
}

bool ferry_simulation_read_traces(const ferry_simulation *simulation, ferry_range steps,
                                  double *traces, ferry_error *error) {
  const ferry_simulation *s = simulation;
  bool reads = s->probes.count && ferry_job_rank(s->job) == 0;
  if (steps.begin < 0 || steps.size < 0 || steps.size > present_step(s) - steps.begin)
    ferry_error_set(error, FERRY_BAD_INPUT, "there are traces of only %" PRId64 " steps.",
                    present_step(s));
  else if (reads && !s->traces.table.columns)
    ferry_error_set(error, FERRY_BAD_INPUT, "the run has ended, and its traces are in %s.",
                    s->options.probes.values_path);
  else if (reads)
    ferry_growing_read(&s->traces.table, steps, traces, error);
  if (!ferry_job_agree(s->job, error) || !s->probes.count)
    return !error->status;
  ferry_chunks batches = ferry_chunks_of_size((ferry_range){0, steps.size}, s->traces.batch_rows);
  for (int64_t k = 0; k < batches.count; k++) {
    ferry_range rows = ferry_chunk(batches, k);
    ferry_broadcast(s->job, traces + rows.begin * s->probes.count,
                    (int)(rows.size * s->probes.count * (int64_t)sizeof *traces), 0);
  }
  return true;
}
