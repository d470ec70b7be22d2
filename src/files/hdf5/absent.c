#include "../state.h"

bool ferry_hdf5_start_draft(ferry_array_file *file, ferry_error *error) {
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "%s is an HDF5 dataset, and this build has no HDF5. Name a .npy file, or "
                    "install HDF5 (Debian's libhdf5-dev) and build Ferry again.",
                    file->path);
}

bool ferry_hdf5_publish(ferry_array_file *file, ferry_error *error) {
  return ferry_hdf5_start_draft(file, error);
}

bool ferry_hdf5_remove(const ferry_array_file *file, const int64_t *steps, int64_t count,
                       ferry_error *error) {
  (void)steps, (void)count;
  return ferry_hdf5_start_draft((ferry_array_file *)file, error);
}

bool ferry_hdf5_has(const char *path) {
  (void)path;
  return true;
}

void ferry_hdf5_list(const char *path, void (*visit)(void *context, const char *member),
                     void *context) {
  (void)path, (void)visit, (void)context;
}
