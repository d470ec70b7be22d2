/* What an earlier run, or another program, has left at an output's path. */
#include "state.h"

#include "base/base.h"
#include "base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLES = 16, SAMPLE_VALUES = 512 };

static bool has_member(const char *path) {
  if (!ferry_step_pick_of(path) &&
      ferry_format_at(ferry_disk_path(path).text)->reading != FERRY_AS_NETCDF)
    return ferry_hdf5_has(path);
  ferry_array_file *file = ferry_array_inspect(path, &(ferry_error){0});
  bool opens = file;
  ferry_array_close(file);
  return opens;
}

bool ferry_output_exists(const char *path) {
  struct stat status;
  return stat(ferry_disk_path(path).text, &status) == 0 && S_ISREG(status.st_mode) &&
         status.st_size > 0 && (!ferry_dataset_of(path) || has_member(path));
}

bool ferry_check_text_output(const char *path, ferry_error *error) {
  const ferry_format *format =
      ferry_names_table(path) ? ferry_format_at(path) : ferry_format_to_replace(path);
  if (ferry_output_exists(path) && (format->is_npy || !format->is_replaceable))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot write %s: it is %s, which text would replace. Name another file, or "
                      "remove this one.",
                      path, format->name);
  return ferry_check_writable(path, 0, error);
}

uint64_t ferry_output_stamp(const char *path) {
  struct stat status;
  if (stat(ferry_disk_path(path).text, &status) != 0)
    return 0;
  return ferry_hash_at(status.st_size, status.st_ino) +
         ferry_hash_at(status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec);
}

static uint64_t add_sample(uint64_t hash, const double *values) {
  for (int k = 0; k < SAMPLE_VALUES; k++)
    hash = ferry_hash_next(hash, ferry_bits_of(values[k]));
  return hash;
}

/* Along the table's diagonal. */
static uint64_t sample_of_array(const ferry_array_file *file) {
  uint64_t hash = 0;
  int64_t width = lesser(file->columns, SAMPLE_VALUES);
  int64_t height = lesser(file->rows, SAMPLE_VALUES / greater(width, 1));
  for (int k = 0; k < SAMPLES; k++) {
    double values[SAMPLE_VALUES] = {0};
    ferry_block block = {{(file->rows - height) * k / (SAMPLES - 1), height},
                         {(file->columns - width) * k / (SAMPLES - 1), width}};
    if (!ferry_array_read(file, block, FERRY_F64, values, &(ferry_error){0}))
      return 0;
    hash = add_sample(hash, values);
  }
  return hash;
}

static uint64_t sample_of_bytes(const char *path) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return 0;
  uint64_t hash = 0;
  int64_t bytes = lseek(descriptor, 0, SEEK_END);
  for (int k = 0; k < SAMPLES; k++) {
    double values[SAMPLE_VALUES] = {0};
    int64_t size = lesser(bytes, sizeof values);
    ferry_read_at(descriptor, values, size, (bytes - size) * k / (SAMPLES - 1));
    hash = add_sample(hash, values);
  }
  close(descriptor);
  return hash;
}

uint64_t ferry_output_sample(const char *path) {
  ferry_array_file *file = ferry_array_inspect(path, &(ferry_error){0});
  uint64_t sample = file ? sample_of_array(file) : sample_of_bytes(path);
  ferry_array_close(file);
  return sample;
}

bool ferry_output_remove(const char *path, ferry_error *error) {
  ferry_array_file *file = ferry_array_new(path, error);
  bool goes = file && (!file->dataset_name || (ferry_remove_members(file, NULL, 1, error) &&
                                               !ferry_hdf5_has(file->disk_path)));
  if (goes && unlink(file->disk_path) != 0 && errno != ENOENT)
    ferry_error_set(error, FERRY_CANNOT_RUN, "cannot remove %s: %s.", file->disk_path,
                    strerror(errno));
  ferry_array_close(file);
  return !error->status;
}
