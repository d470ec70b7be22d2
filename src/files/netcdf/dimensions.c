/* The dimensions of an output, with their coordinate variables. */
#include "variables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_coordinates(nc_variable v, const ferry_axis *axis) {
  nc_type type;
  double *values = calloc((size_t)axis->size + 1, sizeof *values);
  bool same =
      values && !nc_inq_vartype(v.group, v.id, &type) &&
      !ferry_nc_attribute(v, "scale_factor").count && !ferry_nc_attribute(v, "add_offset").count &&
      !nc_get_var_double(v.group, v.id, values) &&
      ferry_axis_matches(axis, values, type == NC_FLOAT, ferry_nc_attribute(v, "units").text);
  free(values);
  return same;
}

bool ferry_nc_describes(int group, int dimension, const ferry_axis *axis) {
  size_t length;
  nc_variable coordinate = ferry_nc_coordinate(group, dimension);
  return !nc_inq_dimlen(group, dimension, &length) && length == (size_t)axis->size &&
         (!length || !ferry_nc_is_unlimited(group, dimension)) &&
         (coordinate.id >= 0) == axis->has_values &&
         (!axis->has_values || has_coordinates(coordinate, axis));
}

/* Without them, a solve from this file would take other faces. They are left out if the file has
 * another use for their names. */
static int define_bounds(nc_variable coordinates, const char *axis_name, int dimension,
                         const ferry_axis *axis) {
  char name[NC_MAX_NAME + 1];
  snprintf(name, sizeof name, "%s_bnds", axis_name);
  int group = coordinates.group, dimensions[2] = {dimension}, id;
  size_t ends = 2;
  nc_redef(group);
  int status = nc_inq_dimid(group, "bnds", &dimensions[1])
                   ? nc_def_dim(group, "bnds", ends, &dimensions[1])
                   : nc_inq_dimlen(group, dimensions[1], &ends);
  if (status || ends != 2 || nc_def_var(group, name, NC_DOUBLE, 2, dimensions, &id))
    return nc_enddef(group);
  double *pairs = ferry_list_bounds(axis);
  status = pairs ? ferry_nc_set_text(coordinates, "bounds", name) : NC_ENOMEM;
  status = status ? status : nc_enddef(group);
  status = status ? status : nc_put_var_double(group, id, pairs);
  free(pairs);
  return status;
}

static int define_coordinates(int group, const char *name, int dimension, const ferry_axis *axis) {
  nc_variable v = {group};
  int status = nc_def_var(group, name, axis->is_f32 ? NC_FLOAT : NC_DOUBLE, 1, &dimension, &v.id);
  ferry_axis_texts texts = ferry_axis_attributes(axis);
  for (int k = 0; k < FERRY_AXIS_TEXTS && !status; k++)
    status = ferry_nc_set_text(v, texts.names[k], texts.values[k]);
  double *values = ferry_axis_list(axis);
  status = status ? status : !values ? NC_ENOMEM : nc_enddef(group);
  status = status ? status : nc_put_var_double(group, v.id, values);
  free(values);
  return status || !axis->faces ? status : define_bounds(v, name, dimension, axis);
}

int ferry_nc_provide_dimension(int group, const ferry_axis *axis, const char *variable,
                               int *dimension) {
  for (int n = 1;; n++) {
    ferry_name name = ferry_axis_name(axis, n);
    bool exists = !nc_inq_dimid(group, name.text, dimension);
    if (exists && ferry_nc_describes(group, *dimension, axis))
      return NC_NOERR;
    if (exists || strcmp(name.text, variable) == 0 || !nc_inq_varid(group, name.text, &(int){0}) ||
        ferry_nc_find_group(group, name.text, &(int){0}))
      continue;
    nc_redef(group);
    int status = nc_def_dim(group, name.text, (size_t)axis->size, dimension);
    return status             ? status
           : axis->has_values ? define_coordinates(group, name.text, *dimension, axis)
                              : nc_enddef(group);
  }
}
