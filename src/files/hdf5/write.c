/* Puts a dataset into an HDF5 file, or takes some out, and keeps all else in it.
 *
 * If the file is small beside the dataset, the draft is a copy of it, and is renamed over it. If
 * not, the draft holds only the values, which are appended to the file itself once they are all
 * there. So a series costs what its bytes cost. */
#include "datasets.h"

#include "base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { SMALL_FILE_BYTES = 1 << 20, DATASETS_WORTH_COPYING = 4 };

/* Seconds to wait for another writer: little before the work, and more than lose it afterwards. */
static const double patience_at_start = 2, patience_at_end = 60;

/* The file as it is before the dataset goes in. If there is none, its status is all zero. */
typedef struct {
  int descriptor;
  struct stat status;
  bool is_exclusive;
} original;

static bool is_worth_copying(const ferry_array_file *file, const original *old) {
  return (old->status.st_size - SMALL_FILE_BYTES) / DATASETS_WORTH_COPYING <= file->data_bytes;
}

static bool open_original(const ferry_array_file *file, bool to_publish, original *old,
                          ferry_error *error) {
  *old = (original){open(file->disk_path, O_RDWR | O_CLOEXEC | O_NONBLOCK)};
  if (old->descriptor < 0)
    return errno == ENOENT ||
           ferry_fail(error, FERRY_BAD_INPUT, "cannot write %s: %s.", file->path, strerror(errno));
  ferry_lock_result lock =
      ferry_lock_shared(old->descriptor, to_publish ? patience_at_end : patience_at_start);
  if (lock == FERRY_LOCK_BUSY)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot write %s: another program has the file open for writing.",
                      file->path);
  if (lock == FERRY_LOCK_HELD && !ferry_journal_recover(file->disk_path, old->descriptor, error))
    return false;
  fstat(old->descriptor, &old->status);

  /* A reader, or a hard link such as a backup's, must go on seeing the old file. */
  if (to_publish && lock == FERRY_LOCK_HELD && old->status.st_nlink == 1 &&
      !is_worth_copying(file, old)) {
    old->is_exclusive = flock(old->descriptor, LOCK_EX | LOCK_NB) == 0;
    if (!old->is_exclusive) /* the attempt gave up the shared lock */
      ferry_lock_shared(old->descriptor, patience_at_end);
    fstat(old->descriptor, &old->status);
  }
  const ferry_format *format = ferry_format_of(old->descriptor, old->status.st_size);
  return old->status.st_size == 0 || (format->is_hdf5 && !format->is_matlab) ||
         ferry_fail(
             error, FERRY_BAD_INPUT,
             "cannot write %s: %s is %s, to which no dataset can be added. Name another file.",
             file->path, file->disk_path, format->name);
}

static bool free_name(const ferry_array_file *file, hid_t container, hid_t access,
                      ferry_error *error) {
  const char *name = file->dataset_name;
  hid_t old = H5Oopen(container, name, access);
  bool is_group = old >= 0 && H5Iget_type(old) != H5I_DATASET;
  ferry_hdf5_release(old);
  if (is_group)
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot write %s: that is a group, not a dataset.",
                      file->path);
  return (old < 0 && H5Lexists(container, name, access) <= 0) ||
         ferry_hdf5_move_scale_aside(file, container, access) ||
         H5Ldelete(container, name, access) >= 0 ||
         ferry_hdf5_failed("replace", file->path, FERRY_BAD_INPUT, error);
}

/* A dataset with room for its values, and no name yet. */
static hid_t reserve(const ferry_array_file *file, hid_t container, ferry_error *error) {
  const ferry_shape *shape = &file->layout.shape;
  hsize_t sizes[FERRY_MOST_AXES];
  for (int axis = 0; axis < shape->axes; axis++)
    sizes[axis] = (hsize_t)shape->size[axis];
  hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);
  hid_t type = ferry_hdf5_native_type(file->layout.element);
  hid_t space = H5Screate_simple(shape->axes, sizes, NULL);
  hid_t dataset = space < 0 ? space : H5Dcreate_anon(container, type, space, layout, H5P_DEFAULT);
  if (dataset < 0)
    ferry_hdf5_failed("write", file->path, FERRY_BAD_INPUT, error);
  ferry_hdf5_release(space);
  ferry_hdf5_release(layout);
  return dataset;
}

/* A link must not lead a write to another file. */
static hid_t access_within_file(void) {
  hid_t access = H5Pcreate(H5P_LINK_ACCESS), linked = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_elink_fapl(access, linked);
  H5Pset_elink_acc_flags(access, H5F_ACC_RDONLY);
  ferry_hdf5_release(linked);
  return access;
}

