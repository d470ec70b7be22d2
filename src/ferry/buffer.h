/* Memory on a device, pinned memory on the host, and copies between them. Sizes are in bytes.
 * New memory is uninitialised, and freeing NULL does nothing. */
#ifndef FERRY_BUFFER_H
#define FERRY_BUFFER_H

#include "device.h"
#include "error.h"

FERRY_API_BEGIN

/* For is_device_ptr; aligned to at least 16 bytes. */
void *ferry_device_alloc(const ferry_device *device, int64_t bytes, ferry_error *error);
void ferry_device_free(const ferry_device *device, void *memory);

/* Host memory that all of the rank's GPUs copy at the full speed of the link, while they compute.
 * If the system will not pin it, that is an error and not a slow buffer. */
void *ferry_pinned_alloc(const ferry_device *device, int64_t bytes, ferry_error *error);
void ferry_pinned_free(const ferry_device *device, void *memory);

/* These return when the copy is done. */
bool ferry_copy_to_device(const ferry_device *device, void *to, const void *from, int64_t bytes,
                          ferry_error *error);
bool ferry_copy_from_device(const ferry_device *device, void *to, const void *from, int64_t bytes,
                            ferry_error *error);

FERRY_API_END

#endif
