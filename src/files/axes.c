/* What a file says of an array's axis: its name, its attributes, and the dataset of its
 * coordinates. */
#include "state.h"

#include <stdio.h>

static void take_attributes(const ferry_array_file *coordinates, ferry_axis *axis) {
  ferry_attribute found[FERRY_AXIS_ATTRIBUTES];
  const char *texts[FERRY_AXIS_ATTRIBUTES];
  for (int k = 0; k < FERRY_AXIS_ATTRIBUTES; k++) {
    found[k] = coordinates->reader->attribute(coordinates, ferry_axis_attribute_names[k]);
    texts[k] = found[k].text;
  }
  axis->is_f32 = ferry_element_is(coordinates->layout.element, FERRY_F32);
  double ends[2] = {0};
  ferry_read_ends(coordinates, ends, &(ferry_error){0});
  ferry_interpret_axis(axis, texts, (ends[0] + ends[1]) / 2);
}

ferry_array_file *ferry_open_axis(const ferry_array_file *file, int index, ferry_axis *axis) {
  *axis = (ferry_axis){.size = file->layout.shape.size[index]};
  if (!file->reader || !file->reader->dimension)
    return NULL;
  ferry_dimension dimension = file->reader->dimension(file, file->view.axes[index].stored);
  ferry_name_axis(axis, dimension.name);
  axis->is_curvilinear = dimension.is_curvilinear;
  ferry_array_file *coordinates =
      *dimension.coordinates
          ? ferry_array_open_stored(dimension.coordinates,
                                    (ferry_opening){.by_hdf5 = file->dataset > 0},
                                    &(ferry_error){0})
          : NULL;
  if (coordinates && coordinates->layout.shape.axes == 1 && coordinates->rows == axis->size) {
    take_attributes(coordinates, axis);
    return coordinates;
  }
  ferry_array_close(coordinates);
  return NULL;
}
