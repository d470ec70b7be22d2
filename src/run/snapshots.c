/* The snapshots that are on disk before a run begins. Step 0 is never one: u0.npy is the usual name
 * for what goes into u%d.npy. */
#include "state.h"

#include <inttypes.h>

static bool is_written(const ferry_run_options *o, int64_t step) {
  return step == o->last_step || (step > o->first_step && step < o->last_step &&
                                  o->snapshot_every && step % o->snapshot_every == 0);
}

/* Leaves out the run's other files, and returns how many steps remain. */
static int64_t keep_snapshots(const ferry_run *run, int output, int64_t *steps, int64_t count,
                              ferry_error *error) {
  int64_t kept = 0;
  for (int64_t k = 0; k < count; k++) {
    ferry_name path = path_at(&run->options.outputs[output], steps[k]);
    bool overlaps = ferry_run_overlaps(run, output, path.text, steps[k]);
    if (overlaps && is_written(&run->options, steps[k]))
      ferry_run_check_overlaps(run, steps[k], error);
    if (!overlaps && steps[k] > 0)
      steps[kept++] = steps[k];
  }
  return kept;
}

/* A killed run may have written some after its checkpoint, and its user may have moved any away. */
static bool is_continued(const ferry_run *run, int output, int64_t latest) {
  const output_record *record = &run->outputs[output].record;
  if (!run->knows_records || !record->exists)
    return run->options.restart && !run->knows_records;
  ferry_name last = path_at(&run->options.outputs[output], record->number);
  if (!ferry_output_exists(last.text))
    return latest <= run->options.first_step || latest < record->number;
  return !record->mark || record->mark == ferry_output_sample(last.text);
}

static bool check_mixing(const ferry_run *run, int output, const int64_t *steps, int64_t count,
                         ferry_error *error) {
  const ferry_run_options *o = &run->options;
  const ferry_run_file *file = &o->outputs[output];
  int64_t latest = steps[count - 1];
  if (!is_continued(run, output, latest))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s %s has another run's snapshots: %" PRId64 ", up to %s. Give this run "
                      "other names%s, or add --force to remove %s.",
                      file->option, file->path, count, path_at(file, latest).text,
                      o->restart ? "" : ", continue that one with --restart",
                      o->restart ? "those after the checkpoint" : "them");
  return latest <= o->last_step ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s %s has snapshots up to %s, beyond this restart's last step. Raise --steps, "
                    "or add --force to remove those after the checkpoint.",
                    file->option, file->path, path_at(file, latest).text);
}

bool ferry_run_check_snapshots(ferry_run *run, int output, ferry_error *error) {
  run_output *own = &run->outputs[output];
  int64_t count = ferry_series_find(run->options.outputs[output].path, &own->doomed, error);
  count = keep_snapshots(run, output, own->doomed, count, error);
  if (error->status ||
      (count && !run->options.force && !check_mixing(run, output, own->doomed, count, error)))
    return false;
  int64_t kept = count;
  while (run->options.force && kept > 0 && own->doomed[kept - 1] > run->options.first_step)
    kept--;
  if (kept > 0) { /* they are this run's from now on, whatever its checkpoint knew */
    int64_t last = own->doomed[kept - 1];
    own->record = (output_record){
        true, last, ferry_output_sample(path_at(&run->options.outputs[output], last).text)};
  }
  for (int64_t k = kept; k < count; k++)
    own->doomed[own->doomed_count++] = own->doomed[k];
  return true;
}
