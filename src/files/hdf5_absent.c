#include "state.h"

static bool refuse(const ferry_array_file *file, const char *recipe, ferry_error *error) {
  return ferry_fail(
      error, FERRY_BAD_INPUT,
      "%s is an HDF5 dataset, and this build has no HDF5. Use a .npy file, and convert "
      "in Python:\n  %s",
      file->path, recipe);
}

bool ferry_hdf5_open(ferry_array_file *file, ferry_error *error) {
  return refuse(file, "numpy.save('new.npy', h5py.File(FILE)[DATASET])", error);
}

void ferry_hdf5_close(ferry_array_file *file) {
  (void)file;
}

bool ferry_hdf5_read(const ferry_array_file *file, const ferry_range *box, void *to,
                     ferry_error *error) {
  (void)box, (void)to;
  return ferry_hdf5_open((ferry_array_file *)file, error);
}

bool ferry_hdf5_start_draft(ferry_array_file *file, ferry_error *error) {
  return refuse(file, "h5py.File(FILE, 'a')[DATASET] = numpy.load('new.npy')", error);
}

bool ferry_hdf5_refresh_draft(ferry_array_file *file, ferry_error *error) {
  return ferry_hdf5_start_draft(file, error);
}
