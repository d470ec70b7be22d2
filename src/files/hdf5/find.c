/* Finds the dataset that a path means, or says why there is none. */
#include "datasets.h"

#include <stdio.h>
#include <string.h>

typedef struct {
  hid_t container, access;
} open_file;

/* MATLAB keeps the parts of cells, objects and sparse matrices as datasets too. */
static bool is_part_of_another(hid_t root, const char *name) {
  const char *slash = strrchr(name, '/');
  char group[FERRY_MEMBER_ROOM];
  snprintf(group, sizeof group, "%.*s", slash ? (int)(slash - name) : 0, name);
  return strncmp(name, "#refs#/", 7) == 0 || strncmp(name, "#subsystem#/", 12) == 0 ||
         (slash && H5Aexists_by_name(root, group, "MATLAB_sparse", H5P_DEFAULT) > 0);
}

/* A broken link may have led to the array that is meant. */
static ferry_member_kind kind_of(hid_t object, hid_t space) {
  if (object < 0)
    return FERRY_DATA;
  if (ferry_hdf5_fault_of(object) || H5DSis_scale(object) > 0)
    return FERRY_ANY_MEMBER;
  return H5Sget_simple_extent_npoints(space) == 1 ? FERRY_ANY_ARRAY : FERRY_DATA;
}

static herr_t list_dataset(hid_t root, const char *name, const H5L_info_t *link, void *context) {
  ferry_listing *list = context;
  if (link->type == H5L_TYPE_SOFT || is_part_of_another(root, name))
    return 0;
  hid_t object = H5Oopen(root, name, ((const open_file *)list->context)->access);
  hid_t space = H5Dget_space(object);
  for (const char *const *key = ferry_helper_attributes; list->seeks_helpers && *key; key++)
    ferry_listing_add_helpers(list, name, ferry_hdf5_attribute(object, *key));
  bool is_full =
      !list->seeks_helpers && (object < 0 || space >= 0) &&
      ferry_listing_add(list, name, kind_of(object, space), H5Sget_simple_extent_ndims(space));
  ferry_hdf5_release(space);
  ferry_hdf5_release(object);
  return is_full;
}

static void list_datasets(ferry_listing *list) {
  H5Lvisit(((const open_file *)list->context)->container, H5_INDEX_NAME, H5_ITER_NATIVE,
           list_dataset, list);
}

bool ferry_hdf5_has_arrays(hid_t container, hid_t access) {
  ferry_lister lister = {list_datasets, &(open_file){container, access}};
  return ferry_list(lister, FERRY_ANY_ARRAY).count > 0;
}

static void refuse_link(const ferry_array_file *file, hid_t container, hid_t access,
                        const char *name, ferry_error *error) {
  H5L_info_t link;
  char value[PATH_MAX + FERRY_MEMBER_ROOM] = "";
  const char *other_file, *target;
  if (H5Lget_info(container, name, &link, access) < 0 || link.type == H5L_TYPE_HARD ||
      link.u.val_size >= sizeof value ||
      H5Lget_val(container, name, value, sizeof value, access) < 0) {
    ferry_hdf5_release(H5Oopen(container, name, access)); /* for the library's reason */
    ferry_hdf5_failed("open", file->path, FERRY_BAD_INPUT, error);
  } else if (link.type == H5L_TYPE_EXTERNAL &&
             H5Lunpack_elink_val(value, link.u.val_size, NULL, &other_file, &target) >= 0) {
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "cannot open %s: %s is an external link to %s in %s, which is missing or "
                    "cannot be read. Put that file beside this one, or its folder in "
                    "HDF5_EXT_PREFIX.",
                    file->path, name, target, other_file);
  } else {
    ferry_error_set(error, FERRY_BAD_INPUT, "cannot open %s: %s is a broken link to %s.",
                    file->path, name, value);
  }
}

/* Follows the name part by part, to a link that leads nowhere. */
static void refuse_broken_link(const ferry_array_file *file, hid_t container, hid_t access,
                               const char *name, ferry_error *error) {
  for (const char *end = name; *end && !error->status;) {
    end += strspn(end, "/");
    end += strcspn(end, "/");
    char start[FERRY_MEMBER_ROOM];
    snprintf(start, sizeof start, "%.*s", (int)(end - name), name);
    hid_t object = H5Oopen(container, start, access);
    if (object < 0 && H5Lexists(container, start, access) > 0)
      refuse_link(file, container, access, start, error);
    ferry_hdf5_release(object);
  }
}

hid_t ferry_hdf5_find(ferry_array_file *file, hid_t container, hid_t access, ferry_error *error) {
  ferry_lister lister = {list_datasets, &(open_file){container, access}};
  const char *name = file->member;
  if (!ferry_choose_member(file, lister, error))
    return H5I_INVALID_HID;
  hid_t object = H5Dopen2(container, name, access);
  object = object < 0 ? H5Gopen2(container, name, H5P_DEFAULT) : object;
  const char *fault = object < 0 ? NULL : ferry_hdf5_fault_of(object);
  if (object >= 0 && !fault)
    return object;
  if (object < 0)
    refuse_broken_link(file, container, access, name, error);
  ferry_refuse_member(file, lister, fault, error);
  ferry_hdf5_release(object);
  return H5I_INVALID_HID;
}
