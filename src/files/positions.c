/* Coordinates that a program gives, or takes for its own grid. */
#include "state.h"

#include "base/base.h"
#include "job/job.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In the axis's own units. */
static void find_faces(const ferry_axis *axis, bool ends_on_points, double *faces) {
  int64_t n = axis->size;
  for (int64_t k = 0; k <= n; k++)
    faces[k] = (ferry_axis_position(axis, greater(k - 1, 0)) +
                ferry_axis_position(axis, lesser(k, n - 1))) /
               2;
  if (!ends_on_points && n > 1) {
    faces[0] -= faces[1] - faces[0];
    faces[n] += faces[n] - faces[n - 1];
  }
}

bool ferry_coordinates_have_bounds(const ferry_coordinates *coordinates, int axis) {
  return coordinates->faces[axis].count == coordinates->along[axis].size + 1;
}

static void list_faces(const ferry_coordinates *c, int a, double *faces) {
  if (ferry_coordinates_have_bounds(c, a)) {
    memcpy(faces, c->faces[a].values, (size_t)c->faces[a].count * sizeof *faces);
    return;
  }
  find_faces(&c->along[a], false, faces);
  if (ferry_program_job())
    ferry_job_notice(ferry_program_job(),
                     "note: the inputs are stretched along %c, and have no bounds that join up. "
                     "The cells' faces are taken to lie midway between their coordinates. "
                     "--coordinates gives other faces.",
                     "xyz"[a]);
}

bool ferry_coordinates_list_uneven(const ferry_coordinates *coordinates, int axis, bool as_faces,
                                   double *positions) {
  const ferry_axis *own = &coordinates->along[axis];
  if (own->is_uneven && positions && as_faces)
    list_faces(coordinates, axis, positions);
  for (int64_t i = 0; own->is_uneven && positions && !as_faces && i < own->size; i++)
    positions[i] = ferry_axis_position(own, i);
  return own->is_uneven;
}

/* It keeps the direction in which the inputs are stored. */
static bool place(ferry_axis *axis, const double *positions, int64_t count, bool are_faces,
                  ferry_error *error) {
  if (!(axis->values = ferry_allocate(count, sizeof *axis->values, error)))
    return false;
  axis->size = count;
  axis->origin = (positions[0] + positions[are_faces]) / 2;
  axis->spacing =
      (positions[count - 1 + are_faces] - positions[0]) / (double)greater(count - 1 + are_faces, 1);
  axis->has_values = true;
  axis->is_f32 = axis->is_uneven = false;
  axis->slack = 0;
  for (int64_t i = 0; i < count; i++) {
    double own = (positions[i] + positions[i + are_faces]) / 2;
    axis->is_uneven |=
        fabs(own - (axis->origin + (double)i * axis->spacing)) > 1e-6 * axis->spacing;
    axis->values[axis->is_reversed ? count - 1 - i : i] = axis->points_down ? 0 - own : own;
  }
  return true;
}

bool ferry_coordinates_place(ferry_coordinates *coordinates, int axis, const double *positions,
                             int64_t count, bool are_faces, ferry_error *error) {
  ferry_axis *own = &coordinates->along[axis];
  size_t bytes = (size_t)(count + 1) * sizeof *positions;
  double *faces = are_faces ? ferry_allocate(1, bytes, error) : NULL;
  if (faces) {
    free((void *)coordinates->faces[axis].values);
    coordinates->faces[axis] = (ferry_positions){memcpy(faces, positions, bytes), count + 1};
  }
  return !error->status && (own->has_values || place(own, positions, count, are_faces, error));
}

ferry_coordinates *ferry_coordinates_on_faces(const ferry_coordinates *coordinates, int axis,
                                              ferry_positions faces, bool ends_on_points,
                                              ferry_error *error) {
  ferry_coordinates *copy = ferry_coordinates_create(error);
  if (!copy)
    return NULL;
  *copy = *coordinates;
  for (int a = 0; a < 3; a++) {
    const ferry_axis *from = &coordinates->along[a];
    copy->faces[a] = (ferry_positions){0};
    double *values =
        from->values && a != axis ? ferry_allocate(from->size, sizeof *values, error) : NULL;
    copy->along[a].values =
        values ? memcpy(values, from->values, (size_t)from->size * sizeof *values) : NULL;
  }
  const ferry_axis *from = &coordinates->along[axis];
  ferry_axis *own = &copy->along[axis];
  snprintf(own->name, sizeof own->name, "%.58s_face",
           *from->name ? from->name : (char[]){"xyz"[axis], 0});
  own->role = (char)(*from->name ? from->role : "XYZ"[axis]);
  double *between = from->has_values && !ferry_are_lengths(coordinates)
                        ? ferry_allocate(from->size + 1, sizeof *between, error)
                        : NULL;
  if (between)
    find_faces(from, ends_on_points, between);
  place(own, between ? between : faces.values, faces.count, false, error);
  free(between);
  return copy;
}
