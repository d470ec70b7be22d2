/* Where a grid's points lie. Only the files of its fields use that. */
#include "grid.h"

#include "files/files.h"

#include <math.h>
#include <string.h>

bool ferry_grid_set_coordinates(ferry_grid *grid, const double *origin, const double *spacing,
                                ferry_error *error) {
  if (!grid)
    return ferry_fail(error, FERRY_BAD_INPUT, "a grid is NULL.");
  for (int a = 0; a < grid->axes; a++) {
    double first = origin ? origin[a] : 0, step = spacing ? spacing[a] : 1;
    if (!(step > 0) || !isfinite(first + step * (double)(grid->options.size[a] - 1)))
      ferry_error_set(
          error, FERRY_BAD_INPUT,
          "along %c, the grid cannot have the origin %g and the spacing %g. The spacing "
          "must be above 0, and all coordinates finite.",
          "xyz"[a], first, step);
  }
  if (!ferry_job_agree(grid->job, error))
    return false;
  for (int a = 0; a < grid->axes; a++) {
    grid->origin[a] = origin ? origin[a] : 0;
    grid->spacing[a] = spacing ? spacing[a] : 1;
  }
  return true;
}

void ferry_grid_follow_inputs(ferry_grid *grid, const ferry_coordinates *coordinates) {
  if (grid)
    grid->inputs = coordinates;
}

ferry_shape ferry_stack_shape(const ferry_grid *grid, int count) {
  ferry_shape shape = ferry_grid_shape(grid), stack = {shape.axes + 1, {count}};
  memcpy(stack.size + 1, shape.size, AXES * sizeof *shape.size);
  return count > 1 ? stack : shape;
}

ferry_array_file *ferry_grid_create_file(const ferry_grid *grid, const char *path, ferry_type type,
                                         const char *const *names, int count, ferry_stamp when,
                                         ferry_error *error) {
  bool is_stacked = count > 1 && !ferry_names_vtk_image(path);
  ferry_shape shape = ferry_stack_shape(grid, is_stacked ? count : 1);
  ferry_labels labels = {.name = names[0],
                         .more_names = names + 1,
                         .more_count = count - 1,
                         .is_stacked = is_stacked,
                         .like = grid->inputs,
                         .when = when};
  memcpy(labels.origin, grid->origin, sizeof labels.origin);
  memcpy(labels.spacing, grid->spacing, sizeof labels.spacing);
  return ferry_array_create_labelled(grid->job, path, type, &shape, &labels, error);
}
