/* The dimension scales that a dataset has. */
#include "datasets.h"

#include <stdio.h>
#include <string.h>

int ferry_hdf5_axes(hid_t dataset) {
  hid_t space = H5Dget_space(dataset);
  int axes = H5Sget_simple_extent_ndims(space);
  ferry_hdf5_release(space);
  return axes;
}

static herr_t keep_first(hid_t dataset, unsigned axis, hid_t scale, void *kept) {
  (void)dataset, (void)axis;
  H5Iinc_ref(scale);
  *(hid_t *)kept = scale;
  return 1;
}

hid_t ferry_hdf5_scale_of(hid_t dataset, int axis) {
  hid_t scale = H5I_INVALID_HID;
  H5DSiterate_scales(dataset, (unsigned)axis, NULL, keep_first, &scale);
  return scale;
}

static herr_t is_at(hid_t dataset, unsigned axis, hid_t scale, void *address) {
  (void)dataset, (void)axis;
  return ferry_hdf5_address(scale) == *(const uint64_t *)address;
}

/* Not H5DSis_attached, which needs the scale's own list. */
bool ferry_hdf5_has_scale(hid_t dataset, int axis, hid_t scale) {
  return H5Aexists(dataset, "DIMENSION_LIST") > 0 &&
         H5DSiterate_scales(dataset, (unsigned)axis, NULL, is_at,
                            &(uint64_t){ferry_hdf5_address(scale)}) > 0;
}

bool ferry_hdf5_is_bare_dimension(hid_t scale) {
  return strstr(ferry_hdf5_attribute(scale, "NAME").text, FERRY_BARE_DIMENSION);
}

ferry_dimension ferry_hdf5_dimension(const ferry_array_file *file, int axis) {
  ferry_dimension found = {""};
  char container[PATH_MAX] = "", name[FERRY_MEMBER_ROOM] = "";
  ferry_hdf5_enter();
  hid_t scale = ferry_hdf5_scale_of(file->dataset, axis);
  H5DSget_label(file->dataset, (unsigned)axis, found.name, sizeof found.name);
  if (scale >= 0 && H5Iget_name(scale, name, sizeof name) > 0 &&
      H5Fget_name(scale, container, sizeof container) > 0) {
    if (!*found.name)
      snprintf(found.name, sizeof found.name, "%s", basename(name));
    snprintf(found.coordinates, sizeof found.coordinates, "%s:%s", container, name);
  }
  ferry_hdf5_release(scale);
  ferry_hdf5_leave();
  return found;
}
