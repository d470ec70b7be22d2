/* Names a dataset's axes, by HDF5's dimension scales, which are netCDF-4's dimensions too.
 *
 * A dataset lists its scales in DIMENSION_LIST, which is all that readers use. The list that leads
 * back, a scale's REFERENCE_LIST, is left out: each snapshot would have to rewrite all of it. */
#include "datasets.h"

#include "base/base.h"
#include "base/hash.h"

#include <float.h>
#include <inttypes.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Coordinates pass through rank 0's memory, so a longer axis has only its name. */
enum { MOST_COORDINATES = 1 << 22, PLAIN_NAMES = 9, NAME_ROOM = 1024 };

static const char without_values[] = "This is a netCDF dimension but not a netCDF variable.";

typedef struct {
  char stem[16];
  int64_t size;
  bool has_values;
  double origin, spacing;
} dimension;

typedef struct {
  char text[NAME_ROOM];
} link_name;

static double coordinate(const dimension *d, int64_t index) {
  return d->origin + (double)index * d->spacing;
}

static dimension dimension_of(const ferry_array_file *file, int axis) {
  const ferry_shape *shape = &file->layout.shape;
  dimension d = {.size = shape->size[axis]};
  if (!file->is_field) {
    snprintf(d.stem, sizeof d.stem, "dim%d", axis);
    return d;
  }
  int along = shape->axes - 1 - axis;
  d.stem[0] = "xyz"[along];
  d.has_values = d.size <= MOST_COORDINATES;
  d.origin = file->labels.origin[along];
  d.spacing = file->labels.spacing[along];
  return d;
}

/* x, x_2, ... x_9. Further numbers come from the axis, so that no search grows with the file. */
static link_name nth_name(const dimension *d, int n) {
  uint64_t bits[2];
  memcpy(bits, (double[]){d->origin, d->spacing}, sizeof bits);
  uint64_t start = ferry_hash(ferry_hash_at(d->size, bits[0]) + bits[1]) % 1000000000;
  link_name name;
  snprintf(name.text, sizeof name.text, n == 1 ? "%s" : "%s_%" PRIu64, d->stem,
           (uint64_t)n + (n > PLAIN_NAMES ? start : 0));
  return name;
}

static bool is_taken(hid_t group, const char *name) {
  return H5Lexists(group, name, H5P_DEFAULT) > 0;
}

