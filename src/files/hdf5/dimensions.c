/* Names a field's axes, by HDF5's dimension scales.
 *
 * A dataset lists its scales in DIMENSION_LIST, which is all that readers use. H5DSattach_scale
 * also writes the whole list that leads back, again for each snapshot, so it is kept for netCDF's
 * files, which need that list. */
#include "datasets.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_MEMBERS = 12 };

static bool is_taken(hid_t group, const char *name) {
  return H5Lexists(group, name, H5P_DEFAULT) > 0;
}

/* Only by a hard link, since another may lead out of the file. */
static hid_t open_scale(hid_t group, const char *name) {
  H5L_info_t link;
  bool is_hard = H5Lget_info(group, name, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_HARD;
  hid_t scale = is_hard ? H5Dopen2(group, name, H5P_DEFAULT) : H5I_INVALID_HID;
  if (scale >= 0 && H5DSis_scale(scale) > 0)
    return scale;
  ferry_hdf5_release(scale);
  return H5I_INVALID_HID;
}

static bool has_coordinates(hid_t scale, const ferry_axis *axis) {
  hid_t type = H5Dget_type(scale);
  bool is_f32 = H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == sizeof(float);
  ferry_hdf5_release(type);
  double *values = malloc((size_t)axis->size * sizeof *values);
  bool same = values && H5Aexists(scale, "scale_factor") <= 0 &&
              H5Aexists(scale, "add_offset") <= 0 &&
              H5Dread(scale, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 &&
              ferry_axis_matches(axis, values, is_f32, ferry_hdf5_attribute(scale, "units").text);
  free(values);
  return same;
}

static bool describes(hid_t scale, const ferry_axis *axis) {
  hid_t space = H5Dget_space(scale);
  hsize_t size[H5S_MAX_RANK], most[H5S_MAX_RANK];
  bool fits = H5Sget_simple_extent_dims(space, size, most) == 1 && size[0] == (hsize_t)axis->size &&
              most[0] == size[0];
  ferry_hdf5_release(space);
  return fits && ferry_hdf5_is_bare_dimension(scale) != axis->has_values &&
         (!axis->has_values || has_coordinates(scale, axis));
}

static bool set_numbers(hid_t object, const char *name, hid_t type, int count, const void *values) {
  hid_t space =
      count ? H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL) : H5Screate(H5S_SCALAR);
  hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
  bool written = attribute >= 0 && H5Awrite(attribute, type, values) >= 0;
  ferry_hdf5_release(attribute);
  ferry_hdf5_release(space);
  return written;
}

static bool create_scale(hid_t group, const char *name, const ferry_axis *axis) {
  char label[128];
  snprintf(label, sizeof label, FERRY_BARE_DIMENSION "%10" PRId64, axis->size);
  hid_t space = H5Screate_simple(1, &(hsize_t){(hsize_t)axis->size}, NULL);
  hid_t scale = H5Dcreate2(group, name, axis->is_f32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE, space,
                           H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  double *values = axis->has_values ? ferry_axis_list(axis) : NULL;
  bool made = scale >= 0 && H5DSset_scale(scale, axis->has_values ? name : label) >= 0 &&
              (!axis->has_values || (values && H5Dwrite(scale, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL,
                                                        H5P_DEFAULT, values) >= 0));
  ferry_axis_texts texts = ferry_axis_attributes(axis);
  for (int k = 0; made && k < FERRY_AXIS_TEXTS; k++)
    made = !*texts.values[k] ||
           H5LTset_attribute_string(group, name, texts.names[k], texts.values[k]) >= 0;
  free(values);
  ferry_hdf5_release(scale);
  ferry_hdf5_release(space);
  return made;
}

/* Sets the name of a scale that fits; or else the first free name, and returns false. */
static bool find_scale(hid_t group, const ferry_axis *axis, ferry_name *name) {
  bool fits = false;
  for (int n = 1; !fits && is_taken(group, (*name = ferry_axis_name(axis, n)).text); n++) {
    hid_t scale = open_scale(group, name->text);
    fits = scale >= 0 && describes(scale, axis);
    ferry_hdf5_release(scale);
  }
  return fits;
}

static bool attach(hid_t dataset, hid_t group, const char *name, int axis) {
  hid_t scale = open_scale(group, name);
  bool attached = H5DSattach_scale(dataset, scale, (unsigned)axis) >= 0;
  ferry_hdf5_release(scale);
  return attached;
}

static bool set_labels(const ferry_array_file *file, hid_t dataset) {
  double origin[3], spacing[3];
  int axes = ferry_output_places(file, origin, spacing);
  const ferry_stamp *when = &file->labels.when;
  return set_numbers(dataset, "origin", H5T_NATIVE_DOUBLE, axes, origin) &&
         set_numbers(dataset, "spacing", H5T_NATIVE_DOUBLE, axes, spacing) &&
         (!when->has_step || set_numbers(dataset, "step", H5T_NATIVE_INT64, 0, &when->step)) &&
         (!when->has_time || set_numbers(dataset, "time", H5T_NATIVE_DOUBLE, 0, &when->time));
}

static hid_t open_group(const ferry_array_file *file, hid_t container, hid_t access) {
  char *name = strdup(file->dataset_name);
  hid_t group = name ? H5Oopen(container, dirname(name), access) : H5I_INVALID_HID;
  free(name);
  return group;
}

bool ferry_hdf5_name_axes(const ferry_array_file *file, hid_t container, hid_t access,
                          hid_t dataset) {
  if (!file->is_field)
    return true;
  int axes = file->view.stored.axes;
  hid_t group = open_group(file, container, access), type = H5Tvlen_create(H5T_STD_REF_OBJ);
  bool named = group >= 0, is_netcdf = H5Aexists(container, "_NCProperties") > 0;
  hobj_ref_t references[1 + 3];
  hvl_t lists[1 + 3];
  for (int k = 0; named && k < axes; k++) {
    ferry_axis axis = ferry_output_axis(file, k);
    ferry_name name;
    named = (find_scale(group, &axis, &name) || create_scale(group, name.text, &axis)) &&
            (is_netcdf ? attach(dataset, group, name.text, k)
                       : H5Rcreate(&references[k], group, name.text, H5R_OBJECT, -1) >= 0);
    lists[k] = (hvl_t){1, &references[k]};
  }
  named = named && (is_netcdf || set_numbers(dataset, "DIMENSION_LIST", type, axes, lists)) &&
          set_labels(file, dataset);
  ferry_hdf5_release(type);
  ferry_hdf5_release(group);
  return named;
}

/* netCDF numbers its dimensions in the order of the groups, so only a new group may get new ones.
 */
bool ferry_hdf5_continues_series(const ferry_array_file *file) {
  if (!file->labels.when.has_step || file->is_record || file->name_is_default)
    return false;
  ferry_hdf5_enter();
  hid_t container = ferry_hdf5_open(file->disk_path, H5P_DEFAULT);
  hid_t group = open_group(file, container, H5P_DEFAULT);
  H5G_info_t contents;
  bool continues = H5Gget_info(group >= 0 ? group : container, &contents) >= 0 &&
                   contents.nlinks > FEW_MEMBERS && !is_taken(container, file->dataset_name);
  for (int k = 0; continues && group >= 0 && k < file->view.stored.axes; k++) {
    ferry_axis axis = ferry_output_axis(file, k);
    continues = find_scale(group, &axis, &(ferry_name){""});
  }
  ferry_hdf5_release(group);
  ferry_hdf5_release(container);
  ferry_hdf5_leave();
  return continues;
}

bool ferry_hdf5_move_scale_aside(const ferry_array_file *file, hid_t container, hid_t access) {
  hid_t group = open_group(file, container, access);
  char copy[FERRY_MEMBER_ROOM], other[FERRY_MEMBER_ROOM];
  snprintf(copy, sizeof copy, "%s", file->dataset_name);
  const char *name = basename(copy);
  hid_t scale = open_scale(group, name);
  bool moves = scale >= 0 && ferry_hdf5_is_in_use(scale);
  ferry_hdf5_release(scale);
  int n = 2;
  do
    snprintf(other, sizeof other, "%.1000s_%d", name, n++);
  while (moves && is_taken(group, other));
  moves = moves && H5Lmove(group, name, group, other, H5P_DEFAULT, H5P_DEFAULT) >= 0;
  ferry_hdf5_release(group);
  return moves;
}
