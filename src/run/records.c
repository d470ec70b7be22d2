/* A checkpoint's records of what its run has written; docs/formats.md specifies them. Without
 * them a restart only takes more care: it replaces no result until it has finished. */
#include "state.h"

#include "base/hash.h"
#include "grid/grid.h"

enum { KEY, NUMBER, MARK, WORDS };
_Static_assert(WORDS *FERRY_MOST_OUTPUTS <= FERRY_MOST_RECORD_WORDS, "all outputs must fit");

static uint64_t key_of(const ferry_run_file *file) {
  return ferry_hash_next(ferry_hash_text(0, file->option), file->kind);
}

void ferry_run_load_records(ferry_run *run) {
  uint64_t words[FERRY_MOST_RECORD_WORDS];
  int count = ferry_checkpoint_read_records(run->options.restart, words);
  run->knows_records = count >= 0;
  for (int at = 0; at + WORDS <= count; at += WORDS)
    for (int k = 0; k < run->options.output_count; k++)
      if (run->options.outputs[k].path && words[at + KEY] == key_of(&run->options.outputs[k]))
        run->outputs[k].record =
            (output_record){true, (int64_t)words[at + NUMBER], words[at + MARK]};
}

void ferry_run_save_records(const ferry_run *run) {
  uint64_t words[FERRY_MOST_RECORD_WORDS];
  int count = 0;
  for (int k = 0; k < run->options.output_count; k++) {
    const output_record *record = &run->outputs[k].record;
    if (!record->exists)
      continue;
    words[count + KEY] = key_of(&run->options.outputs[k]);
    words[count + NUMBER] = (uint64_t)record->number;
    words[count + MARK] = record->mark;
    count += WORDS;
  }
  if (run->owns_checkpoint)
    ferry_checkpoint_write_records(run->options.checkpoint, words, count);
}

bool ferry_run_owns_result(const ferry_run *run, int output) {
  const ferry_run_file *file = &run->options.outputs[output];
  const output_record *record = &run->outputs[output].record;
  return record->exists && file->kind == FERRY_RESULT && record->mark &&
         record->mark ==
             ferry_output_stamp(ferry_name_beside(file->path, (int)record->number).text);
}
