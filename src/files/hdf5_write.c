#include "hdf5_common.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* copy_file_range shares the blocks, or has the server copy them, where the file system can. */
static bool copy_contents(int from, int to, int64_t bytes) {
  while (bytes > 0) {
    ssize_t copied = copy_file_range(from, NULL, to, NULL, (size_t)bytes, 0);
    if (copied <= 0)
      copied = sendfile(to, from, NULL, (size_t)bytes);
    if (copied <= 0)
      return false;
    bytes -= copied;
  }
  return true;
}

/* Makes a draft that holds what the file holds now. Returns its descriptor, or -1. */
static int copy_original(ferry_array_file *file, ferry_draft *draft, ferry_error *error) {
  int original = open(file->disk_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), copy = -1;
  file->original = (struct stat){0};
  if (original < 0 ? errno != ENOENT : fstat(original, &file->original) != 0)
    ferry_error_set(error, FERRY_BAD_INPUT, "cannot read %s, whose contents must be kept: %s.",
                    file->disk_path, strerror(errno));
  else if (original >= 0 && flock(original, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "cannot write %s: another program has the file open for writing.", file->path);
  else
    copy = ferry_draft_create(draft, file->disk_path, file->original.st_size + file->data_bytes,
                              error);
  if (copy >= 0 && original >= 0 && !copy_contents(original, copy, file->original.st_size))
    ferry_write_failed(file->path, error);
  if (original >= 0)
    close(original);
  return copy;
}

/* Opens the draft, and frees the dataset's name there. Links must not lead a write to another file.
 */
static hid_t open_with_name_free(const ferry_array_file *file, const ferry_draft *draft,
                                 hid_t access, ferry_error *error) {
  const char *name = ferry_dataset_of(file->path);
  H5Pset_elink_acc_flags(access, H5F_ACC_RDONLY);
  hid_t container = file->original.st_size
                        ? H5Fopen(draft->draft_path, H5F_ACC_RDWR, H5P_DEFAULT)
                        : H5Fcreate(draft->draft_path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  if (container < 0) {
    ferry_hdf5_failed("add", file, FERRY_BAD_INPUT, error);
    return container;
  }
  hid_t old = H5Oopen(container, name, access);
  bool is_dataset = old >= 0 && H5Iget_type(old) == H5I_DATASET;
  ferry_hdf5_release(old);
  if (old >= 0 && !is_dataset)
    ferry_error_set(error, FERRY_BAD_INPUT, "cannot write %s: that is a group, not a dataset.",
                    file->path);
  else if (is_dataset && H5Ldelete(container, name, access) < 0)
    ferry_hdf5_failed("replace", file, FERRY_BAD_INPUT, error);
  return container;
}

static void reserve(ferry_array_file *file, hid_t container, hid_t links, hid_t access,
                    ferry_error *error) {
  const ferry_shape *shape = &file->layout.shape;
  hsize_t sizes[FERRY_MOST_AXES];
  for (int axis = 0; axis < shape->axes; axis++)
    sizes[axis] = (hsize_t)shape->size[axis];
  hid_t layout = H5Pcreate(H5P_DATASET_CREATE), space = H5Screate_simple(shape->axes, sizes, NULL);
  H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);
  hid_t dataset =
      H5Dcreate2(container, ferry_dataset_of(file->path),
                 ferry_hdf5_native_type(file->layout.element), space, links, layout, access);
  haddr_t offset = dataset < 0 ? HADDR_UNDEF : file->data_bytes ? H5Dget_offset(dataset) : 0;
  if (offset == HADDR_UNDEF)
    ferry_hdf5_failed("create", file, FERRY_BAD_INPUT, error);
  file->layout.data_offset = (int64_t)offset;
  ferry_hdf5_release(dataset);
  ferry_hdf5_release(space);
  ferry_hdf5_release(layout);
}

static void carry_over(const ferry_array_file *file, hid_t container, hid_t links,
                       ferry_error *error) {
  const char *name = ferry_dataset_of(file->path);
  hid_t source = H5Fopen(file->draft.draft_path, H5F_ACC_RDONLY, H5P_DEFAULT);
  if (source < 0 || H5Ocopy(source, name, container, name, H5P_DEFAULT, links) < 0)
    ferry_hdf5_failed("write", file, FERRY_CANNOT_RUN, error);
  ferry_hdf5_release(source);
}

/* Gives `draft` the dataset: an empty one, or that of file->draft if this is another draft. */
static void add_dataset(ferry_array_file *file, const ferry_draft *draft, ferry_error *error) {
  ferry_hdf5_enter();
  hid_t access = H5Pcreate(H5P_DATASET_ACCESS), links = H5Pcreate(H5P_LINK_CREATE);
  H5Pset_create_intermediate_group(links, 1);
  hid_t container = open_with_name_free(file, draft, access, error);
  if (!error->status && draft == &file->draft)
    reserve(file, container, links, access, error);
  else if (!error->status)
    carry_over(file, container, links, error);
  if (container >= 0 && H5Fclose(container) < 0)
    ferry_hdf5_failed("write", file, FERRY_CANNOT_RUN, error);
  ferry_hdf5_release(links);
  ferry_hdf5_release(access);
  ferry_hdf5_leave();
}

bool ferry_hdf5_start_draft(ferry_array_file *file, ferry_error *error) {
  file->descriptor = copy_original(file, &file->draft, error);
  if (!error->status)
    add_dataset(file, &file->draft, error);
  return !error->status;
}

bool ferry_hdf5_refresh_draft(ferry_array_file *file, ferry_error *error) {
  struct stat now, then = file->original;
  if (stat(file->disk_path, &now) != 0 ||
      (now.st_ino == then.st_ino && now.st_size == then.st_size &&
       now.st_mtim.tv_sec == then.st_mtim.tv_sec && now.st_mtim.tv_nsec == then.st_mtim.tv_nsec))
    return true;
  ferry_draft fresh = {0};
  int descriptor = copy_original(file, &fresh, error);
  if (!error->status)
    add_dataset(file, &fresh, error);
  if (descriptor >= 0)
    ferry_draft_close(descriptor, file->path, error);
  ferry_draft_discard(&file->draft);
  file->draft = fresh;
  return !error->status;
}