/* Only by a hard link, since another may lead out of the file. */
static hid_t open_scale(hid_t group, const char *name) {
  H5L_info_t link;
  bool is_hard = H5Lget_info(group, name, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_HARD;
  hid_t scale = is_hard ? H5Dopen2(group, name, H5P_DEFAULT) : H5I_INVALID_HID;
  if (scale >= 0 && strcmp(ferry_hdf5_text(scale, "CLASS").text, "DIMENSION_SCALE") == 0)
    return scale;
  ferry_hdf5_release(scale);
  return H5I_INVALID_HID;
}

/* To within rounding, since another program may have worked them out in another way. */
static bool has_coordinates(hid_t scale, const dimension *d) {
  hid_t type = H5Dget_type(scale);
  bool is_f32 = H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == sizeof(float);
  ferry_hdf5_release(type);
  double largest = fmax(fabs(d->origin), fabs(coordinate(d, d->size - 1)));
  double slack = 4 * (is_f32 ? FLT_EPSILON : DBL_EPSILON) * largest;
  double *values = malloc((size_t)d->size * sizeof *values);
  bool same = values && H5Aexists(scale, "scale_factor") <= 0 &&
              H5Aexists(scale, "add_offset") <= 0 &&
              H5Dread(scale, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
  for (int64_t i = 0; same && i < d->size; i++)
    same = fabs(values[i] - coordinate(d, i)) <= slack;
  free(values);
  return same;
}

static bool describes(hid_t scale, const dimension *d) {
  hid_t space = H5Dget_space(scale);
  hsize_t size[H5S_MAX_RANK], most[H5S_MAX_RANK];
  bool fits = H5Sget_simple_extent_dims(space, size, most) == 1 && size[0] == (hsize_t)d->size &&
              most[0] == size[0];
  ferry_hdf5_release(space);
  bool has_values = !strstr(ferry_hdf5_text(scale, "NAME").text, without_values);
  return fits && has_values == d->has_values && (!has_values || has_coordinates(scale, d));
}

/* A bit for each of the object's axes that lists the scale; all, if its list cannot be read. */
static uint64_t axes_with(hid_t root, const char *name, const hobj_ref_t *scale) {
  if (H5Aexists_by_name(root, name, "DIMENSION_LIST", H5P_DEFAULT) <= 0)
    return 0;
  hid_t list = H5Aopen_by_name(root, name, "DIMENSION_LIST", H5P_DEFAULT, H5P_DEFAULT);
  hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ), space = H5Aget_space(list);
  hvl_t axes[H5S_MAX_RANK] = {0};
  bool is_read =
      H5Sget_simple_extent_npoints(space) <= H5S_MAX_RANK && H5Aread(list, type, axes) >= 0;
  uint64_t found = is_read ? 0 : UINT64_MAX;
  for (hvl_t *axis = axes; axis < axes + H5S_MAX_RANK; axis++) {
    for (size_t k = 0; k < axis->len; k++)
      found |= (uint64_t)(memcmp((hobj_ref_t *)axis->p + k, scale, sizeof *scale) == 0)
               << (axis - axes);
    free(axis->p);
  }
  ferry_hdf5_release(space);
  ferry_hdf5_release(type);
  ferry_hdf5_release(list);
  return found;
}

/* For H5Lvisit. */
static herr_t lists_scale(hid_t root, const char *name, const H5L_info_t *link, void *scale) {
  return link->type == H5L_TYPE_HARD && axes_with(root, name, scale);
}

void ferry_hdf5_note_axis_order(ferry_array_file *file) {
  hid_t x = open_scale(file->dataset, "/x"), y = open_scale(file->dataset, "/y");
  hobj_ref_t to_x, to_y;
  if (x >= 0 && y >= 0 && H5Rcreate(&to_x, x, ".", H5R_OBJECT, -1) >= 0 &&
      H5Rcreate(&to_y, y, ".", H5R_OBJECT, -1) >= 0) {
    uint64_t along_x = axes_with(file->dataset, ".", &to_x);
    if (along_x && along_x < axes_with(file->dataset, ".", &to_y))
      ferry_array_note(file,
                       "its dimension x comes before y, but the last is taken as x. Transpose it.");
  }
  ferry_hdf5_release(x);
  ferry_hdf5_release(y);
}

static bool is_in_use(hid_t scale) {
  hobj_ref_t reference;
  return H5Rcreate(&reference, scale, ".", H5R_OBJECT, -1) < 0 ||
         H5Lvisit_by_name(scale, "/", H5_INDEX_NAME, H5_ITER_NATIVE, lists_scale, &reference,
                          H5P_DEFAULT) != 0;
}

static bool is_left_over(hid_t group, const char *name) {
  hid_t scale = open_scale(group, name);
  bool is_left = scale >= 0 && strcmp(ferry_hdf5_text(scale, "source").text, "Ferry") == 0 &&
                 !is_in_use(scale);
  ferry_hdf5_release(scale);
  return is_left;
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

static bool set_text(hid_t object, const char *name, const char *text) {
  hid_t type = H5Tcopy(H5T_C_S1);
  bool written =
      H5Tset_size(type, strlen(text) + 1) >= 0 && set_numbers(object, name, type, 0, text);
  ferry_hdf5_release(type);
  return written;
}

static herr_t note_number(hid_t root, const char *name, const H5L_info_t *link, void *next) {
  hid_t attribute = link->type == H5L_TYPE_HARD
                        ? H5Aopen_by_name(root, name, "_Netcdf4Dimid", H5P_DEFAULT, H5P_DEFAULT)
                        : H5I_INVALID_HID;
  hid_t space = H5Aget_space(attribute);
  int number;
  if (H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, H5T_NATIVE_INT, &number) >= 0)
    *(int *)next = (int)clamped(number + 1L, *(int *)next, INT_MAX);
  ferry_hdf5_release(space);
  ferry_hdf5_release(attribute);
  return 0;
}

/* netCDF numbers its dimensions throughout a file. One without a number gets the next as it is
 * read, which a later group's may have too. */
static bool set_number(hid_t scale) {
  int next = 0;
  H5Lvisit_by_name(scale, "/", H5_INDEX_NAME, H5_ITER_NATIVE, note_number, &next, H5P_DEFAULT);
  return set_numbers(scale, "_Netcdf4Dimid", H5T_NATIVE_INT, 0, &next);
}

static bool write_coordinates(hid_t scale, const dimension *d) {
  double *values = malloc((size_t)d->size * sizeof *values);
  for (int64_t i = 0; values && i < d->size; i++)
    values[i] = coordinate(d, i);
  bool written =
      values && H5Dwrite(scale, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
  free(values);
  return written && set_text(scale, "axis", (char[]){(char)(d->stem[0] - 'x' + 'X'), '\0'});
}

typedef struct {
  hid_t group;
  bool replaced_one, needs_numbers;
} scale_folder;

static bool create_scale(scale_folder folder, const char *name, const dimension *d) {
  char label[NAME_ROOM];
  snprintf(label, sizeof label, "%s%10" PRId64, without_values, d->size);
  hid_t space = H5Screate_simple(1, &(hsize_t){(hsize_t)d->size}, NULL);
  hid_t scale = H5Dcreate2(folder.group, name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT,
                           H5P_DEFAULT);
  bool made = scale >= 0 && set_text(scale, "CLASS", "DIMENSION_SCALE") &&
              set_text(scale, "NAME", d->has_values ? name : label) &&
              set_text(scale, "source", "Ferry") &&
              (!d->has_values || write_coordinates(scale, d)) &&
              (!folder.needs_numbers || set_number(scale));
  ferry_hdf5_release(scale);
  ferry_hdf5_release(space);
  return made;
}

/* Finds a scale that fits, or makes one: in the place of one that only the replaced dataset used,
 * or else under the first free name. */
static bool provide_scale(scale_folder folder, const dimension *d, hobj_ref_t *reference) {
  int n = 1;
  bool fits = false;
  while (!fits && is_taken(folder.group, nth_name(d, n).text)) {
    hid_t scale = open_scale(folder.group, nth_name(d, n).text);
    fits = scale >= 0 && describes(scale, d);
    ferry_hdf5_release(scale);
    n += !fits;
  }
  for (int k = 1; !fits && folder.replaced_one && k < n; k++)
    if (is_left_over(folder.group, nth_name(d, k).text) &&
        H5Ldelete(folder.group, nth_name(d, k).text, H5P_DEFAULT) >= 0)
      n = k;
  link_name name = nth_name(d, n);
  return (fits || create_scale(folder, name.text, d)) &&
         H5Rcreate(reference, folder.group, name.text, H5R_OBJECT, -1) >= 0;
}

static bool set_labels(const ferry_array_file *file, hid_t dataset) {
  int axes = file->layout.shape.axes;
  double origin[H5S_MAX_RANK], spacing[H5S_MAX_RANK];
  for (int axis = 0; axis < axes; axis++) {
    origin[axis] = dimension_of(file, axis).origin;
    spacing[axis] = dimension_of(file, axis).spacing;
  }
  return set_numbers(dataset, "origin", H5T_NATIVE_DOUBLE, axes, origin) &&
         set_numbers(dataset, "spacing", H5T_NATIVE_DOUBLE, axes, spacing) &&
         (!file->labels.has_step ||
          set_numbers(dataset, "step", H5T_NATIVE_INT64, 0, &file->labels.step));
}

static hid_t open_group(const ferry_array_file *file, hid_t container, hid_t access) {
  char *name = strdup(file->dataset_name);
  hid_t group = name ? H5Oopen(container, dirname(name), access) : H5I_INVALID_HID;
  free(name);
  return group;
}

bool ferry_hdf5_name_axes(const ferry_array_file *file, hid_t container, hid_t access,
                          hid_t dataset, bool replaced_one) {
  int axes = file->layout.shape.axes;
  if (!(file->is_field || ferry_names_netcdf(file->disk_path)) || !axes || !file->data_bytes)
    return true;
  scale_folder folder = {open_group(file, container, access), replaced_one};
  H5G_info_t contents; /* a new group is read last, so a series of them is spared the search */
  folder.needs_numbers = H5Aexists(container, "_NCProperties") > 0 &&
                         H5Gget_info(folder.group, &contents) >= 0 && contents.nlinks > 1;

  bool named = folder.group >= 0;
  hobj_ref_t references[H5S_MAX_RANK];
  hvl_t lists[H5S_MAX_RANK];
  for (int axis = 0; named && axis < axes; axis++) {
    dimension d = dimension_of(file, axis);
    named = provide_scale(folder, &d, &references[axis]);
    lists[axis] = (hvl_t){1, &references[axis]};
  }
  hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
  named = named && set_numbers(dataset, "DIMENSION_LIST", type, axes, lists) &&
          (!file->is_field || set_labels(file, dataset));
  ferry_hdf5_release(type);
  ferry_hdf5_release(folder.group);
  return named;
}

bool ferry_hdf5_move_scale_aside(const ferry_array_file *file, hid_t container, hid_t access) {
  hid_t group = open_group(file, container, access);
  link_name copy, other;
  snprintf(copy.text, sizeof copy.text, "%s", file->dataset_name);
  const char *name = basename(copy.text);
  hid_t scale = open_scale(group, name);
  bool moves = scale >= 0 && is_in_use(scale);
  ferry_hdf5_release(scale);
  int n = 2;
  do
    snprintf(other.text, sizeof other.text, "%.1000s_%d", name, n++);
  while (moves && is_taken(group, other.text));
  moves = moves && H5Lmove(group, name, group, other.text, H5P_DEFAULT, H5P_DEFAULT) >= 0;
  ferry_hdf5_release(group);
  return moves;
}
