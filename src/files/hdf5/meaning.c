/* What a dataset's numbers mean to their owner: netCDF's attributes, and MATLAB's classes and
 * order of axes. */
#include "datasets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  int count; /* 0: there is no such attribute; -1: it does not hold numbers, or holds too many */
  bool is_f32;
  long double values[FERRY_MOST_MARKERS - 1];
} numbers;

static bool has(hid_t object, const char *attribute) {
  return H5Aexists(object, attribute) > 0;
}

/* The library converts to the native type that holds the values exactly. h5py's bool is an enum. */
static bool element_of(hid_t type, ferry_element *element) {
  H5T_class_t class = H5Tget_class(type);
  size_t size = H5Tget_size(type);
  if (class == H5T_FLOAT)
    *element = (ferry_element){'f', size <= 4 ? 4 : size <= 8 ? 8 : (int)sizeof(long double)};
  else
    *element = (ferry_element){H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i', size <= 2 ? (int)size
                                                                              : size <= 4 ? 4
                                                                                          : 8};
  return class == H5T_FLOAT || ((class == H5T_INTEGER || class == H5T_ENUM) && size <= 8);
}

static const char *matlab_fault_of(hid_t object) {
  ferry_hdf5_word class = ferry_hdf5_text(object, "MATLAB_class");
  if (has(object, "MATLAB_sparse"))
    return "it is a sparse matrix, which MATLAB's full() makes plain";
  if (has(object, "MATLAB_empty"))
    return "it is empty";
  bool is_numeric = strcmp(class.text, "double") == 0 || strcmp(class.text, "single") == 0 ||
                    strcmp(class.text, "logical") == 0 ||
                    strncmp(class.text + (class.text[0] == 'u'), "int", 3) == 0;
  return has(object, "MATLAB_object_decode") || (class.text[0] && !is_numeric)
             ? "it is MATLAB's text, cell, struct or object"
             : NULL;
}

const char *ferry_hdf5_fault_of(hid_t object) {
  const char *fault = matlab_fault_of(object);
  if (fault || H5Iget_type(object) != H5I_DATASET)
    return fault ? fault : "it is a group";
  if (strstr(ferry_hdf5_text(object, "NAME").text, "netCDF dimension but not a netCDF variable"))
    return "it is a netCDF dimension, which has no values";
  hid_t type = H5Dget_type(object), space = H5Dget_space(object);
  fault = H5Tget_class(type) == H5T_COMPOUND       ? "it holds complex numbers or records"
          : !element_of(type, &(ferry_element){0}) ? "it holds text, references or other types"
          : H5Sget_simple_extent_type(space) == H5S_NULL ? "it is empty"
                                                         : NULL;
  ferry_hdf5_release(space);
  ferry_hdf5_release(type);
  return fault;
}

static numbers numbers_of(hid_t dataset, const char *attribute) {
  numbers found = {0};
  if (!has(dataset, attribute))
    return found;
  ferry_hdf5_word word = ferry_hdf5_text(dataset, attribute);
  char *end;
  found.values[0] = strtod(word.text, &end);
  found.count = word.text[0] && !*end ? 1 : -1;
  hid_t handle = H5Aopen(dataset, attribute, H5P_DEFAULT);
  hid_t type = H5Aget_type(handle), space = H5Aget_space(handle);
  hssize_t count = H5Sget_simple_extent_npoints(space);
  ferry_element element;
  char stored[sizeof found.values];
  if (element_of(type, &element) && count < FERRY_MOST_MARKERS &&
      H5Aread(handle, ferry_hdf5_native_type(element), stored) >= 0) {
    found.count = (int)count;
    found.is_f32 = ferry_element_is(element, FERRY_F32);
    for (int64_t k = 0; k < count; k++)
      found.values[k] = ferry_decode(element, stored + k * element.size);
  }
  ferry_hdf5_release(space);
  ferry_hdf5_release(type);
  ferry_hdf5_release(handle);
  return found;
}

static bool take_packing(ferry_array_file *file, ferry_error *error) {
  numbers scale = numbers_of(file->dataset, "scale_factor");
  numbers offset = numbers_of(file->dataset, "add_offset");
  ferry_encoding *encoding = &file->encoding;
  ferry_element element = file->layout.element;
  encoding->scale = scale.count ? (double)scale.values[0] : 1;
  encoding->offset = offset.count ? (double)offset.values[0] : 0;
  encoding->packed = encoding->scale != 1 || encoding->offset != 0;
  encoding->in_f32 = (!scale.count || scale.is_f32) && (!offset.count || offset.is_f32) &&
                     element.size <= (element.kind == 'f' ? 4 : 2);
  bool scale_is_sound = scale.count >= 0 && scale.count <= 1 && isfinite(encoding->scale);
  return (scale_is_sound && offset.count >= 0 && offset.count <= 1 && isfinite(encoding->offset)) ||
         ferry_fail(
             error, FERRY_BAD_INPUT,
             "%s cannot be unpacked: its %s is not one finite number. Correct that attribute.",
             file->path, scale_is_sound ? "add_offset" : "scale_factor");
}

