/* Puts a contiguous dataset into a copy of an HDF5 file, for all ranks to fill. */
#include "datasets.h"

#include <stdio.h>
#include <string.h>

static bool check_name(const ferry_array_file *file, hid_t container, ferry_error *error) {
  const char *name = file->dataset_name;
  for (const char *end = name + strspn(name, "/"); !error->status; end += strspn(end, "/")) {
    end += strcspn(end, "/");
    bool is_last = !end[strspn(end, "/")];
    char start[FERRY_MEMBER_ROOM];
    snprintf(start, sizeof start, "%.*s", (int)(end - name), name);
    H5L_info_t link;
    bool leads_out =
        H5Lget_info(container, start, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_EXTERNAL;
    hid_t object = leads_out ? H5I_INVALID_HID : H5Oopen(container, start, H5P_DEFAULT);
    bool is_group = object >= 0 && H5Iget_type(object) == H5I_GROUP;
    ferry_hdf5_release(object);
    if (is_last)
      return !is_group ||
             ferry_fail(error, FERRY_BAD_INPUT, "cannot write %s: that is a group, not a dataset.",
                        file->path);
    if (leads_out || (object >= 0 && !is_group))
      ferry_error_set(error, FERRY_BAD_INPUT,
                      "cannot write %s: %s is a dataset, or a link to another file, and no group.",
                      file->path, start);
  }
  return false;
}

static bool check_dataset(const ferry_array_file *file, ferry_error *error) {
  ferry_hdf5_enter();
  hid_t container = ferry_hdf5_open(file->disk_path, H5P_DEFAULT);
  bool may = container < 0 ? ferry_hdf5_failed("add to", file->disk_path, FERRY_BAD_INPUT, error)
                           : check_name(file, container, error);
  ferry_hdf5_release(container);
  ferry_hdf5_leave();
  return may;
}

static hid_t create_dataset(const ferry_array_file *file, hid_t container, hid_t access,
                            ferry_error *error) {
  const ferry_shape *shape = &file->view.stored;
  hsize_t sizes[FERRY_MOST_AXES];
  for (int axis = 0; axis < shape->axes; axis++)
    sizes[axis] = (hsize_t)shape->size[axis];
  hid_t layout = H5Pcreate(H5P_DATASET_CREATE), links = H5Pcreate(H5P_LINK_CREATE);
  H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);
  H5Pset_create_intermediate_group(links, 1);
  hid_t type = ferry_hdf5_native_type(file->layout.element);
  hid_t space = H5Screate_simple(shape->axes, sizes, NULL);
  hid_t dataset =
      space < 0 ? space
                : H5Dcreate2(container, file->dataset_name, type, space, links, layout, access);
  if (dataset < 0)
    ferry_hdf5_failed("create", file->path, FERRY_BAD_INPUT, error);
  ferry_hdf5_release(space);
  ferry_hdf5_release(links);
  ferry_hdf5_release(layout);
  return dataset;
}

static int64_t offset_of(const ferry_array_file *file, hid_t dataset) {
  return file->data_bytes ? (int64_t)H5Dget_offset(dataset) : 0;
}

static int64_t add_dataset(const ferry_array_file *file, const char *path, bool is_new, int values,
                           ferry_error *error) {
  (void)values;
  int64_t offset = -1;
  ferry_hdf5_copy copy;
  if (ferry_hdf5_begin_change(&copy, file, path, is_new, error) &&
      check_name(file, copy.container, error)) {
    if (!ferry_hdf5_move_scale_aside(file, copy.container, copy.access))
      ferry_hdf5_drop(&copy, file->dataset_name, true);
    hid_t dataset = create_dataset(file, copy.container, copy.access, error);
    if (dataset >= 0 && ferry_hdf5_name_axes(file, copy.container, copy.access, dataset))
      offset = offset_of(file, dataset);
    else
      ferry_hdf5_failed("add coordinates to", file->path, FERRY_CANNOT_RUN, error);
    ferry_hdf5_release(dataset);
  }
  return ferry_hdf5_end_change(&copy, file, error) ? offset : -1;
}

int64_t ferry_hdf5_offset(const ferry_array_file *file, const char *path, ferry_error *error) {
  ferry_hdf5_enter();
  hid_t container = ferry_hdf5_open(path, H5P_DEFAULT);
  hid_t dataset = H5Dopen2(container, file->dataset_name, H5P_DEFAULT);
  int64_t offset = dataset < 0 ? -1 : offset_of(file, dataset);
  if (offset < 0)
    ferry_hdf5_failed("write", file->path, FERRY_BAD_INPUT, error);
  ferry_hdf5_release(dataset);
  ferry_hdf5_release(container);
  ferry_hdf5_leave();
  return offset;
}

const ferry_writer ferry_hdf5_writer = {check_dataset, add_dataset, ferry_hdf5_remove};
