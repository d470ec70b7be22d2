#include "../state.h"

bool ferry_hdf5_open(ferry_array_file *file, ferry_error *error) {
  ferry_format format = *file->format;
  if (ferry_has_suffix(file->disk_path, ".nc .nc4 "))
    format.recipe = ferry_netcdf_recipe;
  return ferry_fail(error, FERRY_BAD_INPUT, "%s is %s, and this build has no HDF5.%s",
                    file->disk_path, format.name, ferry_advice_for(&format).text);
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
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "%s is an HDF5 dataset, and this build has no HDF5. Write new.npy instead.\n"
                    "Convert it in Python: h5py.File(FILE, 'a')[DATASET] = numpy.load('new.npy')",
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
