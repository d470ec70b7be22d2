/* A checkpoint's records of what its run has written; docs/checkpoint-format.md specifies them.
 * Without them a restart only takes more care: it replaces no result until it has finished.
 *
 * They follow the checkpoint's trailer, since the checkpoint must reach the disk before the
 * outputs, and one file is all that a restart needs. A result is known by its file's stamp, so
 * that it is replaced only if it is certainly the run's. A series is known by a sample of its
 * last snapshot, so that a copied folder still restarts. */
#include "state.h"

#include "base/hash.h"
#include "grid/grid.h"

enum { KEY, NUMBER, MARK, WORDS };
_Static_assert(WORDS *FERRY_MOST_OUTPUTS <= FERRY_MOST_RECORD_WORDS, "all outputs must fit");

static uint64_t key_of(const ferry_run_file *file) {
  return ferry_hash_next(ferry_hash_text(0, file->option), file->kind);
}

void ferry_run_load_records(ferry_run *run) {
  ferry_records stored;
  run->knows_records = ferry_checkpoint_read_records(run->options.restart, &stored);
  for (const uint64_t *words = stored.words; words + WORDS <= stored.words + stored.count;
       words += WORDS)
    for (int k = 0; k < run->options.output_count; k++)
      if (run->options.outputs[k].path && words[KEY] == key_of(&run->options.outputs[k]))
        run->outputs[k].record = (output_record){true, (int64_t)words[NUMBER], words[MARK]};
}

static ferry_records records_of(const ferry_run *run) {
  ferry_records all = {0};
  for (int k = 0; k < run->options.output_count; k++) {
    const output_record *record = &run->outputs[k].record;
    if (!record->exists)
      continue;
    all.words[all.count + KEY] = key_of(&run->options.outputs[k]);
    all.words[all.count + NUMBER] = (uint64_t)record->number;
    all.words[all.count + MARK] = record->mark;
    all.count += WORDS;
  }
  return all;
}

void ferry_run_save_records(const ferry_run *run) {
  ferry_records records = records_of(run);
  if (run->owns_checkpoint)
    ferry_checkpoint_replace_records(run->options.checkpoint, &records);
}

bool ferry_run_write_checkpoint(ferry_run *run, const ferry_checkpoint *contents,
                                ferry_error *error) {
  ferry_records records = records_of(run);
  run->owns_checkpoint |=
      ferry_checkpoint_write_with(run->options.checkpoint, contents, &records, error);
  return !error->status;
}

bool ferry_run_owns_result(const ferry_run *run, int output) {
  const ferry_run_file *file = &run->options.outputs[output];
  const output_record *record = &run->outputs[output].record;
  return record->exists && file->kind == FERRY_RESULT && record->mark &&
         record->mark ==
             ferry_output_stamp(ferry_name_beside(file->path, (int)record->number).text);
}
