/* What the reading and the writing of array files share. */
#ifndef FERRY_FILES_STATE_H
#define FERRY_FILES_STATE_H

#include "files.h"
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

ferry_array_file *ferry_array_new(const char *path, ferry_error *error);

/* Sets rows, columns and data_bytes from the header, or fails if they overflow. */
bool ferry_array_measure(ferry_array_file *file, ferry_error *error);

/* Checks that the block lies within the array, and fills in its default pitch. */
bool ferry_array_check_block(const ferry_array_file *file, ferry_block *block, ferry_error *error);

#endif
