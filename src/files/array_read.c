/* Reading a box: one pread, or one hyperslab, for each tile. */
#include "state.h"

#include "base/base.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { GAP_BYTES = 4096, LONG_RUN_BYTES = 1 << 16, BUFFER_BYTES = 1 << 20, SLAB_BYTES = 32 << 20 };

static bool fetch(const ferry_array_file *file, const ferry_box *box, const ferry_range *tile,
                  char *to, ferry_error *error) {
  if (file->dataset > 0)
    return ferry_hdf5_read(file, tile, to, error);
  int size = file->layout.element.size;
  int64_t first = ferry_offset_of(box->axes, tile, NULL, box->file_stride);
  return ferry_read_at(file->descriptor, to,
                       ferry_span_of(box->axes, tile, box->file_stride) * size,
                       file->layout.data_offset + first * size) ||
         ferry_fail(error, FERRY_BAD_INPUT, "cannot read %s: %s. Did it change during the run?",
                    file->path, strerror(errno));
}

static bool refuse_value(const ferry_array_file *file, const ferry_range *at, ferry_error *error) {
  int axes = file->layout.shape.axes;
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "row %" PRId64 " of %s holds a value that is not a whole number within the "
                    "range of the program's integer type.",
                    at[file->layout.fortran_order && axes ? axes - 1 : 0].begin, file->path);
}

static bool converts(const ferry_array_file *file, ferry_type type) {
  return !ferry_element_is(file->layout.element, type);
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
      done = ferry_convert_line(line, file->layout.element, type);
    else
      ferry_copy_line(line, to_size);
    if (done < line.count) {
      at[along].begin += done;
      return refuse_value(file, at, error);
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

static bool read_box(const ferry_array_file *file, const ferry_box *box, ferry_type type, char *to,
                     ferry_error *error) {
  int size = file->layout.element.size;
  ferry_tile_limits limits = {.gap = GAP_BYTES / size,
                              .buffer = BUFFER_BYTES / size,
                              .long_run = LONG_RUN_BYTES / size,
                              .converts = converts(file, type)};
  ferry_box delivered = *box;
  if (file->dataset > 0) { /* the library leaves out the gaps, and each call of it costs more */
    limits.buffer = limits.long_run = SLAB_BYTES / size;
    for (int axis = box->axes - 2; axis >= 0; axis--)
      delivered.file_stride[axis] = delivered.file_stride[axis + 1] * box->range[axis + 1].size;
  }
  return read_tiles(file, &delivered, limits, type, to, error);
}

bool ferry_array_read_box(const ferry_array_file *file, const ferry_range *box, ferry_type type,
                          void *to, ferry_error *error) {
  return ferry_move_ranges(read_box, file, box, type, to, error);
}

bool ferry_array_read(const ferry_array_file *file, ferry_block block, ferry_type type, void *to,
                      ferry_error *error) {
  return ferry_move_block(read_box, file, block, type, to, error);
}
