#include "variables.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const nc_number numbers[NC_UINT64 + 1] = {
    [NC_BYTE] = {{'i', 1}, NC_FILL_BYTE},   [NC_UBYTE] = {{'u', 1}, NC_FILL_UBYTE},
    [NC_SHORT] = {{'i', 2}, NC_FILL_SHORT}, [NC_USHORT] = {{'u', 2}, NC_FILL_USHORT},
    [NC_INT] = {{'i', 4}, NC_FILL_INT},     [NC_UINT] = {{'u', 4}, NC_FILL_UINT},
    [NC_INT64] = {{'i', 8}, NC_FILL_INT64}, [NC_UINT64] = {{'u', 8}, NC_FILL_UINT64},
    [NC_FLOAT] = {{'f', 4}, NC_FILL_FLOAT}, [NC_DOUBLE] = {{'f', 8}, NC_FILL_DOUBLE}};

nc_number ferry_nc_number(int group, nc_type type) {
  nc_type base;
  int class;
  if (type > NC_MAX_ATOMIC_TYPE &&
      nc_inq_user_type(group, type, NULL, NULL, &base, NULL, &class) == NC_NOERR &&
      class == NC_ENUM)
    type = base;
  return numbers[type > 0 && type <= NC_UINT64 ? type : NC_NAT];
}

nc_type ferry_nc_type(ferry_element element) {
  nc_type type = NC_UINT64;
  while (type != NC_NAT &&
         (numbers[type].element.kind != element.kind || numbers[type].element.size != element.size))
    type--;
  return type;
}

bool ferry_nc_check(int status, const char *action, const char *path, ferry_error *error) {
  return status == NC_NOERR || ferry_fail(error, FERRY_BAD_INPUT, "cannot %s %s. netCDF says: %s.",
                                          action, path, nc_strerror(status));
}

/* At its first use, netCDF turns HDF5's printing off, since it expects some calls to fail. The
 * caller's own use of netCDF depends on that. */
static void note_use(void) {
  static bool is_used;
  if (!is_used)
    ferry_hdf5_stay_quiet();
  is_used = true;
}

int ferry_nc_create(const char *path, int *root) {
  note_use();
  return nc_create(path, NC_NETCDF4 | NC_CLOBBER, root);
}

/* The library would take some relative names for URLs. */
int ferry_nc_open(const char *path, int mode, int *root) {
  char absolute[PATH_MAX];
  note_use();
  return realpath(path, absolute) ? nc_open(absolute, mode, root) : errno;
}

/* In a netCDF-3 file, the library gives the root for any name. */
bool ferry_nc_find_group(int parent, const char *name, int *group) {
  return nc_inq_grp_ncid(parent, name, group) == NC_NOERR && *group != parent;
}

int ferry_nc_group_of(int root, const char *name, bool makes, int *group, char *last) {
  char parts[FERRY_MEMBER_ROOM], *rest = parts;
  snprintf(parts, sizeof parts, "%s", name);
  int status = NC_NOERR;
  *group = root;
  *last = '\0';
  for (const char *part; !status && (part = strtok_r(rest, "/", &rest));) {
    if (strcmp(part, ".") == 0)
      continue;
    int parent = *group;
    if (*last && !ferry_nc_find_group(parent, last, group))
      status = makes ? nc_def_grp(parent, last, group) : NC_ENOGRP;
    if (snprintf(last, NC_MAX_NAME + 1, "%s", part) > NC_MAX_NAME)
      status = NC_EMAXNAME;
  }
  return status;
}

nc_variable ferry_nc_coordinate(int group, int dimension) {
  char name[NC_MAX_NAME + 1];
  int id, axes, along;
  for (int status = nc_inq_dimname(group, dimension, name); !status;
       status = nc_inq_grp_parent(group, &group))
    if (!nc_inq_varid(group, name, &id) && !nc_inq_varndims(group, id, &axes) && axes == 1 &&
        !nc_inq_vardimid(group, id, &along) && along == dimension)
      return (nc_variable){group, id};
  return (nc_variable){group, -1};
}

bool ferry_nc_is_unlimited(int group, int dimension) {
  int count, unlimited[NC_MAX_DIMS];
  do {
    if (nc_inq_unlimdims(group, &count, NULL) || count > NC_MAX_DIMS ||
        nc_inq_unlimdims(group, &count, unlimited))
      return false;
    while (count-- > 0)
      if (unlimited[count] == dimension)
        return true;
  } while (nc_inq_grp_parent(group, &group) == NC_NOERR);
  return false;
}

ferry_attribute ferry_nc_attribute(nc_variable variable, const char *name) {
  ferry_attribute found = {0};
  nc_type type;
  size_t count;
  if (variable.id < 0 || nc_inq_att(variable.group, variable.id, name, &type, &count) || !count)
    return found;
  found.count = -1;
  ferry_element element = ferry_nc_number(variable.group, type).element;
  char stored[sizeof found.values], *text = NULL;
  if (type == NC_CHAR && (text = calloc(count + 1, 1))) {
    nc_get_att_text(variable.group, variable.id, name, text);
    snprintf(found.text, sizeof found.text, "%s", text);
    free(text);
  } else if (type == NC_STRING && count == 1 &&
             !nc_get_att_string(variable.group, variable.id, name, &text)) {
    snprintf(found.text, sizeof found.text, "%s", text ? text : "");
    nc_free_string(1, &text);
  } else if (element.size && count <= FERRY_MOST_LISTED_NUMBERS &&
             !nc_get_att(variable.group, variable.id, name, stored)) {
    found = ferry_decode_list(element, stored, (int)count);
  }
  return found;
}

int ferry_nc_set_text(nc_variable variable, const char *name, const char *text) {
  return *text ? nc_put_att_text(variable.group, variable.id, name, strlen(text), text) : NC_NOERR;
}
