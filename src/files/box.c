/* The geometry of reading and writing. What a caller asks for becomes boxes, a box becomes tiles
 * that take one call each, and a tile that needs a buffer is copied line by line. */
#include "state.h"

#include "base/base.h"

#include <inttypes.h>

enum { SHORT_LINE = 16 };

static bool lies_within(ferry_range range, int64_t size) {
  return range.begin >= 0 && range.size >= 0 && range.size <= size - range.begin;
}

/* `pitch` is the stride in memory of the first axis, or 0 if there are no gaps. */
static bool move_box(ferry_box_mover *move, const ferry_array_file *file, const ferry_range *ranges,
                     int64_t pitch, ferry_type type, char *memory, ferry_error *error) {
  const ferry_view *view = &file->view;
  ferry_box box = {view->stored.axes ? view->stored.axes : 1, {{0, 1}}, {1}, {1}};
  int64_t in_file = 1, in_memory = 1;
  for (int stored = view->stored.axes - 1; stored >= 0; in_file *= view->stored.size[stored--]) {
    box.range[stored] = (ferry_range){view->picked[stored], 1};
    box.file_stride[stored] = box.memory_stride[stored] = in_file;
  }
  for (int axis = file->layout.shape.axes - 1; axis >= 0; in_memory *= ranges[axis--].size) {
    int stored = view->axes[axis].stored;
    int64_t stride = axis == 0 && pitch ? pitch : in_memory;
    ferry_range range = ranges[axis];
    if (view->axes[axis].is_reversed) {
      range.begin = view->stored.size[stored] - range.begin - range.size;
      memory += (range.size - 1) * stride * ferry_element_of(type).size;
      stride = -stride;
    }
    box.range[stored] = range;
    box.memory_stride[stored] = stride;
  }
  return move(file, &box, type, memory, error);
}

bool ferry_move_ranges(ferry_box_mover *move, const ferry_array_file *file,
                       const ferry_range *ranges, ferry_type type, char *memory,
                       ferry_error *error) {
  const ferry_shape *shape = &file->layout.shape;
  bool empty = false;
  for (int axis = 0; axis < shape->axes; axis++) {
    if (!lies_within(ranges[axis], shape->size[axis]))
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "[%" PRId64 " : %" PRId64
                        "] does not fit axis %d of %s, whose shape is %s.",
                        ranges[axis].begin, ranges[axis].size, axis, file->path,
                        ferry_describe_shape(shape).text);
    empty |= ranges[axis].size == 0;
  }
  return empty || move_box(move, file, ranges, 0, type, memory, error);
}

/* Sets the axes after the first to the largest box that `columns` begins with. Returns its size. */
static int64_t leading_box(const ferry_shape *shape, ferry_range columns, ferry_range *ranges) {
  int64_t covered = 1, stride = 1;
  for (int axis = shape->axes - 1; axis > 0; stride *= shape->size[axis--]) {
    int64_t index = columns.begin / stride % shape->size[axis];
    bool later_axes_are_whole = covered == stride;
    int64_t most = later_axes_are_whole ? shape->size[axis] - index : 1;
    ranges[axis] = (ferry_range){index, clamped(columns.size / stride, 1, most)};
    covered *= ranges[axis].size;
  }
  return covered;
}

bool ferry_move_block(ferry_box_mover *move, const ferry_array_file *file, ferry_block block,
                      ferry_type type, char *memory, ferry_error *error) {
  int64_t pitch = block.pitch ? block.pitch : block.columns.size;
  if (!lies_within(block.rows, file->rows) || !lies_within(block.columns, file->columns) ||
      pitch < block.columns.size)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "the block [%" PRId64 " : %" PRId64 "][%" PRId64 " : %" PRId64
                      "] with pitch %" PRId64 " does not fit %s, whose shape is %s.",
                      block.rows.begin, block.rows.size, block.columns.begin, block.columns.size,
                      pitch, file->path, ferry_describe_shape(&file->layout.shape).text);
  ferry_range ranges[FERRY_MOST_AXES] = {block.rows}, left = block.columns;
  while (block.rows.size > 0 && left.size > 0) {
    int64_t covered = leading_box(&file->layout.shape, left, ranges);
    if (!move_box(move, file, ranges, pitch, type, memory, error))
      return false;
    memory += covered * ferry_element_of(type).size;
    left = (ferry_range){left.begin + covered, left.size - covered};
  }
  return true;
}

/* Grows a tile from the fastest axis outwards, until it meets a limit. */
static ferry_tiling largest_tiles(const ferry_box *box, int64_t gap, int64_t room, bool direct) {
  ferry_tiling tiling = {.values = 1, .direct = direct};
  int64_t span = 1;
  bool growing = true;
  for (int axis = box->axes - 1; axis >= 0; axis--) {
    int64_t stride = box->file_stride[axis], whole = box->range[axis].size;
    bool joins = growing && stride - span <= gap && (!direct || box->memory_stride[axis] == stride);
    int64_t size = joins ? lesser(whole, 1 + (room - span) / stride) : 1;
    tiling.size[axis] = size;
    tiling.values *= size;
    span += (size - 1) * stride;
    growing &= size == whole;
  }
  return tiling;
}

ferry_tiling ferry_box_tiling(const ferry_box *box, ferry_tile_limits limits) {
  ferry_tiling direct = largest_tiles(box, 0, INT64_MAX, true);
  ferry_tiling buffered = largest_tiles(box, limits.gap, limits.buffer, false);
  return !limits.converts && direct.values >= lesser(buffered.values, limits.long_run) ? direct
                                                                                       : buffered;
}

void ferry_first_tile(int axes, const ferry_range *whole, const int64_t *size, ferry_range *tile) {
  for (int axis = 0; axis < axes; axis++)
    tile[axis] = (ferry_range){whole[axis].begin, size[axis]};
}

bool ferry_next_tile(int axes, const ferry_range *whole, const int64_t *size, ferry_range *tile) {
  for (int axis = axes - 1; axis >= 0; axis--) {
    int64_t begin = tile[axis].begin + size[axis], end = whole[axis].begin + whole[axis].size;
    if (begin < end) {
      tile[axis] = (ferry_range){begin, lesser(size[axis], end - begin)};
      return true;
    }
    tile[axis] = (ferry_range){whole[axis].begin, size[axis]};
  }
  return false;
}

int ferry_lines_of(int axes, const ferry_range *tile, int64_t *size) {
  int along = axes - 1;
  for (int axis = axes - 1; axis >= 0; axis--) {
    size[axis] = 1;
    if (tile[along].size < SHORT_LINE && tile[axis].size > tile[along].size)
      along = axis;
  }
  size[along] = tile[along].size;
  return along;
}

int64_t ferry_offset_of(int axes, const ferry_range *part, const ferry_range *whole,
                        const int64_t *stride) {
  int64_t offset = 0;
  for (int axis = 0; axis < axes; axis++)
    offset += (part[axis].begin - (whole ? whole[axis].begin : 0)) * stride[axis];
  return offset;
}

int64_t ferry_span_of(int axes, const ferry_range *part, const int64_t *stride) {
  int64_t span = 1;
  for (int axis = 0; axis < axes; axis++)
    span += (part[axis].size - 1) * stride[axis];
  return span;
}
