#include "state.h"

#include <inttypes.h>
#include <stdio.h>

ferry_shape_text ferry_describe_shape(const ferry_shape *shape) {
  ferry_shape_text result = {"("};
  char *end = result.text + 1;
  for (int axis = 0; axis < shape->axes; axis++)
    end += sprintf(end, "%s%" PRId64, axis ? ", " : "", shape->size[axis]);
  sprintf(end, shape->axes == 1 ? ",)" : ")");
  return result;
}

bool ferry_array_measure(ferry_array_file *file, ferry_error *error) {
  const ferry_shape *shape = &file->layout.shape;
  bool overflow = false;
  file->rows = shape->axes ? shape->size[0] : 1;
  file->columns = 1;
  for (int axis = 1; axis < shape->axes; axis++)
    overflow |= shape->size[axis] < 0 ||
                __builtin_mul_overflow(file->columns, shape->size[axis], &file->columns);
  overflow |= __builtin_mul_overflow(file->columns, file->layout.element.size, &file->data_bytes);
  overflow |= __builtin_mul_overflow(file->data_bytes, file->rows, &file->data_bytes);
  return (!overflow && file->rows >= 0 && file->data_bytes < INT64_MAX / 2) ||
         ferry_fail(error, FERRY_BAD_INPUT, "%s has the shape %s, which no file can hold.",
                    file->path, ferry_describe_shape(shape).text);
}
