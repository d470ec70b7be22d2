#include "array_state.h"

#include "allocate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

ferry_array_file *ferry_array_new(const char *path, ferry_error *error) {
  size_t room = strlen(path) + 1;
  ferry_array_file *file = ferry_allocate(1, sizeof *file + room, error);
  if (file) {
    file->path = memcpy(file + 1, path, room);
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
  ferry_draft_discard(&file->draft);
  free(file);
}
