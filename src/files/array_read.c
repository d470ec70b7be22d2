/* Reading a box: one pread, or one call of the format's reader, for each tile. */
#include "state.h"

#include "base/base.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GAP_BYTES = 4096, LONG_RUN_BYTES = 1 << 16, BUFFER_BYTES = 1 << 20, SLAB_BYTES = 32 << 20 };

/* A file that is being written has no reader. */
static bool lies_plain(const ferry_array_file *file) {
  return file->is_plain || !file->reader;
}

static bool fetch(const ferry_array_file *file, const ferry_box *box, const ferry_range *tile,
                  char *to, ferry_error *error) {
  int size = file->layout.element.size;
  int64_t bytes = ferry_span_of(box->axes, tile, box->file_stride) * size;
  int64_t offset =
      file->layout.data_offset + ferry_offset_of(box->axes, tile, NULL, box->file_stride) * size;
  if (lies_plain(file))
    return ferry_read_at(file->descriptor, to, bytes, offset) ||
           ferry_fail(error, FERRY_BAD_INPUT, "cannot read %s: %s.", file->path, strerror(errno));
  pthread_mutex_t *turn = (pthread_mutex_t *)&file->turn;
  pthread_mutex_lock(turn);
  bool read = file->reader->read_box ? file->reader->read_box(file, tile, to, error)
                                     : file->reader->read_bytes(file, to, bytes, offset, error);
  pthread_mutex_unlock(turn);
  return read;
}

/* `at` is in the order of storage. */
static bool refuse_value(const ferry_array_file *file, const ferry_range *at, const char *value,
                         ferry_error *error) {
  ferry_shape index = {file->view.stored.axes};
  for (int axis = 0; axis < index.axes; axis++)
    index.size[axis] = at[file->layout.fortran_order ? index.axes - 1 - axis : axis].begin;
  long double stored = ferry_decode(file->layout.element, value);
  if (!ferry_is_missing(&file->encoding, stored))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "row %" PRId64 " of %s holds a value that is not a whole number within the "
                      "range of the program's integer type.",
                      index.size[0], file->path);
  ferry_shape_text place = ferry_describe_shape(&index);
  if (index.axes == 2)
    snprintf(place.text, sizeof place.text, "row %" PRId64 ", column %" PRId64, index.size[0],
             index.size[1]);
  return ferry_fail(
      error, FERRY_BAD_INPUT,
      "%s has a missing value at %s (counting from 0): %.9Lg is its fill value or "
      "missing_value, or outside its valid range. Fill the gaps with a value of "
      "your choice, and save it again. If it is data, give the array another _FillValue.",
      file->path, place.text, stored);
}

static bool converts(const ferry_array_file *file, ferry_type type) {
  return !ferry_element_is(file->layout.element, type) || file->encoding.masks ||
         file->encoding.packed;
}

static bool unpack(const ferry_array_file *file, const ferry_box *box, const ferry_range *tile,
                   const char *buffer, ferry_type type, char *to, ferry_error *error) {
  int64_t size[FERRY_MOST_AXES], from_size = file->layout.element.size;
  int axes = box->axes, along = ferry_lines_of(axes, tile, size);
  int to_size = ferry_element_of(type).size;
  ferry_range at[FERRY_MOST_AXES];
  ferry_first_tile(axes, tile, size, at);
  do {
    ferry_line line = {.from =
                           buffer + ferry_offset_of(axes, at, tile, box->file_stride) * from_size,
                       .to = to + ferry_offset_of(axes, at, tile, box->memory_stride) * to_size,
                       .count = size[along],
                       .from_step = box->file_stride[along] * from_size,
                       .to_step = box->memory_stride[along] * to_size};
    int64_t done = line.count;
    if (converts(file, type))
      done = ferry_convert_line(line, file->layout.element, &file->encoding, type);
    else
      ferry_copy_line(line, to_size);
    if (done < line.count) {
      at[along].begin += done;
      return refuse_value(file, at, line.from + done * line.from_step, error);
    }
  } while (ferry_next_tile(axes, tile, size, at));
  return true;
}

static bool read_tiles(const ferry_array_file *file, const ferry_box *box, ferry_tile_limits limits,
                       ferry_type type, char *to, ferry_error *error) {
  ferry_tiling tiling = ferry_box_tiling(box, limits);
  ferry_range tile[FERRY_MOST_AXES];
  ferry_first_tile(box->axes, box->range, tiling.size, tile);
  int64_t bytes = ferry_span_of(box->axes, tile, box->file_stride) * file->layout.element.size;
  char *buffer = tiling.direct ? NULL : ferry_allocate_pages(bytes, error);
  bool read = tiling.direct || buffer;
  for (bool more = read; more;
       more = read && ferry_next_tile(box->axes, box->range, tiling.size, tile)) {
    char *corner = to + ferry_offset_of(box->axes, tile, box->range, box->memory_stride) *
                            ferry_element_of(type).size;
    read = fetch(file, box, tile, buffer ? buffer : corner, error) &&
           (!buffer || unpack(file, box, tile, buffer, type, corner, error));
  }
  free(buffer);
  return read;
}

static bool read_piece(const ferry_array_file *file, const ferry_box *box, ferry_type type,
                       char *to, ferry_error *error) {
  int size = file->layout.element.size;
  ferry_tile_limits limits = {.gap = GAP_BYTES / size,
                              .buffer = BUFFER_BYTES / size,
                              .long_run = LONG_RUN_BYTES / size,
                              .converts = converts(file, type)};
  ferry_box delivered = *box;
  if (!lies_plain(file) && file->reader->read_box) { /* it leaves out gaps, and a call costs more */
    limits.buffer = limits.long_run = SLAB_BYTES / size;
    for (int axis = box->axes - 2; axis >= 0; axis--)
      delivered.file_stride[axis] = delivered.file_stride[axis + 1] * box->range[axis + 1].size;
  }
  return read_tiles(file, &delivered, limits, type, to, error);
}

/* A reader serves one thread at a time. */
static bool read_box(const ferry_array_file *file, const ferry_box *box, ferry_type type, char *to,
                     ferry_error *error) {
  ferry_error in_reading = {0}; /* a change explains it, and so comes first */
  bool read = !lies_plain(file)
                  ? read_piece(file, box, type, to, &in_reading)
                  : ferry_move_on_threads(read_piece, file, box, type, to, &in_reading);
  return ferry_check_sources(file, box->range[0], error) &&
         (read || ferry_fail(error, in_reading.status, "%s", in_reading.message));
}

bool ferry_array_read_box(const ferry_array_file *file, const ferry_range *box, ferry_type type,
                          void *to, ferry_error *error) {
  return ferry_move_ranges(read_box, file, box, type, to, error);
}

bool ferry_array_read(const ferry_array_file *file, ferry_block block, ferry_type type, void *to,
                      ferry_error *error) {
  return ferry_move_block(read_box, file, block, type, to, error);
}
