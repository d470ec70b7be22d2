/* Puts an array into a file of several, or takes some out, and keeps all else in it.
 *
 * If the file is small beside the array, the ranks fill a copy of it that has room for the values.
 * If not, they fill a bare draft, and rank 0 adds its values to the file as that is by then. */
#include "update.h"

#include "base/config.h"

#include <fcntl.h>
#include <unistd.h>

enum { SMALL_FILE_BYTES = 1 << 20, ARRAYS_WORTH_COPYING = 4, MOST_ATTEMPTS = 20 };

/* Seconds to wait for another writer: little before the work, and more than lose it afterwards. */
static const double patience_at_start = 2, patience_at_end = 60;

static const ferry_writer *const writers[FERRY_AS_NPZ + 1] = {
    NULL,
#if HAVE_HDF5
    [FERRY_AS_HDF5] = &ferry_hdf5_writer,
#endif
#if HAVE_NETCDF
    [FERRY_AS_NETCDF] = &ferry_netcdf_writer,
#endif
};

static const ferry_writer *writer_for(const ferry_array_file *file, const original *old,
                                      ferry_error *error) {
  const ferry_format *format = ferry_format_of(old->descriptor, old->status.st_size);
  ferry_reading kind = old->status.st_size ? ferry_reading_of(format, file->disk_path)
                       : ferry_names_netcdf(file->disk_path) ? FERRY_AS_NETCDF
                                                             : FERRY_AS_HDF5;
  if ((kind != FERRY_AS_HDF5 && kind != FERRY_AS_NETCDF) || format->is_matlab)
    ferry_error_set(
        error, FERRY_BAD_INPUT,
        "cannot write %s: %s is %s, to which no dataset can be added. Name another file.",
        file->path, file->disk_path, format->name);
  else if (!writers[kind])
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "cannot write %s: this build has no %s. Name a .npy file, or install that and "
                    "build Ferry again.",
                    file->path, ferry_library_for(kind));
  else if (file->is_record && kind != FERRY_AS_NETCDF)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "cannot write %s: only a netCDF file has records. Name a new .nc file.",
                    file->path);
#if HAVE_NETCDF
  /* netCDF reads the header of every variable whenever it opens a file. */
  if (!error->status && kind == FERRY_AS_NETCDF && ferry_hdf5_continues_series(file))
    kind = FERRY_AS_HDF5;
#endif
  return error->status ? NULL : writers[kind];
}

static bool is_worth_copying(const ferry_array_file *file, const original *old) {
  return (old->status.st_size - SMALL_FILE_BYTES) / ARRAYS_WORTH_COPYING <= file->data_bytes;
}

static void start_draft(ferry_array_file *file, const original *old, ferry_error *error) {
  const ferry_writer *writer = writer_for(file, old, error);
  if (!writer || (old->status.st_size && !writer->check(file, error)))
    return;
  int64_t offset = -1;
  if (is_worth_copying(file, old) && ferry_original_copy(old, file, false, &file->draft, error))
    offset = writer->add(file, file->draft.draft_path, !old->status.st_size, -1, error);
  file->status = old->status;
  file->draft_is_bare = offset < 0;
  if (!error->status && file->draft_is_bare) {
    ferry_draft_discard(&file->draft);
    file->descriptor =
        ferry_draft_create(&file->draft, file->disk_path, 3 * file->data_bytes, error);
  } else if (!error->status) {
    ferry_draft_share(&file->draft, true);
    file->layout.data_offset = offset;
  }
}

bool ferry_insert_start(ferry_array_file *file, ferry_error *error) {
  original old;
  if (ferry_original_open(&old, file, patience_at_start, error))
    start_draft(file, &old, error);
  ferry_original_close(&old);
  return !error->status;
}

/* With no offset, it only flushes. */
static bool fill_and_flush(const ferry_array_file *file, const char *path, int values,
                           int64_t offset, ferry_error *error) {
  int copy = open(path, O_WRONLY | O_CLOEXEC);
  if (copy < 0)
    return ferry_write_failed(file->path, error);
  if (offset >= 0 &&
      !ferry_copy_bytes(values, file->layout.data_offset, copy, offset, file->data_bytes))
    ferry_write_failed(file->path, error);
  return ferry_draft_close(copy, file->path, error) && !error->status;
}

static bool add_to(const ferry_array_file *file, const ferry_writer *writer, const original *old,
                   const char *path, int values, ferry_error *error) {
  int64_t offset = writer->add(file, path, !old->status.st_size, values, error);
  return !error->status && fill_and_flush(file, path, values, offset, error);
}

/* False, with no error, if the file has changed meanwhile, as it can on a disk without locks. */
static bool add_and_swap(const ferry_array_file *file, const original *old, int values,
                         ferry_error *error) {
  const ferry_writer *writer = writer_for(file, old, error);
  ferry_draft draft = {0};
  struct stat changed;
  bool is_ready = writer && ferry_original_copy(old, file, true, &draft, error) &&
                  add_to(file, writer, old, draft.draft_path, values, error) &&
                  stat(draft.draft_path, &changed) == 0 && ferry_original_is_current(old);
  /* The readers of netCDF-3 take no lock, so nothing tells that one is still at work. */
  bool keeps_spare = is_ready && !is_worth_copying(file, old) &&
                     ferry_format_at(old->path)->is_hdf5 && ferry_spare_link(old);
  bool swapped = is_ready && ferry_draft_publish(&draft, error);
  ferry_draft_discard(&draft);
  bool is_equal =
      keeps_spare && swapped && ferry_spare_is_free(old, file) &&
      add_to(file, writer, old, ferry_spare_name(old->path).text, values, &(ferry_error){0});
  if (keeps_spare)
    ferry_spare_settle(old, is_equal ? &changed : NULL);
  return swapped;
}

static bool publish(ferry_array_file *file, const original *old, ferry_error *error) {
  if (!file->draft_is_bare && ferry_is_unchanged(&file->status, &old->status)) {
    unlink(ferry_spare_name(old->path).text);
    return ferry_draft_publish(&file->draft, error);
  }
  /* A bare draft is short if its last values were never written. */
  int values = open(file->draft.draft_path, O_RDWR | O_CLOEXEC);
  bool is_whole = values >= 0 && (!file->draft_is_bare || ftruncate(values, file->data_bytes) == 0);
  bool published =
      is_whole ? add_and_swap(file, old, values, error) : ferry_write_failed(file->path, error);
  if (values >= 0)
    close(values);
  return published;
}

bool ferry_insert_publish(ferry_array_file *file, ferry_error *error) {
  bool published = false;
  for (int k = 0; k < MOST_ATTEMPTS && !published && !error->status; k++) {
    original old;
    published =
        ferry_original_open(&old, file, patience_at_end, error) && publish(file, &old, error);
    ferry_original_close(&old);
  }
  return published ||
         ferry_fail(error, FERRY_CANNOT_RUN,
                    "cannot write %s: another program keeps changing the file.", file->path);
}

bool ferry_remove_members(const ferry_array_file *file, const int64_t *steps, int64_t count,
                          ferry_error *error) {
  original old;
  ferry_draft draft = {0};
  const ferry_writer *writer = ferry_original_open(&old, file, patience_at_start, error)
                                   ? writer_for(file, &old, error)
                                   : NULL;
  if (writer && ferry_original_copy(&old, file, true, &draft, error) &&
      writer->remove(file, draft.draft_path, steps, count, error) &&
      fill_and_flush(file, draft.draft_path, -1, -1, error))
    ferry_draft_publish(&draft, error);
  ferry_draft_discard(&draft);
  ferry_original_close(&old);
  return !error->status;
}
