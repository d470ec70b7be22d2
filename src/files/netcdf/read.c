/* Every rank reads by itself, through the library. */
#include "variables.h"

#include "base/base.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  int root, dimensions[FERRY_MOST_AXES];
  nc_variable variable;
} open_variable;

/* Without the slash at its start. */
static ferry_name full_name(nc_variable variable) {
  char group[PATH_MAX / 2] = "/", name[NC_MAX_NAME + 1] = "";
  size_t length;
  if (!nc_inq_grpname_len(variable.group, &length) && length < sizeof group)
    nc_inq_grpname_full(variable.group, NULL, group);
  nc_inq_varname(variable.group, variable.id, name);
  ferry_name full;
  snprintf(full.text, sizeof full.text, "%s%s%s", group + 1, group[1] ? "/" : "", name);
  return full;
}

/* Why it is not an array of real numbers, or NULL if it is one. */
static const char *describe(nc_variable v, int *dimensions, ferry_layout *layout) {
  nc_type type;
  int *axes = &layout->shape.axes;
  if (nc_inq_varndims(v.group, v.id, axes) || *axes > FERRY_MOST_AXES ||
      nc_inq_var(v.group, v.id, NULL, &type, NULL, dimensions, NULL))
    return "its header is damaged";
  for (int axis = 0; axis < *axes; axis++) {
    size_t length = 0;
    nc_inq_dimlen(v.group, dimensions[axis], &length);
    layout->shape.size[axis] = (int64_t)length;
  }
  layout->element = ferry_nc_number(v.group, type).element;
  return layout->element.size ? NULL : "it holds text, records or other types";
}

static ferry_member_kind kind_of(nc_variable v, int *axes) {
  int dimensions[FERRY_MOST_AXES];
  ferry_layout layout = {0};
  if (describe(v, dimensions, &layout))
    return FERRY_ANY_MEMBER;
  bool is_single = true;
  for (*axes = 0; *axes < layout.shape.axes; ++*axes)
    is_single &= layout.shape.size[*axes] == 1;
  nc_variable own = *axes == 1 ? ferry_nc_coordinate(v.group, dimensions[0]) : (nc_variable){0, -1};
  return own.group == v.group && own.id == v.id ? FERRY_ANY_MEMBER
         : is_single                            ? FERRY_ANY_ARRAY
                                                : FERRY_DATA;
}

// NOLINTNEXTLINE(misc-no-recursion): groups lie within groups
static void list_group(ferry_listing *list, int group) {
  int count = 0, axes = 0;
  nc_inq_nvars(group, &count);
  for (nc_variable v = {group, 0}; v.id < count; v.id++) {
    for (const char *const *name = ferry_helper_attributes; list->seeks_helpers && *name; name++)
      ferry_listing_add_helpers(list, full_name(v).text, ferry_nc_attribute(v, *name));
    ferry_member_kind kind = kind_of(v, &axes);
    if (!list->seeks_helpers && ferry_listing_add(list, full_name(v).text, kind, axes))
      return;
  }
  int *groups = nc_inq_grps(group, &count, NULL) ? NULL : calloc((size_t)count + 1, sizeof *groups);
  if (groups && !nc_inq_grps(group, NULL, groups))
    for (int k = 0; k < count; k++)
      list_group(list, groups[k]);
  free(groups);
}

static void list_variables(ferry_listing *list) {
  list_group(list, *(const int *)list->context);
}

static bool find_variable(ferry_array_file *file, open_variable *open, ferry_error *error) {
  ferry_lister lister = {list_variables, &open->root};
  char last[NC_MAX_NAME + 1];
  nc_variable *v = &open->variable;
  if (!ferry_choose_member(file, lister, error))
    return false;
  if (ferry_nc_group_of(open->root, file->member, false, &v->group, last))
    return ferry_refuse_member(file, lister, NULL, error);
  const char *fault = "it is a netCDF dimension, which has no values";
  if (!nc_inq_varid(v->group, last, &v->id))
    fault = describe(*v, open->dimensions, &file->layout);
  else if (nc_inq_dimid(v->group, last, &(int){0}))
    return ferry_refuse_member(file, lister, NULL, error);
  return !fault || ferry_refuse_member(file, lister, fault, error);
}

