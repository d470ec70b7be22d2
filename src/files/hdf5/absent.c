#include "../state.h"

bool ferry_hdf5_is_netcdf(const char *path) {
  return ferry_names_netcdf(path);
}

bool ferry_hdf5_has(const char *path) {
  (void)path;
  return true;
}

void ferry_hdf5_list(const char *path, void (*visit)(void *context, const char *member),
                     void *context) {
  (void)path, (void)visit, (void)context;
}
