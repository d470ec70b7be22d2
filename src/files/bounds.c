/* The faces of a stretched axis's cells, in the variable that CF's attribute `bounds` names. */
#include "state.h"

#include "base/base.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* It lies in the group of its coordinates. */
static ferry_array_file *open_bounds(const ferry_array_file *coordinates) {
  ferry_attribute name = coordinates->reader->attribute(coordinates, "bounds");
  const char *slash = strrchr(coordinates->path, '/');
  char *path;
  if (!*name.text || !slash ||
      asprintf(&path, "%.*s/%s", (int)(slash - coordinates->path), coordinates->path, name.text) <
          0)
    return NULL;
  ferry_array_file *bounds = ferry_array_open_stored(
      path, (ferry_opening){.by_hdf5 = coordinates->dataset > 0}, &(ferry_error){0});
  free(path);
  return bounds;
}

/* False unless each cell holds its point, and begins where the last one ended. */
static bool join_cells(const ferry_axis *axis, const double *pairs, double *faces) {
  double sign = axis->points_down ? -1 : 1;
  for (int64_t i = 0; i < axis->size; i++) {
    const double *pair = pairs + 2 * (axis->is_reversed ? axis->size - 1 - i : i);
    double low = fmin(sign * pair[0], sign * pair[1]), high = fmax(sign * pair[0], sign * pair[1]);
    double own = ferry_axis_position(axis, i), slack = axis->slack + 1e-3 * (high - low);
    faces[i] = i ? faces[i] : low;
    faces[i + 1] = high;
    if (!(high > low && fabs(low - faces[i]) <= slack && own >= low - slack && own <= high + slack))
      return false;
  }
  return true;
}

ferry_positions ferry_read_bounds(const ferry_array_file *coordinates, const ferry_axis *axis) {
  ferry_error error = {0};
  ferry_array_file *bounds = open_bounds(coordinates);
  bool fits = bounds && bounds->rows == axis->size && bounds->columns == 2;
  double *pairs = fits ? ferry_allocate(2 * axis->size, sizeof *pairs, &error) : NULL;
  double *faces = pairs ? ferry_allocate(axis->size + 1, sizeof *faces, &error) : NULL;
  fits =
      faces &&
      ferry_array_read(bounds, (ferry_block){{0, axis->size}, {0, 2}}, FERRY_F64, pairs, &error) &&
      join_cells(axis, pairs, faces);
  free(pairs);
  ferry_array_close(bounds);
  if (fits)
    return (ferry_positions){faces, axis->size + 1};
  free(faces);
  return (ferry_positions){0};
}

double *ferry_list_bounds(const ferry_axis *axis) {
  double *pairs = malloc(2 * (size_t)axis->size * sizeof *pairs);
  for (int64_t k = 0; pairs && k < 2 * axis->size; k++) {
    int64_t face = (k + 1) / 2;
    pairs[k] = axis->faces[axis->is_reversed ? axis->size - face : face];
    pairs[k] = axis->points_down ? 0 - pairs[k] : pairs[k];
  }
  return pairs;
}
