#include "state.h"

#include "base/base.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

ferry_array_file *ferry_array_new(const char *path, ferry_error *error) {
  size_t room = strlen(path) + 1;
  ferry_array_file *file = ferry_allocate(1, sizeof *file + 3 * room, error);
  if (file) {
    file->path = memcpy(file + 1, path, room);
    const char *name = ferry_dataset_of(path), *step = name ? ferry_step_pick_of(name) : NULL;
    file->disk_path = memcpy(file->path + room, path, name ? (size_t)(name - 1 - path) : room);
    if (name)
      file->dataset_name =
          memcpy(file->disk_path + room, name, step ? (size_t)(step - name) : strlen(name));
    file->is_record = step;
    file->record_step = step ? strtoll(strchr(step, '=') + 1, NULL, 10) : 0;
    file->descriptor = -1;
    pthread_mutex_init(&file->turn, NULL);
  }
  return file;
}

const ferry_shape *ferry_array_shape(const ferry_array_file *file) {
  return &file->layout.shape;
}

const char *ferry_array_path(const ferry_array_file *file) {
  return file->path;
}

bool ferry_array_is_created_as(const ferry_array_file *file, ferry_type type) {
  return file->job && file->type == type;
}

bool ferry_array_fits(const ferry_array_file *file, ferry_type type) {
  ferry_element stored = file->layout.element, wanted = ferry_element_of(type);
  if (file->encoding.packed)
    stored = ferry_element_of(file->encoding.in_f32 ? FERRY_F32 : FERRY_F64);
  if (stored.kind == wanted.kind || stored.kind == 'b')
    return stored.size <= wanted.size;
  return stored.kind != 'f' && wanted.kind != 'u' && stored.size < wanted.size;
}

int64_t ferry_array_end(const ferry_array_file *file) {
  return file->layout.data_offset + file->data_bytes;
}

int64_t ferry_array_rows(const ferry_array_file *file) {
  return file->rows;
}

int64_t ferry_array_columns(const ferry_array_file *file) {
  return file->columns;
}

void ferry_array_end_draft(ferry_array_file *file) {
  ferry_draft_discard(&file->draft);
  if (file->joined_draft[0])
    ferry_forget_draft(file->joined_draft);
  file->joined_draft[0] = '\0';
  if (file->open_outputs.le_prev)
    LIST_REMOVE(file, open_outputs);
  file->open_outputs.le_prev = NULL;
}

void ferry_array_close(ferry_array_file *file) {
  if (!file)
    return;
  if (file->descriptor >= 0)
    close(file->descriptor);
  if (file->reader && file->reader->close)
    file->reader->close(file);
  pthread_mutex_destroy(&file->turn);
  ferry_free_sources(file);
  ferry_array_end_draft(file);
  free(file);
}
