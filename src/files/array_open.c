#include "state.h"

#include <stdio.h>
#include <string.h>

static ferry_array_file *open_picked(const char *path, bool by_hdf5, ferry_error *error) {
  const char *name = ferry_dataset_of(path);
  size_t picks = name ? ferry_picks_length(name) : 0;
  /* A dataset's own name may end in brackets. */
  ferry_array_file *file =
      picks && picks < strlen(name)
          ? ferry_array_open_stored(path, (ferry_opening){0, by_hdf5}, &(ferry_error){0})
          : NULL;
  if (file)
    return file;
  file = ferry_array_open_stored(path, (ferry_opening){picks, by_hdf5}, error);
  if (file && (file->is_record ? ferry_pick_step(file, error)
                               : ferry_pick_records(file, path + strlen(path) - picks, error)))
    return file;
  ferry_array_close(file);
  return NULL;
}

ferry_array_file *ferry_array_inspect(const char *path, ferry_error *error) {
  return open_picked(path, !ferry_step_pick_of(path), error); /* HDF5 may show fewer records */
}

const ferry_format *ferry_format_to_replace(const char *path) {
  static const ferry_format table = {"a table of numbers"};
  const ferry_format *format = ferry_format_at(path);
  ferry_array_file *file =
      format->reading == FERRY_AS_TABLE ? ferry_array_inspect(path, &(ferry_error){0}) : NULL;
  format = file ? &table : format;
  ferry_array_close(file);
  return format;
}

void ferry_array_give_notice(const ferry_job *job, const ferry_array_file *file) {
  char topic[sizeof(ferry_error)];
  snprintf(topic, sizeof topic, "%s:%s", file->path, file->notice);
  if (file->notice[0] && ferry_is_news(job, topic))
    ferry_job_notice(job, "note: %s", topic);
}

ferry_array_file *ferry_array_open_columns(const char *path, int least, ferry_error *error) {
  ferry_array_file *file = open_picked(path, false, error);
  if (file && file->doubt.status && least < 2) {
    ferry_error_set(error, file->doubt.status, "%s", file->doubt.message);
    ferry_array_close(file);
    return NULL;
  }
  if (file && ferry_program_job())
    ferry_array_give_notice(ferry_program_job(), file);
  return file;
}

ferry_array_file *ferry_array_open(const char *path, ferry_error *error) {
  return ferry_array_open_columns(path, 1, error);
}

int ferry_column_of_axis(const ferry_array_file *file, int axis, int axes) {
  size_t named = strspn(file->column_axes, &"zyx"[3 - axes]);
  return named < (size_t)axes ? axis
                              : (int)(strchr(file->column_axes, "xyz"[axis]) - file->column_axes);
}

double ferry_array_opened_at(const ferry_array_file *file) {
  return file->opened;
}

int64_t ferry_array_read_trailer(const ferry_array_file *file, void *to, int64_t room) {
  int64_t start = ferry_array_end(file);
  int64_t bytes = file->reader == &ferry_npy_reader ? file->status.st_size - start : 0;
  return ferry_read_at(file->descriptor, to, bytes < room ? bytes : room, start) ? bytes : -1;
}
