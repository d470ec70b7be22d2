#include "datasets.h"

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

static const char *advice_for(const char *action, const char *reason) {
  if (strstr(reason, "is not registered"))
    return " Is its plug-in on HDF5_PLUGIN_PATH?";
  if (strstr(reason, "unable to lock") || strstr(reason, "file locking"))
    return " If no program is writing the file, set HDF5_USE_FILE_LOCKING=FALSE.";
  if (strstr(reason, "Too many open files"))
    return " Raise `ulimit -n`.";
  return strcmp(action, "create") == 0
             ? " Does its path lead through a dataset, or a link to another file?"
             : "";
}

bool ferry_hdf5_failed(const char *action, const char *path, ferry_status status,
                       ferry_error *error) {
  char reason[REASON_ROOM] = "";
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_reason, reason);
  return ferry_fail(error, status, "cannot %s %s. HDF5 says: %s.%s", action, path, reason,
                    advice_for(action, reason));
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

ferry_hdf5_word ferry_hdf5_text(hid_t object, const char *attribute) {
  ferry_hdf5_word word = {""};
  if (H5Aexists(object, attribute) <= 0)
    return word;
  hid_t handle = H5Aopen(object, attribute, H5P_DEFAULT);
  hid_t stored = H5Aget_type(handle), type = H5Tcopy(stored), space = H5Aget_space(handle);
  char *text = NULL;
  if (H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1) {
    if (H5Tis_variable_str(type) <= 0) {
      H5Tset_size(type, sizeof word.text);
      H5Tset_strpad(type, H5T_STR_NULLTERM);
      H5Aread(handle, type, word.text);
    } else if (H5Aread(handle, type, &text) >= 0 && text) {
      snprintf(word.text, sizeof word.text, "%s", text);
      H5free_memory(text);
    }
  }
  ferry_hdf5_release(space);
  ferry_hdf5_release(type);
  ferry_hdf5_release(stored);
  ferry_hdf5_release(handle);
  return word;
}
