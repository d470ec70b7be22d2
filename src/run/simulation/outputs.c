/* A simulation's files as its run knows them, and the writing of its fields and its picture. */
#include "state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The .pvd file that lists a series of .vti files: u.pvd for u%d.vti or u_%d.vti, s_u.pvd for
 * s%d/u.vti, and the field's name for %d.vti. NULL for any other output. */
static const char *collection_of(const char *name, const char *field, ferry_name *collection) {
  const char *suffix = name && ferry_has_mark(name) ? strrchr(name, '.') : NULL;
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

static bool takes_records(const ferry_simulation *s, int field) {
  const char *path = s->options.outputs[field];
  return path && s->options.snapshot_every && !ferry_has_mark(path) &&
         ferry_names_netcdf(ferry_disk_path(path).text) &&
         s->stencil->fields[field].role != FERRY_CONSTANT;
}

static bool is_in_file(const char *other, const char *path) {
  return other && ferry_is_same_file(ferry_disk_path(other).text, path);
}

/* A .nc file that has records, or other outputs too, has each field under its name. */
static const char *variable_of(ferry_simulation *s, int field) {
  const char *path = s->options.outputs[field];
  bool is_bare = path && !ferry_dataset_of(path) && ferry_names_netcdf(path);
  bool is_shared = is_bare && (s->stencil->fields[field].components ||
                               is_in_file(s->options.probes.values_path, path) ||
                               is_in_file(s->options.totals, path));
  for (int k = 0; is_bare && k < s->stencil->field_count; k++)
    is_shared |= k != field && is_in_file(s->options.outputs[k], path);
  if (!is_shared && !takes_records(s, field))
    return path;
  snprintf(s->variables[field].text, sizeof s->variables[field], "%s%s%s%s", path,
           is_bare ? ":/" : "", is_bare ? s->stencil->fields[field].array : "",
           takes_records(s, field) ? "[step=%d]" : "");
  return s->variables[field].text;
}

/* The first field that goes to the same .vti file writes it for all. */
static int writer_of(const ferry_simulation *s, int field) {
  const char *const *paths = s->options.outputs;
  field -= s->stencil->fields[field].component;
  for (int k = 0; k < field && paths[field] && ferry_names_vtk_image(paths[field]); k++)
    if (paths[k] &&
        (strcmp(paths[k], paths[field]) == 0 || ferry_is_same_file(paths[k], paths[field])))
      return k;
  return field;
}

static void list_files(ferry_simulation *s) {
  const ferry_simulation_options *o = &s->options;
  for (int k = 0; k < s->stencil->field_count; k++) {
    const char *name = s->stencil->fields[k].array;
    char *input = s->option_names[0][k], *output = s->option_names[1][k];
    snprintf(input, sizeof s->option_names[0][k], "--input-%s", name);
    snprintf(output, sizeof s->option_names[1][k], "--output-%s", name);
    s->writers[k] = writer_of(s, k);
    s->inputs[k] = (ferry_run_file){input, o->inputs[k]};
    s->outputs[k] = output_named(output, s->writers[k] == k ? variable_of(s, k) : NULL);
    s->outputs[k].own_input =
        s->outputs[k].kind == FERRY_RESULT && !o->slice ? &s->inputs[k] : NULL;
    s->outputs[k].collection = collection_of(s->outputs[k].path, name, &s->collections[k]);
  }
  s->inputs[SOURCE_FILE] = (ferry_run_file){"--source-file", o->sources.list_path};
  s->inputs[SIGNAL_FILE] = (ferry_run_file){"--signals", o->sources.values_path};
  s->inputs[PROBE_FILE] = (ferry_run_file){"--probe-file", o->probes.list_path};
  s->outputs[IMAGE_FILE] = output_named("--image", o->image);
  s->outputs[TRACE_FILE] = (ferry_run_file){"--traces", o->probes.values_path, FERRY_GROWING};
  s->outputs[TOTAL_FILE] = (ferry_run_file){"--totals", o->totals, FERRY_GROWING};
}

static bool check_snapshot_names(const ferry_simulation *s, ferry_error *error) {
  bool any = ferry_has_mark(s->options.image);
  for (int k = 0; k < s->stencil->field_count; k++) {
    const char *path = s->outputs[k].path;
    if (path && !ferry_has_mark(path) && s->stencil->fields[k].role != FERRY_CONSTANT)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "with --snapshot-every, the name %s needs %%d for the step, as in u%%d.npy "
                        "or run.h5:/u%%06d. A .nc file takes them as records.",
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

/* The records that `force` removes may be of another grid. */
static bool will_be_cleared(const ferry_simulation *s, int field, ferry_error *error) {
  if (!takes_records(s, field) || !s->options.force || s->options.restart)
    return false;
  int64_t *steps = NULL;
  bool has_some =
      ferry_job_rank(s->job) == 0 && ferry_series_find(s->outputs[field].path, &steps, error) > 0;
  free(steps);
  return ferry_job_max(s->job, has_some) > 0;
}

/* By the name as it was typed, so that a variable of the user's is not replaced unasked. */
static void check_field(const ferry_simulation *s, int field, ferry_error *error) {
  const char *typed = s->options.outputs[field];
  const ferry_field sliced = ferry_sliced_field(s, field), *values = &sliced;
  ferry_type type = real_type_for(values->type);
  ferry_name trial;
  snprintf(trial.text, sizeof trial.text, "%s%s", typed,
           !takes_records(s, field)  ? ""
           : ferry_dataset_of(typed) ? "[step=%d]"
                                     : ":[step=%d]");
  int count = ferry_names_vtk_image(typed) ? 1 : components_of(s, field);
  if (!will_be_cleared(s, field, error))
    ferry_array_close(
        ferry_grid_create_file(values->grid, ferry_name_at(trial.text, s->options.steps).text, type,
                               &s->stencil->fields[field].array, count, (ferry_stamp){0}, error));
  ferry_field_write_snapshot(values, NULL, 0, s->outputs[field].collection, false, error);
}

bool ferry_outputs_check(const ferry_simulation *s, ferry_error *error) {
  const ferry_simulation_options *o = &s->options;
  const ferry_grid *grid = s->facts.stepper->grid;
  ferry_type type = s->stencil->type;
  for (int k = 0; k < s->stencil->field_count && !error->status; k++)
    if (s->outputs[k].path)
      check_field(s, k, error);
  return ferry_grid_check_outputs(grid, type, NULL,
                                  o->image ? ferry_name_at(o->image, o->steps).text : NULL,
                                  o->checkpoint, error);
}

/* The outputs of one step. */
typedef struct {
  ferry_run_moment now;
  bool ends;
  int places[FIELDS], count; /* of each field in `fields`, if it is needed */
  ferry_field fields[FIELDS];
} due_outputs;

static bool is_due(const due_outputs *due, const ferry_run_file *output) {
  return output->path && (due->ends || output->kind == FERRY_SERIES);
}

static void write_field(ferry_simulation *s, const due_outputs *due, int field,
                        ferry_error *error) {
  const ferry_field *fields[FIELDS];
  int count = 0;
  for (int k = field; k < s->stencil->field_count; k++)
    if (s->writers[k] == field)
      fields[count++] = &due->fields[due->places[k]];
  ferry_run_write_fields(s->run, due->now, fields, count, &s->outputs[field], error);
}

static void write_outputs(ferry_simulation *s, const due_outputs *due, ferry_error *error) {
  if (is_due(due, &s->outputs[IMAGE_FILE]))
    ferry_run_write_field(s->run, due->now, &due->fields[due->places[s->options.image_field]], NULL,
                          &s->outputs[IMAGE_FILE], &s->facts.picture, error);

  /* An input is replaced only after all else is written. */
  int in_place[FIELDS];
  for (int k = 0; k < s->stencil->field_count; k++)
    in_place[k] = due->ends && ferry_is_same_array(s->outputs[k].path, s->inputs[k].path);
  ferry_job_combine(s->job, in_place, s->stencil->field_count, MPI_INT, MPI_MAX);
  for (int replacing = 0; replacing <= 1; replacing++)
    for (int k = 0; k < s->stencil->field_count; k++)
      if (is_due(due, &s->outputs[k]) && in_place[k] == replacing)
        write_field(s, due, k, error);
}

bool ferry_outputs_write(ferry_simulation *s, ferry_turn *take_steps, void *context,
                         ferry_error *error) {
  ferry_simulation_ending ending = s->facts.ending;
  ferry_run_moment now = {present_step(s), ending && ending != FERRY_SIMULATION_INTERRUPTED,
                          s->stencil->time != FERRY_TIMELESS, s->facts.stepper->time};
  due_outputs due = {now, ending};
  for (int k = 0; k < s->stencil->field_count; k++)
    if (is_due(&due, &s->outputs[s->writers[k]]) ||
        (k == s->options.image_field && is_due(&due, &s->outputs[IMAGE_FILE])))
      due.fields[due.places[k] = due.count++] = ferry_sliced_field(s, k);
  fields_aside aside = {0};
  bool overlaps = take_steps && ferry_fields_put_aside(due.fields, due.count, &aside) &&
                  ferry_job_offer_turns(s->job, take_steps, context);
  for (int k = 0; overlaps && k < due.count; k++)
    due.fields[k] = *aside.fields[k];
  write_outputs(s, &due, error);
  if (overlaps)
    ferry_job_end_turns(s->job);
  ferry_fields_aside_destroy(&aside);
  return !error->status;
}
