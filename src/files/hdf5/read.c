#include "datasets.h"

static const double patience = 2; /* seconds; enough for another job to add a snapshot */

/* The library fixes a dataset's cache when it opens it, so it is opened a second time. */
static bool open_dataset(void *context, hid_t container, hid_t access, ferry_error *error) {
  ferry_array_file *file = context;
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

/* By itself the library does without locks only on ENOSYS. Cray's DVS and NFS give other errors.
 * `access` gets the same setting, for the files that external links lead to. */
static hid_t open_container(const ferry_array_file *file, ferry_lock_result lock, hid_t access,
                            ferry_error *error) {
  hid_t unlocked = H5Pcreate(H5P_FILE_ACCESS);
  hid_t container = H5Fopen(file->disk_path, H5F_ACC_RDONLY, H5P_DEFAULT);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MINOR == 10)
  if (container < 0 && lock == FERRY_NO_LOCKS) {
    H5Pset_file_locking(unlocked, false, true);
    H5Pset_elink_fapl(access, unlocked);
    container = H5Fopen(file->disk_path, H5F_ACC_RDONLY, unlocked);
  }
#else
  (void)lock, (void)access;
#endif
  if (container < 0)
    ferry_hdf5_failed("open", file->path, FERRY_BAD_INPUT, error);
  ferry_hdf5_release(unlocked);
  return container;
}

/* The lock is the library's own kind, and keeps another job from adding to the file in place. */
bool ferry_hdf5_look(ferry_array_file *file, ferry_hdf5_looker *look, void *context,
                     ferry_error *error) {
  ferry_lock_result lock = ferry_lock_shared(file->descriptor, patience);
  if (lock == FERRY_LOCK_HELD && !ferry_journal_recover(file->disk_path, file->descriptor, error))
    return false;
  fstat(file->descriptor, &file->status);

  ferry_hdf5_enter();
  hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  hid_t container = open_container(file, lock, access, error);
  bool opened = container >= 0 && look(context, container, access, error);
  ferry_hdf5_release(access);
  ferry_hdf5_release(container); /* a dataset keeps it open */
  ferry_hdf5_leave();
  return opened;
}

static bool open_hdf5(ferry_array_file *file, ferry_error *error) {
  return ferry_hdf5_look(file, open_dataset, file, error);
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
  int kept = file->layout.shape.axes, axes = kept + file->squeezed_axes;
  int first = file->layout.fortran_order ? 0 : file->squeezed_axes;
  hsize_t start[H5S_MAX_RANK], count[H5S_MAX_RANK];
  for (int axis = 0; axis < axes; axis++) {
    bool is_kept = axis >= first && axis < first + kept;
    start[axis] = is_kept ? (hsize_t)box[axis - first].begin : 0;
    count[axis] = is_kept ? (hsize_t)box[axis - first].size : 1;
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

const ferry_reader ferry_hdf5_reader = {open_hdf5, close_hdf5, .read_box = read_hyperslab,
                                        .has_members = true};
