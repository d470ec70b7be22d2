#include "state.h"

#include "base/config.h"
#include "ferry/timer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const ferry_reader *const readers[FERRY_AS_NPZ + 1] = {
    [FERRY_AS_NPY] = &ferry_npy_reader,   [FERRY_AS_TABLE] = &ferry_table_reader,
#if HAVE_HDF5
    [FERRY_AS_HDF5] = &ferry_hdf5_reader,
#endif
#if HAVE_LIBTIFF
    [FERRY_AS_TIFF] = &ferry_tiff_reader,
#endif
#if HAVE_LIBZIP
    [FERRY_AS_NPZ] = &ferry_npz_reader,
#endif
};

static bool refuse_format(const ferry_array_file *file, ferry_error *error) {
  static const char *const libraries[] = {[FERRY_AS_HDF5] = "HDF5 (Debian's libhdf5-dev)",
                                          [FERRY_AS_TIFF] = "libtiff (Debian's libtiff-dev)",
                                          [FERRY_AS_NPZ] = "libzip (Debian's libzip-dev)"};
  const ferry_format *format = file->format;
  if (format->reading == FERRY_UNREAD)
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot open %s: it looks like %s. %s", file->path,
                      format->name, format->advice);
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "cannot open %s: it is %s. This build has no %s. Install it, and build Ferry "
                    "again.",
                    file->path, format->name, libraries[format->reading]);
}

static bool open_any_format(ferry_array_file *file, ferry_error *error) {
  file->opened = ferry_now();
  file->descriptor =
      open(file->disk_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe would block */
  if (file->descriptor < 0 || fstat(file->descriptor, &file->status) != 0)
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot open %s: %s.", file->disk_path,
                      strerror(errno));
  if (!S_ISREG(file->status.st_mode))
    return ferry_fail(error, FERRY_BAD_INPUT, "%s is a folder or a special file, not a plain file.",
                      file->path);
  file->format = ferry_format_of(file->descriptor, file->status.st_size);
  const ferry_format *format = file->format;
  const ferry_reader *reader = readers[format->reading];
  if (!reader)
    return refuse_format(file, error);
  if (file->dataset_name && !reader->has_members)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot open %s: that is not an HDF5 file or an .npz archive. Name %s alone, "
                      "as %s.",
                      file->path, format->name, file->disk_path);
  file->reader = reader;
  return file->reader->open(file, error);
}

ferry_array_file *ferry_array_inspect(const char *path, ferry_error *error) {
  ferry_array_file *file = ferry_array_new(path, error);
  if (file && open_any_format(file, error))
    return file;
  ferry_array_close(file);
  return NULL;
}

const ferry_format *ferry_format_to_replace(const char *path) {
  static const ferry_format table = {"a table of numbers"};
  const ferry_format *format = ferry_format_at(path);
  ferry_array_file *file =
      format->reading == FERRY_AS_TABLE ? ferry_array_inspect(path, &(ferry_error){0}) : NULL;
  format = file ? &table : format;
  ferry_array_close(file);
  return format;
}

void ferry_array_give_notice(const ferry_job *job, const ferry_array_file *file) {
  if (!file->notice[0] && !file->fill_count)
    return;
  /* The search for fill values is made once for each version of the file. */
  char topic[sizeof(ferry_error)], fills[256] = "";
  struct timespec saved = file->fill_count ? file->status.st_mtim : (struct timespec){0};
  snprintf(topic, sizeof topic, "%" PRId64 ".%ld %s:%s", (int64_t)saved.tv_sec, saved.tv_nsec,
           file->path, file->notice);
  if (!ferry_is_news(job, topic))
    return;
  ferry_describe_fill_values(file, fills, sizeof fills);
  if (file->notice[0] || fills[0])
    ferry_job_notice(job, "note: %s:%s%s", file->path, file->notice, fills);
}

ferry_array_file *ferry_array_open(const char *path, ferry_error *error) {
  ferry_array_file *file = ferry_array_inspect(path, error);
  if (file && ferry_program_job())
    ferry_array_give_notice(ferry_program_job(), file);
  return file;
}

double ferry_array_opened_at(const ferry_array_file *file) {
  return file->opened;
}

void ferry_array_squeeze(ferry_array_file *file, int axes) {
  ferry_shape *shape = &file->layout.shape;
  int extra = shape->axes - axes, ones = 0;
  while (ones < extra && ones < shape->axes && shape->size[ones] == 1)
    ones++;
  if (extra <= 0 || ones < extra)
    return;
  memmove(shape->size, shape->size + extra, (size_t)axes * sizeof *shape->size);
  shape->axes = axes;
  file->squeezed_axes += extra;
  ferry_array_measure(file, &(ferry_error){0}); /* it has as many values as before */
  for (int64_t k = 0; k < file->source_count && !file->layout.fortran_order; k++)
    file->sources[k].rows = (ferry_range){0, INT64_MAX};
}

int64_t ferry_array_read_trailer(const ferry_array_file *file, void *to, int64_t room) {
  int64_t start = ferry_array_end(file);
  int64_t bytes = file->reader == &ferry_npy_reader ? file->status.st_size - start : 0;
  return ferry_read_at(file->descriptor, to, bytes < room ? bytes : room, start) ? bytes : -1;
}
