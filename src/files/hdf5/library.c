#include "datasets.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { REASON_ROOM = 256 };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static int brackets;
static H5E_auto2_t users_printer;
static void *users_data;

void ferry_hdf5_enter(void) {
  pthread_mutex_lock(&lock);
  if (brackets++ > 0)
    return;
  H5Eget_auto2(H5E_DEFAULT, &users_printer, &users_data);
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

void ferry_hdf5_stay_quiet(void) {
  users_printer = NULL;
}

void ferry_hdf5_leave(void) {
  if (--brackets == 0) {
    H5Eclear2(H5E_DEFAULT);
    H5Eset_auto2(H5E_DEFAULT, users_printer, users_data);
  }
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

static void end_at_once(int status, void *unused) {
  (void)unused;
  fflush(NULL);
  _exit(status);
}

/* At exit, the library would close the half-closed file again, and crash. This handler is later
 * than the library's, and so runs first. */
void ferry_hdf5_close_failed(void) {
  on_exit(end_at_once, NULL);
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

/* The library converts to the native type that holds the values exactly. h5py's bool is an enum. */
bool ferry_hdf5_element(hid_t type, ferry_element *element) {
  H5T_class_t class = H5Tget_class(type);
  size_t size = H5Tget_size(type);
  if (class == H5T_FLOAT)
    *element = (ferry_element){'f', size <= 4 ? 4 : size <= 8 ? 8 : (int)sizeof(long double)};
  else
    *element = (ferry_element){H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i', size <= 2 ? (int)size
                                                                              : size <= 4 ? 4
                                                                                          : 8};
  return class == H5T_FLOAT || ((class == H5T_INTEGER || class == H5T_ENUM) && size <= 8);
}

uint64_t ferry_hdf5_address(hid_t object) {
  uint64_t address = 0;
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t facts;
  if (H5Oget_info3(object, &facts, H5O_INFO_BASIC) >= 0)
    memcpy(&address, &facts.token, sizeof address);
#else
  H5O_info_t facts;
  if (H5Oget_info2(object, &facts, H5O_INFO_BASIC) >= 0)
    address = facts.addr;
#endif
  return address;
}

ferry_attribute ferry_hdf5_attribute(hid_t object, const char *name) {
  ferry_attribute found = {0};
  if (H5Aexists(object, name) <= 0)
    return found;
  found.count = -1;
  hid_t handle = H5Aopen(object, name, H5P_DEFAULT);
  hid_t stored = H5Aget_type(handle), type = H5Tcopy(stored), space = H5Aget_space(handle);
  hssize_t count = H5Sget_simple_extent_npoints(space);
  ferry_element element;
  char *text = NULL, numbers[sizeof found.values];
  if (ferry_hdf5_element(type, &element) && count <= FERRY_MOST_LISTED_NUMBERS &&
      H5Aread(handle, ferry_hdf5_native_type(element), numbers) >= 0) {
    found = ferry_decode_list(element, numbers, (int)count);
  } else if (H5Tget_class(type) == H5T_STRING && count == 1) {
    if (H5Tis_variable_str(type) <= 0) {
      H5Tset_size(type, sizeof found.text);
      H5Tset_strpad(type, H5T_STR_NULLTERM);
      H5Aread(handle, type, found.text);
    } else if (H5Aread(handle, type, &text) >= 0 && text) {
      snprintf(found.text, sizeof found.text, "%s", text);
      H5free_memory(text);
    }
  }
  ferry_hdf5_release(space);
  ferry_hdf5_release(type);
  ferry_hdf5_release(stored);
  ferry_hdf5_release(handle);
  return found;
}
