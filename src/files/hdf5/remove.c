/* Takes datasets, or their last records, out of a copy of an HDF5 or netCDF-4 file.
 *
 * netCDF's own library cannot do that. */
#include "datasets.h"

#include <string.h>

/* What the search for the datasets along a scale does with each. */
typedef struct {
  hid_t scale;
  int64_t records; /* to cut them to; if 0, the search ends at the first */
} scale_search;

static bool cut_to(hid_t dataset, int64_t records) {
  hsize_t sizes[H5S_MAX_RANK] = {0};
  hid_t space = H5Dget_space(dataset);
  H5Sget_simple_extent_dims(space, sizes, NULL);
  ferry_hdf5_release(space);
  bool is_short = sizes[0] <= (hsize_t)records;
  sizes[0] = (hsize_t)records;
  return is_short || H5Dset_extent(dataset, sizes) >= 0;
}

static bool are_time_values(hid_t dataset) {
  return strcmp(ferry_hdf5_attribute(dataset, "long_name").text, FERRY_TIME_VALUES_NAME) == 0;
}

static herr_t visit_user(hid_t root, const char *name, const H5L_info_t *link, void *context) {
  const scale_search *search = context;
  hid_t dataset = link->type == H5L_TYPE_HARD ? H5Dopen2(root, name, H5P_DEFAULT) : -1;
  herr_t verdict = 0;
  for (int axis = ferry_hdf5_axes(dataset) - 1; axis >= 0 && !verdict; axis--)
    if (ferry_hdf5_has_scale(dataset, axis, search->scale))
      verdict = !search->records                               ? !are_time_values(dataset)
                : axis > 0 || cut_to(dataset, search->records) ? 0
                                                               : -1;
  ferry_hdf5_release(dataset);
  return verdict;
}

static herr_t visit_users(scale_search search) {
  return H5Lvisit_by_name(search.scale, "/", H5_INDEX_NAME, H5_ITER_NATIVE, visit_user, &search,
                          H5P_DEFAULT);
}

bool ferry_hdf5_is_in_use(hid_t scale) {
  return visit_users((scale_search){scale}) != 0;
}

/* netCDF counts the dimensions that have no number, so other variables may depend on their being
 * there. */
static bool is_left_over(const ferry_hdf5_copy *copy, hid_t scale) {
  bool is_numbered = H5Aexists(scale, "_Netcdf4Dimid") > 0;
  return (strcmp(ferry_hdf5_attribute(scale, "source").text, "Ferry") == 0 ||
          (is_numbered && ferry_hdf5_is_bare_dimension(scale))) &&
         !ferry_hdf5_is_in_use(scale) &&
         (is_numbered || !ferry_hdf5_tracks_order(copy->container) ||
          !ferry_hdf5_has_arrays(copy->container, copy->access));
}

static void drop_scale(const ferry_hdf5_copy *copy, hid_t scale) {
  char path[FERRY_MEMBER_ROOM + sizeof FERRY_TIME_VALUES_SUFFIX];
  ssize_t length = H5Iget_name(scale, path, FERRY_MEMBER_ROOM);
  if (length <= 0 || length >= FERRY_MEMBER_ROOM)
    return;
  H5Ldelete(copy->container, path, copy->access);
  memcpy(path + length, FERRY_TIME_VALUES_SUFFIX, sizeof FERRY_TIME_VALUES_SUFFIX);
  hid_t times = H5Dopen2(copy->container, path, copy->access);
  if (times >= 0 && are_time_values(times))
    H5Ldelete(copy->container, path, copy->access);
  ferry_hdf5_release(times);
}

bool ferry_hdf5_drop(const ferry_hdf5_copy *copy, const char *name, bool with_scales) {
  H5L_info_t link;
  if (H5Lget_info(copy->container, name, &link, copy->access) < 0)
    return false;
  hid_t dataset = link.type == H5L_TYPE_HARD ? H5Dopen2(copy->container, name, copy->access) : -1;
  hid_t scales[H5S_MAX_RANK];
  int axes = ferry_hdf5_axes(dataset);
  for (int axis = 0; axis < axes; axis++)
    scales[axis] = ferry_hdf5_scale_of(dataset, axis);
  for (int axis = 0; axis < axes; axis++)
    if (scales[axis] >= 0 && H5Aexists(scales[axis], "REFERENCE_LIST") > 0)
      H5DSdetach_scale(dataset, scales[axis], (unsigned)axis);
  ferry_hdf5_release(dataset);
  bool dropped = H5Ldelete(copy->container, name, copy->access) >= 0;
  for (int axis = 0; axis < axes; axis++) {
    if (dropped && with_scales && scales[axis] >= 0 && is_left_over(copy, scales[axis]))
      drop_scale(copy, scales[axis]);
    ferry_hdf5_release(scales[axis]);
  }
  return dropped;
}

static bool cut_records(const ferry_hdf5_copy *copy, const char *name, int64_t records) {
  hid_t dataset = H5Dopen2(copy->container, name, copy->access);
  hid_t time = ferry_hdf5_scale_of(dataset, 0);
  bool cut = time >= 0 && visit_users((scale_search){time, records}) == 0 && cut_to(time, records);
  ferry_hdf5_release(time);
  ferry_hdf5_release(dataset);
  return cut;
}

bool ferry_hdf5_cut(const ferry_array_file *file, const char *path, int64_t records,
                    ferry_error *error) {
  ferry_hdf5_copy copy;
  if (ferry_hdf5_begin_change(&copy, file, path, false, error) &&
      !(records ? cut_records(&copy, file->dataset_name, records)
                : ferry_hdf5_drop(&copy, file->dataset_name, true)))
    ferry_hdf5_failed("replace", file->path, FERRY_BAD_INPUT, error);
  return ferry_hdf5_end_change(&copy, file, error);
}

bool ferry_hdf5_remove(const ferry_array_file *file, const char *path, const int64_t *steps,
                       int64_t count, ferry_error *error) {
  ferry_hdf5_copy copy;
  bool going = ferry_hdf5_begin_change(&copy, file, path, false, error);
  for (int64_t k = 0; going && k < count; k++)
    going = ferry_hdf5_drop(&copy,
                            steps ? ferry_name_at(file->dataset_name, steps[k]).text
                                  : file->dataset_name,
                            k == count - 1) ||
            ferry_hdf5_failed("remove", file->path, FERRY_BAD_INPUT, error);
  return ferry_hdf5_end_change(&copy, file, error);
}
