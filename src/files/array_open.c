#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

static bool open_and_check(ferry_array_file *file, ferry_error *error) {
  struct stat status;
  file->descriptor =
      open(file->disk_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe would block */
  if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot open %s: %s.", file->disk_path,
                      strerror(errno));
  if (!S_ISREG(status.st_mode))
    return ferry_fail(error, FERRY_BAD_INPUT, "%s is a folder or a special file, not a .npy file.",
                      file->path);
  if (ferry_dataset_of(file->path))
    return ferry_hdf5_open(file, error) && ferry_array_measure(file, error);
  if (!ferry_npy_read_header(file->descriptor, file->path, status.st_size, &file->layout, error) ||
      !ferry_array_measure(file, error))
    return false;
  int64_t needed = file->layout.data_offset + file->data_bytes;
  return needed <= status.st_size ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s is truncated: its shape %s needs %" PRId64 " bytes, and it has %" PRId64
                    ". Was a copy cut short?",
                    file->path, ferry_describe_shape(&file->layout.shape).text, needed,
                    (int64_t)status.st_size);
}

ferry_array_file *ferry_array_open(const char *path, ferry_error *error) {
  ferry_array_file *file = ferry_array_new(path, error);
  if (file && open_and_check(file, error))
    return file;
  ferry_array_close(file);
  return NULL;
}

int64_t ferry_array_read_trailer(const ferry_array_file *file, void *to, int64_t room) {
  struct stat status;
  int64_t start = file->layout.data_offset + file->data_bytes;
  int64_t bytes =
      file->dataset > 0 || fstat(file->descriptor, &status) != 0 ? 0 : status.st_size - start;
  return ferry_read_at(file->descriptor, to, bytes < room ? bytes : room, start) ? bytes : -1;
}
