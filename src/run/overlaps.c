/* No output may replace an input, or another output. */
#include "state.h"

#include <string.h>

/* The run's files in one order, in which all that it writes come last. */
static int count_files(const ferry_run_options *o) {
  return o->input_count + 1 + 2 * o->output_count + 1;
}

static ferry_run_file file_at(const ferry_run_options *o, int index) {
  int output = index - o->input_count - 1;
  if (index < o->input_count)
    return o->inputs[index];
  if (output < 0)
    return (ferry_run_file){"--restart", o->restart};
  if (output < o->output_count)
    return o->outputs[output];
  if (output < 2 * o->output_count)
    return (ferry_run_file){"the list of snapshots",
                            o->outputs[output - o->output_count].collection};
  return (ferry_run_file){"--checkpoint", o->checkpoint};
}

/* A result may replace its own input, and a checkpoint the one that it continues. */
static bool may_replace(const ferry_run_options *o, int written, int other) {
  if (other < o->input_count)
    return file_at(o, written).own_input == &o->inputs[other];
  return other == written || (other == o->input_count && written == count_files(o) - 1);
}

/* Returns the first file before `end` that would be lost, or -1. */
static int find_victim(const ferry_run_options *o, int written, const char *path, int64_t step,
                       int end) {
  for (int other = 0; other < end; other++) {
    ferry_run_file file = file_at(o, other);
    if (file.path && !may_replace(o, written, other) &&
        ferry_is_same_array(path, path_at(&file, step).text))
      return other;
  }
  return -1;
}

bool ferry_run_overlaps(const ferry_run *run, int output, const char *path, int64_t step) {
  const ferry_run_options *o = &run->options;
  return find_victim(o, o->input_count + 1 + output, path, step, count_files(o)) >= 0;
}

bool ferry_run_check_overlaps(const ferry_run *run, int64_t step, ferry_error *error) {
  const ferry_run_options *o = &run->options;
  for (int written = o->input_count + 1; written < count_files(o); written++) {
    ferry_run_file file = file_at(o, written);
    ferry_name path = file.path ? path_at(&file, step) : (ferry_name){""};
    int victim = file.path ? find_victim(o, written, path.text, step, written) : -1;
    if (victim < 0)
      continue;
    ferry_run_file other = file_at(o, victim);
    return ferry_fail(error, FERRY_BAD_INPUT, "%s %s would overwrite %s %s. Name another file%s.",
                      file.option, path.text, other.option, path_at(&other, step).text,
                      strstr(path.text, ".nc") ? ", or a variable, as in FILE.nc:/NAME" : "");
  }
  return true;
}
