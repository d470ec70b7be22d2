/* A dataset does not record which values of a block or a chunk were written. The others read as its
 * fill value, which is the only trace of them. */
#include "state.h"

#include "base/base.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_SEARCHED = 1 << 22 }; /* values; one rank must not read a large array by itself */

/* Sets `found` to one of the fill values that occur. Returns -1 if it cannot tell how many do. */
static int64_t count_fill_values(const ferry_array_file *file, long double *found) {
  const ferry_layout *layout = &file->layout;
  int64_t values = file->rows * file->columns, count = 0;
  int axes = layout->shape.axes;
  ferry_range all[FERRY_MOST_AXES];
  for (int axis = 0; axis < axes; axis++)
    all[layout->fortran_order ? axes - 1 - axis : axis] =
        (ferry_range){0, layout->shape.size[axis]};
  ferry_error ignored = {0}; /* the real reading will report it */
  char *stored = values <= MOST_SEARCHED
                     ? ferry_allocate(values, (size_t)layout->element.size, &ignored)
                     : NULL;
  bool read = stored && file->reader->read_box(file, all, stored, &ignored);
  for (int64_t k = 0; read && k < values; k++) {
    long double value = ferry_decode(layout->element, stored + k * layout->element.size);
    for (int fill = 0; fill < file->fill_count; fill++)
      if (value == file->fills[fill]) {
        *found = value;
        count++;
      }
  }
  free(stored);
  return read ? count : -1;
}

void ferry_describe_fill_values(const ferry_array_file *file, char *text, size_t room) {
  long double fill = file->fills[0];
  int64_t count = file->fill_count ? count_fill_values(file, &fill) : 0;
  if (count < 0)
    snprintf(text, room,
             " its writer set the fill value %.9Lg. Any value that was never written reads as "
             "that, and is taken as data.",
             fill);
  else if (count > 0)
    snprintf(text, room,
             " %" PRId64 " of its values equal the fill value that its writer set, %.9Lg. They "
             "are taken as data, but may never have been written.",
             count, fill);
}
