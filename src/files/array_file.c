#include "state.h"

#include "base/base.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *ferry_dataset_of(const char *path) {
  const char *marker = strcasestr(path, ".h5:");
  marker = marker ? marker : strcasestr(path, ".hdf5:");
  return marker ? strchr(marker, ':') + 1 : NULL;
}

static int disk_path_length(const char *path) {
  const char *dataset = ferry_dataset_of(path);
  return (int)(dataset ? (size_t)(dataset - 1 - path) : strlen(path));
}

bool ferry_is_same_array(const char *first, const char *second) {
  if (!first || !second)
    return false;
  const char *a = ferry_dataset_of(first), *b = ferry_dataset_of(second);
  char one[PATH_MAX], other[PATH_MAX];
  snprintf(one, sizeof one, "%.*s", disk_path_length(first), first);
  snprintf(other, sizeof other, "%.*s", disk_path_length(second), second);
  return ferry_is_same_file(one, other) &&
         (!a || !b || strcmp(a + strspn(a, "/"), b + strspn(b, "/")) == 0);
}

ferry_array_file *ferry_array_new(const char *path, ferry_error *error) {
  size_t room = strlen(path) + 1;
  ferry_array_file *file = ferry_allocate(1, sizeof *file + 2 * room, error);
  if (file) {
    file->path = memcpy(file + 1, path, room);
    file->disk_path = memcpy(file->path + room, path, (size_t)disk_path_length(path));
    file->descriptor = -1;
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

int64_t ferry_array_rows(const ferry_array_file *file) {
  return file->rows;
}

int64_t ferry_array_columns(const ferry_array_file *file) {
  return file->columns;
}

void ferry_array_close(ferry_array_file *file) {
  if (!file)
    return;
  if (file->descriptor >= 0)
    close(file->descriptor);
  if (file->dataset > 0)
    ferry_hdf5_close(file);
  ferry_draft_discard(&file->draft);
  free(file);
}
