/* A simulation's files as its run knows them, and the writing of its fields and its picture. */
#include "state.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* The .pvd file that lists a series of .vti files: u.pvd for u%d.vti or u_%d.vti, s_u.pvd for
 * s%d/u.vti, and the field's name for %d.vti. NULL for any other output. */
static const char *collection_of(const char *name, const char *field, ferry_name *collection) {
  const char *suffix = ferry_has_mark(name) ? strrchr(name, '.') : NULL;
  if (!suffix || strcasecmp(suffix, ".vti") != 0)
    return NULL;
  char *path = collection->text;
  int used = 0;
  for (bool after_mark = false; name < suffix && used <= PATH_MAX;) {
    name += strchr("_-.", *name) && ferry_mark_length(name + 1);
    int length = ferry_mark_length(name);
    after_mark |= length > 0;
    if (!length)
      path[used++] = (char)(after_mark && *name == '/' ? '_' : *name);
    name += length ? length : 1;
  }
  snprintf(path + used, sizeof *collection - (size_t)used, "%s.pvd",
           used && path[used - 1] != '/' ? "" : field);
  return path;
}

static ferry_run_file output_named(const char *option, const char *path) {
  return (ferry_run_file){option, path, ferry_has_mark(path) ? FERRY_SERIES : FERRY_RESULT};
}

static void list_files(ferry_simulation *s) {
  const ferry_simulation_options *o = &s->options;
  for (int k = 0; k < s->stencil->field_count; k++) {
    const char *name = s->stencil->fields[k].name;
    char *input = s->option_names[0][k], *output = s->option_names[1][k];
    snprintf(input, sizeof s->option_names[0][k], "--input-%s", name);
    snprintf(output, sizeof s->option_names[1][k], "--output-%s", name);
    s->inputs[k] = (ferry_run_file){input, o->inputs[k]};
    s->outputs[k] = output_named(output, o->outputs[k]);
    s->outputs[k].own_input = s->outputs[k].kind == FERRY_RESULT ? &s->inputs[k] : NULL;
    s->outputs[k].collection = collection_of(o->outputs[k], name, &s->collections[k]);
  }
  s->inputs[SOURCE_FILE] = (ferry_run_file){"--source-file", o->sources.list_path};
  s->inputs[SIGNAL_FILE] = (ferry_run_file){"--signals", o->sources.values_path};
  s->inputs[PROBE_FILE] = (ferry_run_file){"--probe-file", o->probes.list_path};
  s->outputs[IMAGE_FILE] = output_named("--image", o->image);
  s->outputs[TRACE_FILE] = (ferry_run_file){"--traces", o->probes.values_path, FERRY_GROWING};
}

static bool check_snapshot_names(const ferry_simulation *s, ferry_error *error) {
  bool any = ferry_has_mark(s->options.image);
  for (int k = 0; k < s->stencil->field_count; k++) {
    const char *path = s->options.outputs[k];
    if (path && !ferry_has_mark(path) && s->stencil->fields[k].role != FERRY_CONSTANT)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "with --snapshot-every, the name %s needs %%d for the step, as in u%%d.npy "
                        "or run.h5:/u%%06d.",
                        path);
    any |= ferry_has_mark(path);
  }
  return any || ferry_fail(error, FERRY_BAD_INPUT,
                           "--snapshot-every needs an --output or --image with %%d in its name.");
}

bool ferry_outputs_claim(ferry_simulation *s, ferry_error *error) {
  const ferry_simulation_options *o = &s->options;
  list_files(s);
  if (o->snapshot_every)
    check_snapshot_names(s, error);
  ferry_run_options rules = {.inputs = s->inputs,
                             .input_count = INPUT_FILES,
                             .outputs = s->outputs,
                             .output_count = OUTPUT_FILES,
                             .checkpoint = o->checkpoint,
                             .restart = o->restart,
                             .time_limit = o->time_limit,
                             .first_step = s->own.step,
                             .last_step = o->steps,
                             .snapshot_every = o->snapshot_every,
                             .force = o->force};
  return (s->run = ferry_run_create(s->job, &rules, error));
}

bool ferry_outputs_check(const ferry_simulation *s, ferry_error *error) {
  const ferry_simulation_options *o = &s->options;
  const ferry_grid *grid = s->facts.stepper->grid;
  ferry_type type = s->stencil->type;
  for (int k = 0; k < s->stencil->field_count; k++)
    if (o->outputs[k] &&
        ferry_grid_check_outputs(grid, type, ferry_name_at(o->outputs[k], o->steps).text, NULL,
                                 NULL, error))
      ferry_field_write_snapshot(ferry_stepper_field(s->stepper, k), NULL, 0,
                                 s->outputs[k].collection, false, error);
  return ferry_grid_check_outputs(grid, type, NULL,
                                  o->image ? ferry_name_at(o->image, o->steps).text : NULL,
                                  o->checkpoint, error);
}

static bool is_due(const ferry_simulation *s, const ferry_run_file *output) {
  return output->path && (s->facts.ending || output->kind == FERRY_SERIES);
}

bool ferry_outputs_write(ferry_simulation *s, ferry_error *error) {
  ferry_run_moment now = {present_step(s),
                          s->facts.ending && s->facts.ending != FERRY_SIMULATION_INTERRUPTED};
  if (is_due(s, &s->outputs[IMAGE_FILE]))
    ferry_run_write_field(s->run, now, ferry_stepper_field(s->stepper, s->options.image_field),
                          NULL, &s->outputs[IMAGE_FILE], &s->facts.picture, error);

  /* An input is replaced only after all else is written. */
  int in_place[FIELDS];
  for (int k = 0; k < s->stencil->field_count; k++)
    in_place[k] = s->facts.ending && ferry_is_same_array(s->outputs[k].path, s->inputs[k].path);
  ferry_job_combine(s->job, in_place, s->stencil->field_count, MPI_INT, MPI_MAX);
  for (int replacing = 0; replacing <= 1; replacing++)
    for (int k = 0; k < s->stencil->field_count; k++)
      if (is_due(s, &s->outputs[k]) && in_place[k] == replacing)
        ferry_run_write_field(s->run, now, ferry_stepper_field(s->stepper, k), &s->outputs[k], NULL,
                              NULL, error);
  return !error->status;
}
