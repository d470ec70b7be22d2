/* The array that a caller sees: the stored one, with axes dropped, reordered or reversed. */
#include "state.h"

#include <string.h>

void ferry_view_begin(ferry_array_file *file) {
  const ferry_shape *shape = &file->layout.shape;
  file->view = (ferry_view){.stored.axes = shape->axes};
  for (int axis = 0; axis < shape->axes; axis++) {
    int stored = file->layout.fortran_order ? shape->axes - 1 - axis : axis;
    file->view.axes[axis].stored = stored;
    file->view.stored.size[stored] = shape->size[axis];
  }
}

void ferry_view_arrange(ferry_array_file *file, int count, const ferry_view_axis *axes) {
  memmove(file->view.axes, axes, (size_t)count * sizeof *axes);
  file->layout.shape.axes = count;
  for (int axis = 0; axis < count; axis++)
    file->layout.shape.size[axis] = file->view.stored.size[file->view.axes[axis].stored];
  ferry_array_measure(file, &(ferry_error){0}); /* it has no more values than before */
}

void ferry_view_pick(ferry_array_file *file, int axis, int64_t index) {
  ferry_view_axis *axes = file->view.axes;
  int left = file->layout.shape.axes - 1;
  file->view.picked[axes[axis].stored] = index;
  memmove(axes + axis, axes + axis + 1, (size_t)(left - axis) * sizeof *axes);
  ferry_view_arrange(file, left, axes);
}

void ferry_array_squeeze(ferry_array_file *file, int axes) {
  const ferry_shape *shape = &file->layout.shape;
  int extra = shape->axes - axes, ones = 0;
  while (ones < extra && ones < shape->axes && shape->size[ones] == 1)
    ones++;
  for (int k = 0; k < extra && ones == extra; k++)
    ferry_view_pick(file, 0, 0);
}

ferry_range ferry_range_from_end(const ferry_array_file *file, const ferry_range *box, int back) {
  int axis = file->view.stored.axes - 1 - back;
  return axis < 0 ? (ferry_range){0, 1} : box[axis];
}
