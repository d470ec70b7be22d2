/* A box of an array is a block of its table for each index along the axes in the middle. */
#include "state.h"

static bool move_box(const ferry_array_file *file, const ferry_range *box, bool writing,
                     ferry_type type, char *memory, ferry_error *error) {
  const ferry_shape *shape = &file->header.shape;
  int last = shape->axes - 1;
  ferry_range line = last > 0 ? box[last] : (ferry_range){0, 1};
  int64_t lines = 1;
  for (int axis = 1; axis < last; axis++)
    lines *= box[axis].size;
  for (int64_t k = 0; k < lines && !error->status; k++) {
    ferry_block block = {box[0], line, lines * line.size};
    for (int64_t axis = last - 1, rest = k, stride = 1; axis >= 1; rest /= box[axis--].size) {
      stride *= shape->size[axis + 1];
      block.columns.begin += (box[axis].begin + rest % box[axis].size) * stride;
    }
    char *first = memory + k * line.size * ferry_element_of(type).size;
    if (writing)
      ferry_array_write(file, block, first, error);
    else
      ferry_array_read(file, block, type, first, error);
  }
  return !error->status;
}

bool ferry_array_read_box(const ferry_array_file *file, const ferry_range *box, ferry_type type,
                          void *to, ferry_error *error) {
  return move_box(file, box, false, type, to, error);
}

bool ferry_array_write_box(const ferry_array_file *file, const ferry_range *box, const void *from,
                           ferry_error *error) {
  ferry_type type = FERRY_F64;
  while (!ferry_element_is(file->header.element, type))
    type++;
  return move_box(file, box, true, type, (char *)from, error);
}
