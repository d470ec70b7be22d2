#include "hdf5_common.h"

#include <stdio.h>
#include <string.h>

/* Rows are read in bands, so a row of chunks should stay decompressed. */
enum { CHUNK_CACHE_BYTES = 128 << 20, CHUNK_CACHE_SLOTS = 100003 };

/* The library converts to the native type that holds the values exactly. h5py's bool is an enum. */
static bool describe_type(hid_t type, ferry_element *element) {
  H5T_class_t class = H5Tget_class(type);
  size_t size = H5Tget_size(type);
  if (class == H5T_FLOAT)
    *element = (ferry_element){'f', size <= 4 ? 4 : size <= 8 ? 8 : (int)sizeof(long double)};
  else
    *element = (ferry_element){H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i', size <= 2 ? (int)size
                                                                              : size <= 4 ? 4
                                                                                          : 8};
  return class == H5T_FLOAT || (class == H5T_INTEGER && size <= 8) ||
         (class == H5T_ENUM && size == 1);
}

static bool describe(ferry_array_file *file, ferry_error *error) {
  hid_t type = H5Dget_type(file->dataset), space = H5Dget_space(file->dataset);
  hsize_t sizes[H5S_MAX_RANK];
  ferry_shape *shape = &file->layout.shape;
  shape->axes = H5Sget_simple_extent_dims(space, sizes, NULL);
  for (int axis = 0; axis < shape->axes; axis++)
    shape->size[axis] = (int64_t)sizes[axis];
  bool is_real = shape->axes >= 0 && H5Sget_simple_extent_type(space) != H5S_NULL &&
                 describe_type(type, &file->layout.element);
  ferry_hdf5_release(type);
  ferry_hdf5_release(space);
  return is_real ||
         ferry_fail(error, FERRY_BAD_INPUT, "%s is not an array of real numbers.", file->path);
}

static bool refuse_absent(const ferry_array_file *file, hid_t container, ferry_error *error) {
  char names[512] = "", name[64];
  for (hsize_t k = 0; k < 6 && H5Lget_name_by_idx(container, "/", H5_INDEX_NAME, H5_ITER_INC, k,
                                                  name, sizeof name, H5P_DEFAULT) >= 0;
       k++)
    snprintf(names + strlen(names), sizeof names - strlen(names), " /%s", name);
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "%s is not a dataset of that file, whose names begin:%s", file->path,
                    *names ? names : " (none)");
}

bool ferry_hdf5_open(ferry_array_file *file, ferry_error *error) {
  ferry_hdf5_enter();
  hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS, CHUNK_CACHE_BYTES, 1);
  hid_t container = H5Fopen(file->disk_path, H5F_ACC_RDONLY, H5P_DEFAULT);
  if (container < 0)
    ferry_hdf5_failed("open", file, FERRY_BAD_INPUT, error);
  else if ((file->dataset = H5Dopen2(container, ferry_dataset_of(file->path), access)) < 0)
    refuse_absent(file, container, error);
  else
    describe(file, error);
  ferry_hdf5_release(access);
  ferry_hdf5_release(container); /* the dataset keeps it open */
  ferry_hdf5_leave();
  return !error->status;
}

void ferry_hdf5_close(ferry_array_file *file) {
  ferry_hdf5_enter();
  ferry_hdf5_release(file->dataset);
  ferry_hdf5_leave();
}

bool ferry_hdf5_read(const ferry_array_file *file, const ferry_range *box, void *to,
                     ferry_error *error) {
  int axes = file->layout.shape.axes;
  hsize_t start[H5S_MAX_RANK], count[H5S_MAX_RANK];
  for (int axis = 0; axis < axes; axis++) {
    start[axis] = (hsize_t)box[axis].begin;
    count[axis] = (hsize_t)box[axis].size;
  }
  ferry_hdf5_enter();
  /* With the same shape on both sides, the library copies whole runs, not single values. */
  hid_t in_memory = H5Screate_simple(axes, count, NULL), in_file = H5Dget_space(file->dataset);
  bool read =
      ((axes == 0 || H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL) >= 0) &&
       H5Dread(file->dataset, ferry_hdf5_native_type(file->layout.element), in_memory, in_file,
               H5P_DEFAULT, to) >= 0) ||
      ferry_hdf5_failed("read", file, FERRY_BAD_INPUT, error);
  ferry_hdf5_release(in_memory);
  ferry_hdf5_release(in_file);
  ferry_hdf5_leave();
  return read;
}
