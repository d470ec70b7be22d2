/* Where a variable's values lie. A dimension such as i may only count, and the variable's attribute
 * `coordinates` then names others with the places: CF's auxiliary coordinates. */
#include "variables.h"

#include <stdio.h>
#include <string.h>

static bool tells_of_space(nc_variable v, const char *name) {
  ferry_attribute found[FERRY_AXIS_ATTRIBUTES];
  const char *texts[FERRY_AXIS_ATTRIBUTES];
  for (int k = 0; k < FERRY_AXIS_ATTRIBUTES; k++) {
    found[k] =
        v.id < 0 ? (ferry_attribute){0} : ferry_nc_attribute(v, ferry_axis_attribute_names[k]);
    texts[k] = found[k].text;
  }
  ferry_axis axis = {0};
  snprintf(axis.name, sizeof axis.name, "%.63s", name);
  ferry_interpret_axis(&axis, texts, 0);
  return axis.role && axis.role != 'T';
}

/* Its number of axes if it has numbers along the dimension, or else 0. */
static int axes_along(nc_variable v, int dimension) {
  int axes, dimensions[NC_MAX_VAR_DIMS];
  nc_type type;
  if (nc_inq_var(v.group, v.id, NULL, &type, &axes, dimensions, NULL) ||
      !ferry_nc_number(v.group, type).element.size)
    return 0;
  for (int k = 0; k < axes; k++)
    if (dimensions[k] == dimension)
      return axes;
  return 0;
}

nc_variable ferry_nc_find_places(nc_variable variable, int dimension, ferry_dimension *found) {
  nc_inq_dimname(variable.group, dimension, found->name);
  nc_variable own = ferry_nc_coordinate(variable.group, dimension), other = variable;
  if (ferry_names_time(found->name) || (own.id >= 0 && tells_of_space(own, found->name)))
    return own;
  ferry_attribute names = ferry_nc_attribute(variable, "coordinates");
  char *rest = names.text;
  for (const char *name; (name = strtok_r(rest, " ", &rest));) {
    int axes = nc_inq_varid(other.group, name, &other.id) ? 0 : axes_along(other, dimension);
    if (!axes || !tells_of_space(other, name))
      continue;
    found->is_curvilinear = axes > 1;
    if (axes == 1) {
      snprintf(found->name, sizeof found->name, "%s", name);
      return other;
    }
  }
  return own;
}
