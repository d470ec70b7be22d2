/* What the layers above, and Ferry's own programs, use of files beyond the installed header. */
#ifndef FERRY_FILES_FILES_H
#define FERRY_FILES_FILES_H

#include "draft.h"
#include "element.h"

const char *ferry_array_path(const ferry_array_file *file);
bool ferry_array_is_created_as(const ferry_array_file *file, ferry_type type);

/* The DATASET of FILE.h5:DATASET or FILE.hdf5:DATASET, or else NULL. */
const char *ferry_dataset_of(const char *path);

/* Bytes after a .npy array, which NumPy ignores. Reading returns how many there are in all. */
bool ferry_array_write_trailer(const ferry_array_file *file, const void *from, int64_t bytes,
                               ferry_error *error);
int64_t ferry_array_read_trailer(const ferry_array_file *file, void *to, int64_t room);

/* Collective. Finds out, before long work, whether every rank could write such an array. */
bool ferry_array_check_writable(const ferry_job *job, const char *path, ferry_type type,
                                const ferry_shape *shape, ferry_error *error);

/* As ferry_array_read and ferry_array_write, for a box: a range along each of the file's axes. In
 * memory it lies in C order, without gaps. */
bool ferry_array_read_box(const ferry_array_file *file, const ferry_range *box, ferry_type type,
                          void *to, ferry_error *error);
bool ferry_array_write_box(const ferry_array_file *file, const ferry_range *box, const void *from,
                           ferry_error *error);

#endif
