/* Whether a dataset is an array of numbers, and its layout, with MATLAB's classes and axes. */
#include "datasets.h"

#include <string.h>

static bool has(hid_t object, const char *attribute) {
  return H5Aexists(object, attribute) > 0;
}

static const char *matlab_fault_of(hid_t object) {
  ferry_attribute class = ferry_hdf5_attribute(object, "MATLAB_class");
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
  if (ferry_hdf5_is_bare_dimension(object))
    return "it is a dimension, which has no values";
  hid_t type = H5Dget_type(object), space = H5Dget_space(object);
  fault = H5Tget_class(type) == H5T_COMPOUND ? "it holds complex numbers or records"
          : !ferry_hdf5_element(type, &(ferry_element){0})
              ? "it holds text, references or other types"
          : H5Sget_simple_extent_type(space) == H5S_NULL ? "it is empty"
                                                         : NULL;
  ferry_hdf5_release(space);
  ferry_hdf5_release(type);
  return fault;
}

bool ferry_hdf5_describe(ferry_array_file *file, ferry_error *error) {
  ferry_layout *layout = &file->layout;
  hid_t type = H5Dget_type(file->dataset), space = H5Dget_space(file->dataset);
  hsize_t sizes[H5S_MAX_RANK];
  int axes = H5Sget_simple_extent_dims(space, sizes, NULL);
  if (axes < 0)
    ferry_hdf5_failed("open", file->path, FERRY_BAD_INPUT, error);
  ferry_hdf5_element(type, &layout->element);
  ferry_hdf5_release(type);
  ferry_hdf5_release(space);

  layout->fortran_order = file->format->is_matlab || (has(file->dataset, "MATLAB_class") &&
                                                      ferry_has_suffix(file->disk_path, ".mat "));
  for (layout->shape.axes = 0; layout->shape.axes < axes; layout->shape.axes++) {
    int axis = layout->shape.axes;
    layout->shape.size[axis] = (int64_t)sizes[layout->fortran_order ? axes - 1 - axis : axis];
  }
  return axes >= 0 && ferry_array_measure(file, error);
}
