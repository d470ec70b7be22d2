/* A run's start and end: what it refuses, what it locks, and what it clears away. */
#include "state.h"

#include "grid/grid.h"

#include <inttypes.h>
#include <stdlib.h>

static bool take_lock(ferry_lock *lock, const char *option, const char *path, ferry_error *error) {
  return ferry_lock_take(lock, path) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s %s is in use by a run that is still going on. Wait for its end, or give "
                    "this one other names.",
                    option, path);
}

static bool claim_checkpoint(ferry_run *run, ferry_error *error) {
  const ferry_run_options *o = &run->options;
  if (!take_lock(&run->checkpoint_lock, "--checkpoint", o->checkpoint, error))
    return false;
  run->owns_checkpoint = ferry_is_same_file(o->checkpoint, o->restart);
  return run->owns_checkpoint || o->force || !ferry_output_exists(o->checkpoint) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "--checkpoint %s is there already, from an earlier run. Continue that run with "
                    "--restart %s, or add --force to replace it.",
                    o->checkpoint, o->checkpoint);
}

static void claim_files(ferry_run *run, ferry_error *error) {
  const ferry_run_options *o = &run->options;
  int64_t every = o->snapshot_every, next = every ? (o->first_step / every + 1) * every : 0;
  if (every && next < o->last_step)
    ferry_run_check_overlaps(run, next, error);
  if (!ferry_run_check_overlaps(run, o->last_step, error) || error->status ||
      (o->checkpoint && !claim_checkpoint(run, error)))
    return;
  if (o->restart)
    ferry_run_load_records(run);
  for (int k = 0; k < o->output_count && !error->status; k++) {
    const ferry_run_file *file = &o->outputs[k];
    if (file->path && file->kind != FERRY_RESULT)
      take_lock(&run->outputs[k].lock, file->option, file->path, error);
    if (file->path && !o->force && !ferry_names_hdf5_output(file->path) &&
        ferry_is_checkpoint(file->path))
      ferry_error_set(error, FERRY_BAD_INPUT,
                      "%s %s would overwrite a checkpoint. Name another file, or add --force.",
                      file->option, file->path);
  }
}

ferry_run *ferry_run_create(const ferry_job *job, const ferry_run_options *options,
                            ferry_error *error) {
  ferry_run *run = NULL;
  if (options->output_count < 0 || options->output_count > FERRY_MOST_OUTPUTS)
    ferry_error_set(error, FERRY_BAD_INPUT, "a run has up to %d outputs, not %d.",
                    FERRY_MOST_OUTPUTS, options->output_count);
  else
    run =
        ferry_allocate(1, sizeof *run + (size_t)options->output_count * sizeof(run_output), error);
  if (!ferry_job_agree(job, error) || !run) {
    free(run);
    return NULL;
  }
  run->job = job;
  run->options = *options;
  if (ferry_job_rank(job) == 0)
    claim_files(run, error);
  if ((run->stop = ferry_stop_create(job, options->time_limit, error)))
    return run;
  ferry_run_destroy(run);
  return NULL;
}

void ferry_run_destroy(ferry_run *run) {
  if (!run)
    return;
  for (int k = 0; k < run->options.output_count; k++) {
    ferry_lock_release(&run->outputs[k].lock);
    free(run->outputs[k].doomed);
  }
  ferry_lock_release(&run->checkpoint_lock);
  ferry_stop_destroy(run->stop);
  free(run);
}

static void clear_away(ferry_run *run, ferry_error *error) {
  const ferry_run_options *o = &run->options;
  if (o->checkpoint)
    ferry_remove_dead_drafts(o->checkpoint, false);
  for (int k = 0; k < o->output_count && !error->status; k++) {
    const ferry_run_file *file = &o->outputs[k];
    run_output *own = &run->outputs[k];
    for (int beside = 0; file->path && beside <= 2; beside++)
      ferry_remove_dead_drafts(ferry_name_beside(file->path, beside).text, is_series(file));
    if (file->collection)
      ferry_remove_dead_drafts(file->collection, false);
    if (own->doomed_count && ferry_series_remove(file->path, own->doomed, own->doomed_count, error))
      ferry_job_notice(run->job,
                       "note: --force has removed the snapshots from %s to %s: %" PRId64 " in all.",
                       path_at(file, own->doomed[0]).text,
                       path_at(file, own->doomed[own->doomed_count - 1]).text, own->doomed_count);
  }
}

bool ferry_run_check_series(ferry_run *run, ferry_error *error) {
  bool looks =
      ferry_job_agree(run->job, error) && ferry_job_rank(run->job) == 0 && !run->has_checked_series;
  for (int k = 0; looks && k < run->options.output_count && !error->status; k++)
    if (is_series(&run->options.outputs[k]))
      ferry_run_check_snapshots(run, k, error);
  run->has_checked_series = true;
  return ferry_job_agree(run->job, error);
}

bool ferry_run_begin(ferry_run *run, ferry_error *error) {
  if (ferry_run_check_series(run, error) && ferry_job_rank(run->job) == 0)
    clear_away(run, error);
  return ferry_job_agree(run->job, error);
}

/* A stamp is of a whole file, so a dataset must be known by its name too. */
bool ferry_run_has_replaced(const ferry_run *run, const ferry_run_file *input) {
  bool has = false;
  for (int k = 0; input->path && k < run->options.output_count; k++) {
    const ferry_run_file *output = &run->options.outputs[k];
    const output_record *record = &run->outputs[k].record;
    has |= record->exists && output->own_input == input && record->number == OVER_ITS_INPUT &&
           record->mark == ferry_output_stamp(input->path) &&
           (!ferry_dataset_of(input->path) || ferry_is_same_array(output->path, input->path));
  }
  return ferry_job_max(run->job, has) > 0;
}

bool ferry_run_should_stop(ferry_run *run) {
  return ferry_stop_requested(run->stop);
}

void ferry_run_explain_stop(const ferry_run *run, const char *when, ferry_error *error) {
  ferry_stop_explain(run->stop, when, run->options.checkpoint, error);
}