/* In a copy, the values may take the place of those that they replace. In the file itself they must
 * not, so their room is reserved first. Returns where it is, or -1. */
static int64_t add_dataset(const ferry_array_file *file, hid_t container, bool in_place,
                           ferry_error *error) {
  hid_t access = access_within_file(), links = H5Pcreate(H5P_LINK_CREATE);
  hid_t dataset = H5I_INVALID_HID;
  H5Pset_create_intermediate_group(links, 1);
  bool replaces = H5Lexists(container, file->dataset_name, access) > 0;
  bool added =
      (in_place || free_name(file, container, access, error)) &&
      (dataset = reserve(file, container, error)) >= 0 &&
      (!in_place || free_name(file, container, access, error)) &&
      (H5Olink(dataset, container, file->dataset_name, links, access) >= 0 ||
       ferry_hdf5_failed("create", file->path, FERRY_BAD_INPUT, error)) &&
      (ferry_hdf5_name_axes(file, container, access, dataset, replaces) ||
       ferry_fail(error, FERRY_BAD_INPUT,
                  "cannot write %s: HDF5 cannot add its coordinates to that file. Name another.",
                  file->path));
  int64_t offset = !added ? -1 : file->data_bytes ? (int64_t)H5Dget_offset(dataset) : 0;
  ferry_hdf5_release(dataset);
  ferry_hdf5_release(links);
  ferry_hdf5_release(access);
  return offset;
}

/* netCDF adds only to files that keep the order in which their contents were made. */
static hid_t create_container(const ferry_array_file *file, hid_t access) {
  hid_t creation = H5Pcreate(H5P_FILE_CREATE);
  if (ferry_names_netcdf(file->disk_path)) {
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
  }
  hid_t container = H5Fcreate(file->disk_path, H5F_ACC_TRUNC, creation, access);
  ferry_hdf5_release(creation);
  return container;
}

/* Finds the changes that give the file the dataset. Returns the offset of its values, or -1. */
static int64_t plan(const ferry_array_file *file, ferry_overlay *overlay, bool in_place,
                    ferry_error *error) {
  ferry_hdf5_enter();
  hid_t access = ferry_overlay_access(overlay);
  hid_t container = overlay->old_bytes ? H5Fopen(file->disk_path, H5F_ACC_RDWR, access)
                                       : create_container(file, access);
  int64_t offset = container < 0 ? -1 : add_dataset(file, container, in_place, error);
  if (offset < 0 || H5Fclose(container) < 0) {
    ferry_hdf5_failed("add", file->path, FERRY_BAD_INPUT, error);
    ferry_hdf5_release(container);
    offset = -1;
  }
  ferry_hdf5_release(access);
  ferry_hdf5_leave();
  return offset;
}

/* Makes a draft that is the original with the overlay's changes. Returns its descriptor, or -1. */
static int draft_patched(const ferry_array_file *file, const ferry_overlay *overlay,
                         ferry_draft *draft, ferry_error *error) {
  int copy = ferry_draft_create(draft, file->disk_path, overlay->new_bytes, error);
  bool made = copy >= 0 && ferry_copy_bytes(overlay->descriptor, 0, copy, 0,
                                            lesser(overlay->old_bytes, overlay->new_bytes));
  for (int k = 0; made && k < overlay->count; k++) {
    ferry_patch patch = overlay->patches[k];
    made = ferry_write_at(copy, patch.contents, patch.bytes, patch.offset);
  }
  if (copy >= 0 && !(made && ftruncate(copy, overlay->new_bytes) == 0))
    ferry_write_failed(file->path, error);
  return copy;
}

/* The same with room for the dataset, at `*offset`. */
static int draft_copy(const ferry_array_file *file, const original *old, ferry_draft *draft,
                      int64_t *offset, ferry_error *error) {
  ferry_overlay overlay = {.descriptor = old->descriptor, .old_bytes = old->status.st_size};
  *offset = plan(file, &overlay, false, error);
  int copy = *offset < 0 ? -1 : draft_patched(file, &overlay, draft, error);
  ferry_overlay_free(&overlay);
  return copy;
}

/* The plan is only a trial, so that what cannot be added is refused before the work. The values
 * will need their room twice. */
static int draft_values(ferry_array_file *file, const original *old, ferry_error *error) {
  ferry_overlay overlay = {.descriptor = old->descriptor, .old_bytes = old->status.st_size};
  bool fits = plan(file, &overlay, true, error) >= 0;
  ferry_overlay_free(&overlay);
  return fits ? ferry_draft_create(&file->draft, file->disk_path, 2 * file->data_bytes, error) : -1;
}

