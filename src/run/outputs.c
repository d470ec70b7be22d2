/* Where an output goes: to its own name, or beside a file that the run may not replace. */
#include "state.h"

#include "grid/grid.h"
#include "job/job.h"

static int index_of(const ferry_run *run, const ferry_run_file *output) {
  return (int)(output - run->options.outputs);
}

/* The snapshots after step 0 were found to be this run's when it began. */
static bool may_replace(const ferry_run *run, int k, ferry_run_moment moment, int beside) {
  const output_record *record = &run->outputs[k].record;
  bool is_snapshot = is_series(&run->options.outputs[k]) && moment.step > 0;
  return (beside == 0 && (moment.is_finished || run->options.force || is_snapshot)) ||
         (ferry_run_owns_result(run, k) && greater(record->number, 0) == beside);
}

static int choose_place(const ferry_run *run, int k, ferry_run_moment moment) {
  ferry_name home = path_at(&run->options.outputs[k], moment.step);
  for (int beside = 0;; beside++) {
    ferry_name path = ferry_name_beside(home.text, beside);
    bool is_free = may_replace(run, k, moment, beside) || !ferry_output_exists(path.text);
    if (is_free && !ferry_run_overlaps(run, k, path.text, moment.step))
      return beside;
  }
}

/* Writing one output changes the stamps of all in its HDF5 file. So those that others have changed
 * are given up before, and the rest are stamped anew afterwards. */
static void give_up_changed_results(ferry_run *run) {
  for (int k = 0; k < run->options.output_count; k++)
    if (!is_series(&run->options.outputs[k]) && !ferry_run_owns_result(run, k))
      run->outputs[k].record.exists = false;
}

const char *ferry_run_place(ferry_run *run, ferry_run_moment moment, const ferry_run_file *output) {
  if (!output || !output->path)
    return NULL;
  run_output *own = &run->outputs[index_of(run, output)];
  if (ferry_job_rank(run->job) == 0) {
    give_up_changed_results(run);
    own->beside =
        output->kind == FERRY_GROWING ? 0 : choose_place(run, index_of(run, output), moment);
    if (is_series(output) && !own->record.exists) { /* in case of a kill just after the first */
      own->record = (output_record){true, moment.step};
      ferry_run_save_records(run);
    }
  }
  ferry_broadcast(run->job, &own->beside, sizeof own->beside, 0);
  own->path = ferry_name_beside(path_at(output, moment.step).text, own->beside);
  own->step = moment.step;
  own->is_placed = true;
  return own->path.text;
}

const char *ferry_run_path(const ferry_run *run, const ferry_run_file *output) {
  const char *path = run->outputs[index_of(run, output)].path.text;
  return *path ? path : NULL;
}

static void record_output(ferry_run *run, int k, ferry_error *error) {
  const ferry_run_file *file = &run->options.outputs[k];
  run_output *own = &run->outputs[k];
  output_record earlier = own->record;
  if (own->beside)
    ferry_job_notice(run->job,
                     "note: %s is not this run's, and stays as it was. The state so far is in %s",
                     path_at(file, own->step).text, own->path.text);
  if (is_series(file)) {
    bool is_sampled = run->options.checkpoint && !own->beside;
    own->record =
        (output_record){true, own->step, is_sampled ? ferry_output_sample(own->path.text) : 0};
    return;
  }
  bool is_input = file->own_input && ferry_is_same_array(own->path.text, file->own_input->path);
  own->record = (output_record){true, is_input ? OVER_ITS_INPUT : own->beside};
  if (earlier.exists && earlier.number > 0 && earlier.number != own->beside)
    ferry_output_remove(ferry_name_beside(file->path, (int)earlier.number).text, error);
}

static void record_outputs(ferry_run *run, ferry_error *error) {
  const ferry_run_options *o = &run->options;
  for (int k = 0; k < o->output_count; k++)
    if (run->outputs[k].is_placed && o->outputs[k].kind != FERRY_GROWING)
      record_output(run, k, error);
  for (int k = 0; k < o->output_count; k++) {
    output_record *record = &run->outputs[k].record;
    if (record->exists && !is_series(&o->outputs[k]))
      record->mark =
          ferry_output_stamp(ferry_name_beside(o->outputs[k].path, (int)record->number).text);
  }
  ferry_run_save_records(run);
}

bool ferry_run_record(ferry_run *run, ferry_error *error) {
  if (ferry_job_agree(run->job, error) && ferry_job_rank(run->job) == 0)
    record_outputs(run, error);
  for (int k = 0; k < run->options.output_count; k++)
    run->outputs[k].is_placed = false;
  return ferry_job_agree(run->job, error);
}

/* Collective. */
static const char *original_of(const ferry_run *run, const ferry_run_file *array) {
  const char *input = array && array->own_input ? array->own_input->path : NULL;
  return input && ferry_job_max(run->job, ferry_is_same_array(array->path, input)) > 0 ? input
                                                                                       : NULL;
}

static bool write_output(ferry_run *run, ferry_run_moment moment, ferry_field_output output,
                         const ferry_run_file *array, const ferry_run_file *image,
                         ferry_error *error) {
  if (!ferry_job_agree(run->job, error))
    return false;
  bool is_first = !run->options.restart && array && !ferry_run_path(run, array);
  output.path = ferry_run_place(run, moment, array);
  output.when = (ferry_stamp){moment.step >= 0, moment.has_time, moment.step < 0 ? 0 : moment.step,
                              moment.time};
  output.original = original_of(run, array);
  if (output.picture)
    output.picture->path = ferry_run_place(run, moment, image);
  ferry_fields_write_listed(&output, output.path ? array->collection : NULL, is_first, error);
  return ferry_run_record(run, error);
}

bool ferry_run_write_field(ferry_run *run, ferry_run_moment moment, const ferry_field *field,
                           const ferry_run_file *array, const ferry_run_file *image,
                           ferry_picture *picture, ferry_error *error) {
  ferry_field_output output = {&field, 1, .picture = image ? picture : NULL};
  return write_output(run, moment, output, array, image, error);
}

bool ferry_run_write_fields(ferry_run *run, ferry_run_moment moment,
                            const ferry_field *const *fields, int count,
                            const ferry_run_file *array, ferry_error *error) {
  if (count < 1 || count > FERRY_MOST_FIELDS)
    ferry_error_set(error, FERRY_BAD_INPUT, "an output takes 1 to %d fields.", FERRY_MOST_FIELDS);
  for (int k = 1; k < count && !error->status; k++)
    if (!fields[0] || !fields[k] || fields[k]->grid != fields[0]->grid)
      ferry_error_set(error, FERRY_BAD_INPUT, "the fields of an output need one grid.");
  return write_output(run, moment, (ferry_field_output){fields, count}, array, NULL, error);
}
