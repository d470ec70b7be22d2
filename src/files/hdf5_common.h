/* What reading and writing HDF5 share. */
#ifndef FERRY_FILES_HDF5_COMMON_H
#define FERRY_FILES_HDF5_COMMON_H

#include "state.h"

#include <hdf5.h>

/* Brackets every use of the library, which may not be thread-safe, and keeps it from printing. */
void ferry_hdf5_enter(void);
void ferry_hdf5_leave(void);

/* Sets the error, with the library's reason, and returns false. Call it before any other HDF5 call.
 */
bool ferry_hdf5_failed(const char *action, const ferry_array_file *file, ferry_status status,
                       ferry_error *error);

hid_t ferry_hdf5_native_type(ferry_element element);

/* Closes any kind of identifier, and ignores one that is not valid. */
void ferry_hdf5_release(hid_t id);

#endif