bool ferry_hdf5_start_draft(ferry_array_file *file, ferry_error *error) {
  original old;
  if (open_original(file, false, &old, error)) {
    file->status = old.status;
    file->draft_is_bare = !is_worth_copying(file, &old);
    file->descriptor = file->draft_is_bare
                           ? draft_values(file, &old, error)
                           : draft_copy(file, &old, &file->draft, &file->layout.data_offset, error);
  }
  if (old.descriptor >= 0)
    close(old.descriptor);
  return !error->status;
}

/* A draft is short if its last values were never written. */
static bool copy_values(const ferry_array_file *file, int to, int64_t offset, ferry_error *error) {
  int from = open(file->draft.draft_path, O_RDWR | O_CLOEXEC);
  bool copied = (from >= 0 && (!file->draft_is_bare || ftruncate(from, file->data_bytes) == 0) &&
                 ferry_copy_bytes(from, file->layout.data_offset, to, offset, file->data_bytes)) ||
                ferry_write_failed(file->path, error);
  if (from >= 0)
    close(from);
  return copied;
}

static void append(const ferry_array_file *file, const original *old, ferry_error *error) {
  ferry_overlay overlay = {.descriptor = old->descriptor, .old_bytes = old->status.st_size};
  int64_t offset = plan(file, &overlay, true, error);
  if (offset >= 0 && copy_values(file, old->descriptor, offset, error))
    ferry_journal_apply(file->disk_path, &overlay, error);
  else if (offset >= 0 && ftruncate(old->descriptor, overlay.old_bytes) != 0)
    ferry_write_failed(file->path, error);
  ferry_overlay_free(&overlay);
}

static void replace_by_copy(const ferry_array_file *file, const original *old, ferry_error *error) {
  ferry_draft draft = {0};
  int64_t offset;
  int copy = draft_copy(file, old, &draft, &offset, error);
  if (!error->status)
    copy_values(file, copy, offset, error);
  if (copy >= 0 && ferry_draft_close(copy, file->path, error) && !error->status)
    ferry_draft_publish(&draft, error);
  ferry_draft_discard(&draft);
}

bool ferry_hdf5_publish(ferry_array_file *file, ferry_error *error) {
  original old;
  if (open_original(file, true, &old, error)) {
    if (!file->draft_is_bare && ferry_is_unchanged(&file->status, &old.status))
      ferry_draft_publish(&file->draft, error);
    else if (old.is_exclusive)
      append(file, &old, error);
    else
      replace_by_copy(file, &old, error);
  }
  if (old.descriptor >= 0)
    close(old.descriptor);
  return !error->status;
}

static bool plan_removal(const ferry_array_file *file, const int64_t *steps, int64_t count,
                         ferry_overlay *overlay, ferry_error *error) {
  ferry_hdf5_enter();
  hid_t access = ferry_overlay_access(overlay), links = access_within_file();
  hid_t container = H5Fopen(file->disk_path, H5F_ACC_RDWR, access);
  bool planned = container >= 0;
  for (int64_t k = count - 1; planned && k >= 0; k--)
    planned =
        H5Ldelete(container,
                  steps ? ferry_name_at(file->dataset_name, steps[k]).text : file->dataset_name,
                  links) >= 0;
  if (!planned || H5Fclose(container) < 0) {
    ferry_hdf5_failed("remove", file->path, FERRY_BAD_INPUT, error);
    ferry_hdf5_release(container);
  }
  ferry_hdf5_release(links);
  ferry_hdf5_release(access);
  ferry_hdf5_leave();
  return !error->status;
}

bool ferry_hdf5_remove(const ferry_array_file *file, const int64_t *steps, int64_t count,
                       ferry_error *error) {
  original old;
  if (open_original(file, false, &old, error)) {
    ferry_overlay overlay = {.descriptor = old.descriptor, .old_bytes = old.status.st_size};
    ferry_draft draft = {0};
    int copy = plan_removal(file, steps, count, &overlay, error)
                   ? draft_patched(file, &overlay, &draft, error)
                   : -1;
    if (copy >= 0 && ferry_draft_close(copy, file->path, error) && !error->status)
      ferry_draft_publish(&draft, error);
    ferry_draft_discard(&draft);
    ferry_overlay_free(&overlay);
  }
  if (old.descriptor >= 0)
    close(old.descriptor);
  return !error->status;
}
