/* Opens a file to read it, or a private copy to change it. */
#include "datasets.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static hid_t access_without_locks(void) {
  hid_t unlocked = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MINOR == 10)
  H5Pset_file_locking(unlocked, false, true);
#endif
  return unlocked;
}

static bool lacks_locks(const char *path) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  bool lacks = descriptor >= 0 && ferry_lock_shared(descriptor, 0) == FERRY_NO_LOCKS;
  if (descriptor >= 0)
    close(descriptor);
  return lacks;
}

/* By itself the library does without locks only on ENOSYS. Cray's DVS and NFS give other errors. */
hid_t ferry_hdf5_open(const char *path, hid_t links) {
  hid_t container = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
  if (container >= 0 || !lacks_locks(path))
    return container;
  hid_t unlocked = access_without_locks();
  if (links != H5P_DEFAULT)
    H5Pset_elink_fapl(links, unlocked);
  container = H5Fopen(path, H5F_ACC_RDONLY, unlocked);
  ferry_hdf5_release(unlocked);
  return container;
}

hid_t ferry_hdf5_hold(const char *path) {
  ssize_t count = H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE);
  hid_t *open = count > 0 ? calloc((size_t)count, sizeof *open) : NULL, held = H5I_INVALID_HID;
  count = open ? H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_FILE, (size_t)count, open) : 0;
  char name[PATH_MAX];
  for (ssize_t k = 0; k < count && held < 0; k++)
    if (H5Fget_name(open[k], name, sizeof name) > 0 && strcmp(name, path) == 0 &&
        H5Iinc_ref(open[k]) > 0)
      held = open[k];
  free(open);
  return held;
}

bool ferry_hdf5_tracks_order(hid_t container) {
  unsigned order = 0;
  hid_t root = H5Gopen2(container, "/", H5P_DEFAULT), creation = H5Gget_create_plist(root);
  H5Pget_link_creation_order(creation, &order);
  ferry_hdf5_release(creation);
  ferry_hdf5_release(root);
  return order & H5P_CRT_ORDER_TRACKED;
}

/* netCDF marks its files only since 4.4.1, but has always kept the order of their contents. */
bool ferry_hdf5_is_netcdf(const char *path) {
  ferry_hdf5_enter();
  hid_t container = ferry_hdf5_open(path, H5P_DEFAULT);
  bool is_netcdf =
      container >= 0 && ferry_hdf5_tracks_order(container) &&
      (H5Aexists(container, "_NCProperties") > 0 || ferry_has_suffix(path, ".nc .nc4 .cdf "));
  ferry_hdf5_release(container);
  ferry_hdf5_leave();
  return is_netcdf;
}

bool ferry_hdf5_begin_change(ferry_hdf5_copy *copy, const ferry_array_file *file, const char *path,
                             bool is_new, ferry_error *error) {
  ferry_hdf5_enter();
  hid_t opening = lacks_locks(path) ? access_without_locks() : H5P_DEFAULT;
  copy->access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_elink_acc_flags(copy->access, H5F_ACC_RDONLY); /* no write may reach another file */
  copy->container = is_new ? H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, opening)
                           : H5Fopen(path, H5F_ACC_RDWR, opening);
  if (copy->container < 0)
    ferry_hdf5_failed("write", file->path, FERRY_CANNOT_RUN, error);
  ferry_hdf5_release(opening);
  return copy->container >= 0;
}

bool ferry_hdf5_end_change(ferry_hdf5_copy *copy, const ferry_array_file *file,
                           ferry_error *error) {
  if (copy->container >= 0 && H5Fflush(copy->container, H5F_SCOPE_LOCAL) < 0)
    ferry_hdf5_failed("write", file->path, FERRY_CANNOT_RUN, error);
  if (copy->container >= 0 && H5Fclose(copy->container) < 0) {
    ferry_hdf5_failed("write", file->path, FERRY_CANNOT_RUN, error);
    ferry_hdf5_close_failed();
  }
  ferry_hdf5_release(copy->access);
  ferry_hdf5_leave();
  return !error->status;
}
