/* One record of an array: FILE:/NAME[2] by its place, and FILE:/NAME[step=200] by its step. */
#include "state.h"

#include "base/base.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

size_t ferry_picks_length(const char *name) {
  size_t all = strlen(name), end = all;
  for (const char *open; end > 0 && name[end - 1] == ']' && (open = memrchr(name, '[', end));
       end = (size_t)(open - name)) {
    char *after;
    strtoll(open + 1, &after, 10);
    if (after == open + 1 || after != name + end - 1)
      break;
  }
  return all - end;
}

/* Its time, or else its first. */
static int record_axis(const ferry_array_file *file) {
  for (int k = 0; k < file->layout.shape.axes; k++) {
    ferry_axis axis;
    ferry_array_close(ferry_open_axis(file, k, &axis));
    if (axis.role == 'T')
      return k;
  }
  return 0;
}

bool ferry_pick_records(ferry_array_file *file, const char *picks, ferry_error *error) {
  for (char *end; *picks; picks = end + 1) {
    int axis = record_axis(file);
    int64_t index = strtoll(picks + 1, &end, 10);
    int64_t size = file->layout.shape.axes ? file->layout.shape.size[axis] : 0;
    if (index < -size || index >= size)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s is not there: the array has %" PRId64 " records, which count from 0.",
                        file->path, size);
    ferry_view_pick(file, axis, index < 0 ? index + size : index);
  }
  return true;
}

int64_t *ferry_record_steps(const ferry_array_file *file, int64_t *count) {
  ferry_axis axis;
  ferry_error ignored = {0};
  ferry_array_file *time = file->layout.shape.axes ? ferry_open_axis(file, 0, &axis) : NULL;
  bool is_ferrys = time && axis.role == 'T' &&
                   strcmp(time->reader->attribute(time, "source").text, "Ferry") == 0;
  int64_t *steps = is_ferrys ? ferry_allocate(time->rows + 1, sizeof *steps, &ignored) : NULL;
  *count = steps && ferry_array_read(time, (ferry_block){{0, time->rows}, {0, 1}}, FERRY_I64, steps,
                                     &ignored)
               ? time->rows
               : 0;
  ferry_array_close(time);
  return steps;
}

bool ferry_pick_step(ferry_array_file *file, ferry_error *error) {
  int64_t count, *steps = ferry_record_steps(file, &count), record = 0;
  while (record < count && steps[record] != file->record_step)
    record++;
  free(steps);
  if (record == count)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s is not there: no run of Ferry's wrote a record at that step. Name one by "
                      "its place, as in %s:%s[-1] for the last.",
                      file->path, file->disk_path, file->dataset_name);
  ferry_view_pick(file, 0, record);
  return true;
}
