#include "state.h"

#include "base/base.h"
#include "hdf5_dataset.h"

#include <inttypes.h>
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

bool ferry_array_measure(ferry_array_file *file, ferry_error *error) {
  const ferry_shape *shape = &file->header.shape;
  bool overflow = false;
  file->rows = shape->axes ? shape->size[0] : 1;
  file->columns = 1;
  for (int axis = 1; axis < shape->axes; axis++)
    overflow |= shape->size[axis] < 0 ||
                __builtin_mul_overflow(file->columns, shape->size[axis], &file->columns);
  overflow |= __builtin_mul_overflow(file->columns, file->header.element.size, &file->data_bytes);
  overflow |= __builtin_mul_overflow(file->data_bytes, file->rows, &file->data_bytes);
  return (!overflow && file->rows >= 0 && file->data_bytes < INT64_MAX / 2) ||
         ferry_fail(error, FERRY_BAD_INPUT, "%s has the shape %s, which no file can hold.",
                    file->path, ferry_describe_shape(shape).text);
}

static bool lies_within(ferry_range range, int64_t size) {
  return range.begin >= 0 && range.size >= 0 && range.size <= size - range.begin;
}

bool ferry_array_check_block(const ferry_array_file *file, ferry_block *block, ferry_error *error) {
  if (block->pitch == 0)
    block->pitch = block->columns.size;
  return (lies_within(block->rows, file->rows) && lies_within(block->columns, file->columns) &&
          block->pitch >= block->columns.size) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "the block [%" PRId64 " : %" PRId64 "][%" PRId64 " : %" PRId64
                    "] with pitch %" PRId64 " does not fit %s, whose shape is %s.",
                    block->rows.begin, block->rows.size, block->columns.begin, block->columns.size,
                    block->pitch, file->path, ferry_describe_shape(&file->header.shape).text);
}

const ferry_shape *ferry_array_shape(const ferry_array_file *file) {
  return &file->header.shape;
}

const char *ferry_array_path(const ferry_array_file *file) {
  return file->path;
}

bool ferry_array_is_created_as(const ferry_array_file *file, ferry_type type) {
  return file->job && ferry_element_is(file->header.element, type);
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