/* Records that a variable was never given read as the default, even if it is not to be filled. */
static void take_default_fill(ferry_array_file *file, const open_variable *open) {
  nc_variable v = open->variable;
  int is_unfilled = 0;
  nc_inq_var_fill(v.group, v.id, &is_unfilled, NULL);
  bool counts = !is_unfilled || file->layout.element.kind == 'f';
  for (int axis = 0; axis < file->layout.shape.axes && file->layout.element.size > 1; axis++)
    counts |= ferry_nc_is_unlimited(v.group, open->dimensions[axis]);
  file->fills.count = counts;
  file->fills.values[0] = ferry_nc_number(v.group, ferry_nc_type(file->layout.element)).fill;
}

static void set_cache(ferry_array_file *file, nc_variable v) {
  size_t sizes[FERRY_MOST_AXES], filters = 0;
  int storage;
  if (nc_inq_var_chunking(v.group, v.id, &storage, sizes) || storage != NC_CHUNKED)
    return;
  ferry_shape chunk = file->layout.shape;
  for (int axis = 0; axis < chunk.axes; axis++)
    chunk.size[axis] = (int64_t)sizes[axis];
  ferry_chunk_cache cache = {0};
  nc_inq_var_filter_ids(v.group, v.id, &filters, NULL);
  ferry_fit_chunk_cache(file, &file->layout.shape, &chunk, filters > 0, &cache);
  nc_set_var_chunk_cache(v.group, v.id, cache.bytes, cache.slots, 0.99F);
}

static bool open_netcdf(ferry_array_file *file, ferry_error *error) {
  open_variable *open = ferry_nc_check_classic(file->disk_path, error)
                            ? ferry_allocate(1, sizeof *open, error)
                            : NULL;
  if (!open)
    return false;
  ferry_hdf5_enter();
  bool opened = ferry_nc_check(ferry_nc_open(file->disk_path, NC_NOWRITE, &open->root), "open",
                               file->path, error);
  file->contents = opened ? open : NULL;
  opened = opened && find_variable(file, open, error) && ferry_array_measure(file, error);
  if (opened) {
    take_default_fill(file, open);
    set_cache(file, open->variable);
    ferry_source source = {.path = file->disk_path, .object = (uint64_t)open->variable.id};
    opened = ferry_add_source(file, source, error);
  }
  ferry_hdf5_leave();
  if (!file->contents)
    free(open);
  return opened;
}

static void close_netcdf(ferry_array_file *file) {
  open_variable *open = file->contents;
  ferry_hdf5_enter();
  if (open)
    nc_close(open->root);
  ferry_hdf5_leave();
  free(open);
}

static bool read_values(const ferry_array_file *file, const ferry_range *box, void *to,
                        ferry_error *error) {
  nc_variable v = ((const open_variable *)file->contents)->variable;
  size_t start[FERRY_MOST_AXES] = {0}, count[FERRY_MOST_AXES] = {1};
  for (int axis = 0; axis < file->view.stored.axes; axis++) {
    start[axis] = (size_t)box[axis].begin;
    count[axis] = (size_t)box[axis].size;
  }
  ferry_hdf5_enter();
  int status = nc_get_vara(v.group, v.id, start, count, to);
  ferry_hdf5_leave();
  return ferry_nc_check(status, "read", file->path, error);
}

static ferry_attribute attribute_of(const ferry_array_file *file, const char *name) {
  ferry_hdf5_enter();
  ferry_attribute found =
      ferry_nc_attribute(((const open_variable *)file->contents)->variable, name);
  ferry_hdf5_leave();
  return found;
}

static ferry_dimension dimension_of(const ferry_array_file *file, int axis) {
  const open_variable *open = file->contents;
  ferry_dimension found = {""};
  ferry_hdf5_enter();
  nc_variable coordinate = ferry_nc_find_places(open->variable, open->dimensions[axis], &found);
  if (coordinate.id >= 0)
    snprintf(found.coordinates, sizeof found.coordinates, "%s:/%s", file->disk_path,
             full_name(coordinate).text);
  ferry_hdf5_leave();
  return found;
}

const ferry_reader ferry_netcdf_reader = {open_netcdf,
                                          close_netcdf,
                                          .read_box = read_values,
                                          .attribute = attribute_of,
                                          .dimension = dimension_of,
                                          .has_members = true};
