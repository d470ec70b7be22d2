#include "datasets.h"

/* The library fixes a dataset's cache when it opens it, so it is opened a second time. */
static bool open_dataset(ferry_array_file *file, hid_t container, hid_t access,
                         ferry_error *error) {
  ferry_chunk_cache cache;
  if ((file->dataset = ferry_hdf5_find(file, container, access, error)) < 0 ||
      !ferry_hdf5_describe(file, error) || !ferry_hdf5_check_storage(file, &cache, error))
    return false;
  if (cache.slots == 0)
    return true;
  ferry_hdf5_release(file->dataset);
  /* Chunks that were read in full go first. With exactly 1, the others would stay without limit. */
  H5Pset_chunk_cache(access, cache.slots, cache.bytes, 0.99);
  return (file->dataset = ferry_hdf5_find(file, container, access, error)) >= 0;
}

static bool open_hdf5(ferry_array_file *file, ferry_error *error) {
  ferry_hdf5_enter();
  hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  hid_t container = ferry_hdf5_open(file->disk_path, access);
  bool opened = container < 0 ? ferry_hdf5_failed("open", file->path, FERRY_BAD_INPUT, error)
                              : open_dataset(file, container, access, error);
  ferry_hdf5_release(access);
  ferry_hdf5_release(container); /* a dataset keeps it open */
  ferry_hdf5_leave();
  return opened;
}

static void close_hdf5(ferry_array_file *file) {
  ferry_hdf5_enter();
  ferry_hdf5_release(file->dataset);
  for (int64_t k = 0; k < file->source_count; k++)
    ferry_hdf5_release(file->sources[k].container);
  ferry_hdf5_leave();
}

static bool read_hyperslab(const ferry_array_file *file, const ferry_range *box, void *to,
                           ferry_error *error) {
  int axes = file->view.stored.axes;
  hsize_t start[H5S_MAX_RANK], count[H5S_MAX_RANK];
  for (int axis = 0; axis < axes; axis++) {
    start[axis] = (hsize_t)box[axis].begin;
    count[axis] = (hsize_t)box[axis].size;
  }
  ferry_element stored = file->layout.element;
  if (file->signed_in_file)
    stored.kind = 'i';

  ferry_hdf5_enter();
  /* With the same shape on both sides, the library copies whole runs, not single values. */
  hid_t in_memory = H5Screate_simple(axes, count, NULL), in_file = H5Dget_space(file->dataset);
  bool read =
      ((axes == 0 || H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL) >= 0) &&
       H5Dread(file->dataset, ferry_hdf5_native_type(stored), in_memory, in_file, H5P_DEFAULT,
               to) >= 0) ||
      ferry_hdf5_failed("read", file->path, FERRY_BAD_INPUT, error);
  ferry_hdf5_release(in_memory);
  ferry_hdf5_release(in_file);
  ferry_hdf5_leave();
  return read;
}

static ferry_attribute attribute_of(const ferry_array_file *file, const char *name) {
  ferry_hdf5_enter();
  ferry_attribute found = ferry_hdf5_attribute(file->dataset, name);
  ferry_hdf5_leave();
  return found;
}

const ferry_reader ferry_hdf5_reader = {open_hdf5,
                                        close_hdf5,
                                        .read_box = read_hyperslab,
                                        .attribute = attribute_of,
                                        .dimension = ferry_hdf5_dimension,
                                        .has_members = true};
