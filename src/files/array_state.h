/* What the reading and the writing of array files share. */
#ifndef FERRY_FILES_ARRAY_STATE_H
#define FERRY_FILES_ARRAY_STATE_H

#include "draft.h"
#include "npy_header.h"

#include <sys/stat.h>

struct ferry_array_file {
  char *path, *disk_path; /* as given, and without any :/DATASET */
  int descriptor;
  int64_t dataset; /* HDF5's identifier, if one is being read */
  ferry_npy_header header;
  int64_t rows, columns, data_bytes;

  const ferry_job *job; /* set if the file is being written */
  ferry_draft draft;    /* rank 0's to publish or discard */
  struct stat original; /* of the HDF5 file that the draft is a copy of */
};

/* The DATASET of FILE.h5:DATASET or FILE.hdf5:DATASET, or else NULL. */
const char *ferry_dataset_of(const char *path);

/* Whether writing one would replace the other. Either may be NULL. */
bool ferry_is_same_array(const char *first, const char *second);

/* Bytes after a .npy array, which NumPy ignores. Reading returns how many there are in all. */
bool ferry_array_write_trailer(const ferry_array_file *file, const void *from, int64_t bytes,
                               ferry_error *error);
int64_t ferry_array_read_trailer(const ferry_array_file *file, void *to, int64_t room);

ferry_array_file *ferry_array_new(const char *path, ferry_error *error);

/* Sets rows, columns and data_bytes from the header, or fails if they overflow. */
bool ferry_array_measure(ferry_array_file *file, ferry_error *error);

/* Checks that the block lies within the array, and fills in its default pitch. */
bool ferry_array_check_block(const ferry_array_file *file, ferry_block *block, ferry_error *error);

/* Collective. Finds out, before long work, whether every rank could write such an array. */
bool ferry_array_check_writable(const ferry_job *job, const char *path, ferry_type type,
                                const ferry_shape *shape, ferry_error *error);

#endif
