#include "hdf5_common.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { REASON_ROOM = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static H5E_auto2_t users_printer;
static void *users_data;

void ferry_hdf5_enter(void) {
  pthread_mutex_lock(&lock);
  H5Eget_auto2(H5E_DEFAULT, &users_printer, &users_data);
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

void ferry_hdf5_leave(void) {
  H5Eclear2(H5E_DEFAULT);
  H5Eset_auto2(H5E_DEFAULT, users_printer, users_data);
  pthread_mutex_unlock(&lock);
}

/* The innermost cause says the most, unless it is only about the search for plug-ins. */
static herr_t take_reason(unsigned depth, const H5E_error2_t *entry, void *reason) {
  (void)depth;
  if (!*(char *)reason && entry->maj_num != H5E_PLUGIN && entry->desc)
    snprintf(reason, REASON_ROOM, "%s", entry->desc);
  return 0;
}

bool ferry_hdf5_failed(const char *action, const ferry_array_file *file, ferry_status status,
                       ferry_error *error) {
  char reason[REASON_ROOM] = "";
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_reason, reason);
  return ferry_fail(error, status, "cannot %s %s. HDF5 says: %s.%s", action, file->path, reason,
                    strstr(reason, "filter")
                        ? " Put its plug-in on HDF5_PLUGIN_PATH, or save the data with gzip."
                    : strcmp(action, "create") == 0
                        ? " Does its path lead through a dataset, or a link to another file?"
                        : "");
}

hid_t ferry_hdf5_native_type(ferry_element element) {
  int size = element.size;
  if (element.kind == 'f')
    return size == 4 ? H5T_NATIVE_FLOAT : size == 8 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_LDOUBLE;
  const hid_t types[2][4] = {
      {H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64},
      {H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32, H5T_NATIVE_INT64}};
  return types[element.kind == 'i'][size == 1 ? 0 : size == 2 ? 1 : size == 4 ? 2 : 3];
}

void ferry_hdf5_release(hid_t id) {
  if (id > 0)
    H5Idec_ref(id);
}
