/* The program's files, under the rules of <ferry/run.h>. */
#include "poisson.h"

bool files_claim(run_state *run, ferry_error *error) {
  const settings *s = run->settings;
  for (int k = 0; k < INPUTS; k++)
    run->input_files[k] = (ferry_run_file){s->inputs[k].option, s->inputs[k].path};
  run->outputs[OUTPUT] =
      (ferry_run_file){"--output", s->output, .own_input = &run->input_files[INITIAL]};
  run->outputs[IMAGE] = (ferry_run_file){"--image", s->image};
  run->outputs[HISTORY] = (ferry_run_file){"--history", s->history};
  ferry_run_options options = {.inputs = run->input_files,
                               .input_count = INPUTS,
                               .outputs = run->outputs,
                               .output_count = OUTPUTS,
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
         history_write(run, ferry_run_place(run->rules, end, &run->outputs[HISTORY]), error) &&
         ferry_run_record(run->rules, error);
}
