/* The axes of an output, as HDF5 and netCDF write them. */
#include "state.h"

#include "base/hash.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PLAIN_NAMES = 9 };

ferry_axis ferry_output_axis(const ferry_array_file *file, int stored) {
  if (file->labels.is_stacked && stored == 0)
    return (ferry_axis){.name = "component", .size = file->view.stored.size[0]};
  ferry_axis axis = {0};
  int along = 0;
  while (file->view.axes[file->view.stored.axes - 1 - along].stored != stored)
    along++;
  if (file->is_field && file->labels.like)
    axis = file->labels.like->along[along];
  if (axis.size != file->view.stored.size[stored])
    axis.values = NULL;
  axis.size = file->view.stored.size[stored];
  if (!file->is_field) {
    snprintf(axis.name, sizeof axis.name, "dim%d", stored);
    return axis;
  }
  if (!*axis.name) {
    axis.name[0] = "xyz"[along];
    axis.role = "XYZ"[along];
  }
  if (!axis.has_values) {
    axis.origin = file->labels.origin[along];
    axis.spacing = file->labels.spacing[along];
  }
  if (axis.values && axis.is_uneven && file->labels.like->faces[along].count == axis.size + 1)
    axis.faces = file->labels.like->faces[along].values;
  axis.has_values = axis.size <= FERRY_MOST_COORDINATES;
  return axis;
}

static double coordinate(const ferry_axis *axis, int64_t index) {
  if (axis->values)
    return axis->values[index];
  double place =
      axis->origin + (double)(axis->is_reversed ? axis->size - 1 - index : index) * axis->spacing;
  return axis->points_down ? 0 - place : place;
}

int ferry_output_places(const ferry_array_file *file, double *origin, double *spacing) {
  int first = file->labels.is_stacked, count = file->view.stored.axes - first;
  for (int k = 0; k < count; k++) {
    ferry_axis axis = ferry_output_axis(file, first + k);
    origin[k] = coordinate(&axis, 0);
    spacing[k] = axis.is_uneven                         ? NAN
                 : axis.is_reversed != axis.points_down ? -axis.spacing
                                                        : axis.spacing;
  }
  return count;
}

/* x, x_2, ... x_9. Further numbers come from the axis, so that no search grows with the file. */
ferry_name ferry_axis_name(const ferry_axis *axis, int n) {
  uint64_t start = ferry_hash(ferry_hash_at(axis->size, ferry_bits_of(axis->origin)) +
                              ferry_bits_of(axis->spacing));
  ferry_name name;
  snprintf(name.text, sizeof name.text, n == 1 ? "%s" : "%s_%" PRIu64, axis->name,
           (uint64_t)n + (n > PLAIN_NAMES ? start % 1000000000 : 0));
  return name;
}

double *ferry_axis_list(const ferry_axis *axis) {
  double *values = malloc((size_t)axis->size * sizeof *values);
  for (int64_t i = 0; values && i < axis->size; i++)
    values[i] = coordinate(axis, i);
  return values;
}

ferry_axis_texts ferry_axis_attributes(const ferry_axis *axis) {
  const char *role = axis->role == 'X' ? "X" : axis->role == 'Y' ? "Y" : axis->role ? "Z" : "";
  return (ferry_axis_texts){{"source", "axis", "units", "positive"},
                            {"Ferry", role, axis->units, axis->points_down ? "down" : ""}};
}

/* To within rounding, since another program may have worked them out in another way. */
bool ferry_axis_matches(const ferry_axis *axis, const double *values, bool is_f32,
                        const char *units) {
  double largest = fmax(fabs(coordinate(axis, 0)), fabs(coordinate(axis, axis->size - 1)));
  double slack = fmax(4 * (is_f32 ? FLT_EPSILON : DBL_EPSILON) * largest, axis->slack);
  bool same = !*axis->units || strncmp(axis->units, units, sizeof axis->units - 1) == 0;
  for (int64_t i = 0; same && i < axis->size; i++)
    same = fabs(values[i] - coordinate(axis, i)) <= slack;
  return same;
}
