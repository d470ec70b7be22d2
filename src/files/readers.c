/* Opens the whole of a stored array, by the reader for its file's format. */
#include "state.h"

#include "base/config.h"
#include "ferry/timer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum { MOST_ATTEMPTS = 50 };
static const double patience = 2; /* seconds to wait for a writer */

static const ferry_reader *const readers[FERRY_AS_NPZ + 1] = {
    [FERRY_AS_NPY] = &ferry_npy_reader,       [FERRY_AS_TABLE] = &ferry_table_reader,
#if HAVE_HDF5
    [FERRY_AS_HDF5] = &ferry_hdf5_reader,
#endif
#if HAVE_NETCDF
    [FERRY_AS_NETCDF] = &ferry_netcdf_reader,
#endif
#if HAVE_LIBTIFF
    [FERRY_AS_TIFF] = &ferry_tiff_reader,
#endif
#if HAVE_LIBZIP
    [FERRY_AS_NPZ] = &ferry_npz_reader,
#endif
};

const char *ferry_library_for(ferry_reading reading) {
  static const char *const libraries[] = {[FERRY_AS_HDF5] = "HDF5 (Debian's libhdf5-dev)",
                                          [FERRY_AS_NETCDF] =
                                              "netCDF (Debian's libnetcdf-dev, with libhdf5-dev)",
                                          [FERRY_AS_TIFF] = "libtiff (Debian's libtiff-dev)",
                                          [FERRY_AS_NPZ] = "libzip (Debian's libzip-dev)"};
  return libraries[reading];
}

ferry_reading ferry_reading_of(const ferry_format *format, const char *path) {
  return format->is_hdf5 && !format->is_matlab && ferry_hdf5_is_netcdf(path) ? FERRY_AS_NETCDF
                                                                             : format->reading;
}

static bool open_as(ferry_array_file *file, ferry_reading reading, ferry_error *error) {
  const ferry_format *format = file->format;
  const ferry_reader *reader = readers[reading];
  if (reading == FERRY_UNREAD)
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot open %s: it looks like %s. %s", file->path,
                      format->name, format->advice);
  if (!reader)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot open %s: it is %s. This build has no %s. Install it, and build Ferry "
                      "again.",
                      file->path, reading == FERRY_AS_NETCDF ? "a netCDF file" : format->name,
                      ferry_library_for(reading));
  if (file->dataset_name && !reader->has_members)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot open %s: that is not an HDF5 file or an .npz archive. Name %s alone, "
                      "as %s.",
                      file->path, format->name, file->disk_path);
  file->reader = reader;
  return reader->open(file, error);
}

/* The lock is HDF5's own kind. It keeps a file that is replaced meanwhile from becoming a spare. */
static bool open_descriptor(ferry_array_file *file, ferry_error *error) {
  file->descriptor =
      open(file->disk_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe would block */
  if (file->descriptor < 0 || fstat(file->descriptor, &file->status) != 0)
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot open %s: %s.", file->disk_path,
                      strerror(errno));
  if (!S_ISREG(file->status.st_mode))
    return ferry_fail(error, FERRY_BAD_INPUT, "%s is a folder or a special file, not a plain file.",
                      file->path);
  file->format = ferry_format_of(file->descriptor, file->status.st_size);
  if (!file->format->is_hdf5 || ferry_lock_shared(file->descriptor, patience) != FERRY_LOCK_HELD)
    return true;
  bool is_whole = ferry_journal_replay(file->disk_path, file->descriptor, error);
  fstat(file->descriptor, &file->status);
  return is_whole;
}

static bool open_any_format(ferry_array_file *file, bool by_hdf5, ferry_error *error) {
  ferry_reading reading =
      by_hdf5 ? file->format->reading : ferry_reading_of(file->format, file->disk_path);
  ferry_error first = {0};
  if (open_as(file, reading, &first))
    return true;
  /* HDF5 opens some files that netCDF does not, as on a disk without locks. */
  if (reading == FERRY_AS_NETCDF && file->format->is_hdf5 && file->reader && !file->contents)
    return open_as(file, FERRY_AS_HDF5, error);
  return ferry_fail(error, first.status, "%s", first.message);
}

/* A library opens the file by its name, which another job's update may have just given away. */
static bool was_replaced(const ferry_array_file *file) {
  struct stat now;
  return file->reader && file->reader->attribute && stat(file->disk_path, &now) == 0 &&
         !ferry_is_same_inode(&now, &file->status);
}

ferry_array_file *ferry_array_open_stored(const char *path, ferry_opening how, ferry_error *error) {
  ferry_array_file *file;
  for (int attempt = 1; (file = ferry_array_new(path, error)); attempt++) {
    ferry_error fault = {0};
    file->opened = ferry_now();
    if (how.ignored)
      ((char *)file->dataset_name)[strlen(file->dataset_name) - how.ignored] = '\0';
    bool opened = open_descriptor(file, &fault) && open_any_format(file, how.by_hdf5, &fault) &&
                  (!file->reader->attribute || ferry_take_encoding(file, &fault));
    bool is_final = attempt == MOST_ATTEMPTS || !was_replaced(file);
    if (is_final && opened) {
      ferry_view_begin(file);
      return file;
    }
    ferry_array_close(file);
    if (is_final) {
      ferry_error_set(error, fault.status, "%s", fault.message);
      break;
    }
  }
  return NULL;
}
