/* The program's files, under the rules of <ferry/run.h>. */
#include "poisson.h"

#include <string.h>

/* One for each axis that a grid may have. */
static void name_fluxes(run_state *run, ferry_error *error) {
  static const char *const options[] = {"--output-flux", "--output-flux (y)", "--output-flux (z)"};
  const char *path = run->settings->output_flux, *suffix = strrchr(path, '.');
  if (!suffix || (strcasecmp(suffix, ".nc") != 0 && strcasecmp(suffix, ".h5") != 0 &&
                  strcasecmp(suffix, ".hdf5") != 0))
    ferry_error_set(
        error, FERRY_BAD_INPUT,
        "--output-flux %s must be a .nc or .h5 file, with no dataset: it gets one for each axis.",
        path);
  size_t room = strlen(path) + sizeof ":/flux_x";
  for (int axis = 0; axis < 3 && (run->flux_paths[axis] = allocate(1, room, error)); axis++) {
    snprintf(run->flux_paths[axis], room, "%s:/flux_%c", path, "xyz"[axis]);
    run->outputs[FLUX + axis] = (ferry_run_file){options[axis], run->flux_paths[axis]};
  }
}

bool files_claim(run_state *run, ferry_error *error) {
  const settings *s = run->settings;
  if (s->output_flux)
    name_fluxes(run, error);
  for (int k = 0; k < ARGUMENTS; k++)
    run->input_files[k] = (ferry_run_file){s->inputs[k].option, s->inputs[k].path};
  run->outputs[OUTPUT] =
      (ferry_run_file){"--output", s->output, .own_input = &run->input_files[INITIAL]};
  run->outputs[IMAGE] = (ferry_run_file){"--image", s->image};
  run->outputs[HISTORY] = (ferry_run_file){"--history", s->history};
  ferry_run_options options = {.inputs = run->input_files,
                               .input_count = ARGUMENTS,
                               .outputs = run->outputs,
                               .output_count = s->output_flux ? OUTPUTS : FLUX,
                               .checkpoint = s->checkpoint,
                               .restart = s->restart,
                               .time_limit = s->time_limit,
                               .force = s->force};
  return (run->rules = ferry_run_create(run->job, &options, error));
}

bool files_write(run_state *run, ferry_error *error) {
  ferry_run_moment end = {.step = -1, .is_finished = !fell_short(run)};
  inputs_close(run); /* a file that is being read cannot become its own spare */
  return ferry_run_write_field(run->rules, end, run->facts->solution, &run->outputs[OUTPUT],
                               &run->outputs[IMAGE], &run->picture, error) &&
         flows_write(run, end, error) &&
         history_write(run, ferry_run_place(run->rules, end, &run->outputs[HISTORY]), error) &&
         ferry_run_record(run->rules, error);
}

void files_release(run_state *run) {
  ferry_run_destroy(run->rules);
  for (int axis = 0; axis < 3; axis++)
    free(run->flux_paths[axis]);
}