/* An attribute's value as the dataset would hold it, or NaN, which matches and bounds nothing. */
static long double as_stored(const ferry_array_file *file, long double value) {
  ferry_element element = file->layout.element;
  if (element.kind == 'f')
    return element.size == 4 ? (float)value : value;
  if (file->signed_in_file && value < 0)
    value += ldexpl(1, 8 * element.size);
  return value == floorl(value) ? value : NAN;
}

/* Only netCDF's files have default fills: elsewhere, 65535 is a bright pixel. */
static long double default_fill(const ferry_array_file *file) {
  hid_t dataset = file->dataset, properties = H5Dget_create_plist(dataset);
  H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
  H5Pfill_value_defined(properties, &fill);
  ferry_hdf5_release(properties);
  bool is_filled = fill == H5D_FILL_VALUE_USER_DEFINED;
  bool is_netcdf = H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0 ||
                   has(dataset, "_Netcdf4Dimid") || has(dataset, "_Netcdf4Coordinates") ||
                   (is_filled && has(dataset, "DIMENSION_LIST"));
  ferry_element element = file->layout.element;
  if (!is_netcdf || file->signed_in_file || (element.size == 1 && !is_filled))
    return NAN;
  if (element.kind == 'f')
    return 9.9692099683868690e+36;
  long double most = ldexpl(1, 8 * element.size - (element.kind == 'i')) - 1 - (element.size == 8);
  return element.kind == 'i' ? -most : most;
}

static void add_marker(ferry_encoding *encoding, long double value) {
  if (!isnan(value))
    encoding->markers[encoding->marker_count++] = value;
}

static void take_mask(ferry_array_file *file) {
  ferry_encoding *encoding = &file->encoding;
  numbers fill = numbers_of(file->dataset, "_FillValue");
  numbers missing = numbers_of(file->dataset, "missing_value");
  numbers range = numbers_of(file->dataset, "valid_range");
  numbers least = numbers_of(file->dataset, "valid_min");
  numbers most = numbers_of(file->dataset, "valid_max");
  add_marker(encoding, fill.count > 0 ? as_stored(file, fill.values[0]) : default_fill(file));
  for (int k = 0; k < missing.count; k++)
    add_marker(encoding, as_stored(file, missing.values[k]));
  encoding->least = as_stored(file, range.count == 2   ? range.values[0]
                                    : least.count == 1 ? least.values[0]
                                                       : NAN);
  encoding->most = as_stored(file, range.count == 2  ? range.values[1]
                                   : most.count == 1 ? most.values[0]
                                                     : NAN);
  encoding->masks = encoding->marker_count || !isnan(encoding->least) || !isnan(encoding->most);
  if (fill.count < 0 || missing.count < 0)
    ferry_array_note(file, "its %s is not a short list of numbers, and is ignored.",
                     fill.count < 0 ? "_FillValue" : "missing_value");
}

/* HDF-EOS products differ on how these two combine, and h5py applies neither. */
static void note_foreign_packing(ferry_array_file *file) {
  numbers scale = numbers_of(file->dataset, "ScaleFactor");
  numbers offset = numbers_of(file->dataset, "Offset");
  if (scale.count == 1 && (scale.values[0] != 1 || (offset.count == 1 && offset.values[0] != 0)))
    ferry_array_note(file, "its values are read as stored, without its ScaleFactor and Offset.");
}

bool ferry_hdf5_describe(ferry_array_file *file, ferry_error *error) {
  ferry_layout *layout = &file->layout;
  hid_t type = H5Dget_type(file->dataset), space = H5Dget_space(file->dataset);
  hsize_t sizes[H5S_MAX_RANK];
  int axes = H5Sget_simple_extent_dims(space, sizes, NULL);
  if (axes < 0)
    ferry_hdf5_failed("open", file->path, FERRY_BAD_INPUT, error);
  element_of(type, &layout->element);
  ferry_hdf5_release(type);
  ferry_hdf5_release(space);

  layout->fortran_order = file->format->is_matlab || (has(file->dataset, "MATLAB_class") &&
                                                      ferry_has_suffix(file->disk_path, ".mat "));
  for (layout->shape.axes = 0; layout->shape.axes < axes; layout->shape.axes++) {
    int axis = layout->shape.axes;
    layout->shape.size[axis] = (int64_t)sizes[layout->fortran_order ? axes - 1 - axis : axis];
  }
  file->signed_in_file = layout->element.kind == 'i' &&
                         strcasecmp(ferry_hdf5_text(file->dataset, "_Unsigned").text, "true") == 0;
  if (file->signed_in_file)
    layout->element.kind = 'u';
  take_mask(file);
  note_foreign_packing(file);
  ferry_hdf5_note_axis_order(file);
  return axes >= 0 && take_packing(file, error) && ferry_array_measure(file, error);
}
