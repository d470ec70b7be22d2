/* Writing a box: one pwrite for each tile. Short lines that are adjacent in the file are joined. */
#include "state.h"

#include "base/base.h"

#include <fcntl.h>
#include <stdlib.h>

enum { LONG_RUN_BYTES = 1 << 16, BUFFER_BYTES = 1 << 20 };

static void pack(const ferry_box *box, const ferry_range *tile, int value_size, const char *from,
                 char *buffer) {
  int64_t size[FERRY_MOST_AXES];
  int axes = box->axes, along = ferry_lines_of(axes, tile, size);
  ferry_range at[FERRY_MOST_AXES];
  ferry_first_tile(axes, tile, size, at);
  do {
    ferry_line line = {
        .from = from + ferry_offset_of(axes, at, tile, box->memory_stride) * value_size,
        .to = buffer + ferry_offset_of(axes, at, tile, box->file_stride) * value_size,
        .count = size[along],
        .from_step = box->memory_stride[along] * value_size,
        .to_step = box->file_stride[along] * value_size};
    ferry_copy_line(line, value_size);
  } while (ferry_next_tile(axes, tile, size, at));
}

/* The disk starts on a long run at once, so that little is left for the commit to wait for. */
static bool write_run(const ferry_array_file *file, const char *from, int64_t bytes,
                      int64_t offset) {
  if (!ferry_write_at(file->descriptor, from, bytes, offset))
    return false;
  if (bytes >= BUFFER_BYTES && !file->draft_is_bare)
    sync_file_range(file->descriptor, offset, bytes, SYNC_FILE_RANGE_WRITE);
  return true;
}

static bool write_box(const ferry_array_file *file, const ferry_box *box, ferry_type type,
                      char *from, ferry_error *error) {
  int size = ferry_element_of(type).size, axes = box->axes;
  ferry_tiling tiling = ferry_box_tiling(
      box, (ferry_tile_limits){.buffer = BUFFER_BYTES / size, .long_run = LONG_RUN_BYTES / size});
  ferry_range tile[FERRY_MOST_AXES];
  ferry_first_tile(axes, box->range, tiling.size, tile);
  char *buffer = tiling.direct ? NULL : ferry_allocate_pages(tiling.values * size, error);
  bool written = tiling.direct || buffer;
  for (bool more = written; more;
       more = written && ferry_next_tile(axes, box->range, tiling.size, tile)) {
    char *corner = from + ferry_offset_of(axes, tile, box->range, box->memory_stride) * size;
    if (buffer)
      pack(box, tile, size, corner, buffer);
    int64_t first = ferry_offset_of(axes, tile, NULL, box->file_stride);
    written = write_run(file, buffer ? buffer : corner,
                        ferry_span_of(axes, tile, box->file_stride) * size,
                        file->layout.data_offset + first * size) ||
              ferry_write_failed(file->path, error);
  }
  free(buffer);
  return written;
}

static bool check_created(const ferry_array_file *file, ferry_error *error) {
  return file->job || ferry_fail(error, FERRY_BAD_INPUT, "%s was opened for reading.", file->path);
}

bool ferry_array_write_box(const ferry_array_file *file, const ferry_range *box, const void *from,
                           ferry_error *error) {
  return check_created(file, error) &&
         ferry_move_ranges(write_box, file, box, file->type, (char *)from, error);
}

bool ferry_array_write(const ferry_array_file *file, ferry_block block, const void *from,
                       ferry_error *error) {
  return check_created(file, error) &&
         ferry_move_block(write_box, file, block, file->type, (char *)from, error);
}
