/* HDF5 datasets, named FILE.h5:/DATASET. Without the HDF5 library, these fail with a recipe.
 *
 * Every rank reads by itself, through the library. For writing, rank 0 has the library reserve a
 * contiguous dataset in a copy of the file, which all ranks then fill as they would a .npy file.
 * So both are parallel with any build of HDF5, and the original is never open for writing.
 */
#ifndef FERRY_FILES_HDF5_DATASET_H
#define FERRY_FILES_HDF5_DATASET_H

#include "state.h"

/* Sets file->dataset and file->header. */
bool ferry_hdf5_open(ferry_array_file *file, ferry_error *error);
void ferry_hdf5_close(ferry_array_file *file);

/* Reads a block without gaps, as elements of file->header.element. */
bool ferry_hdf5_read(const ferry_array_file *file, ferry_block block, void *to, ferry_error *error);

/* Creates the draft, and sets file->descriptor and file->header.data_offset. */
bool ferry_hdf5_start_draft(ferry_array_file *file, ferry_error *error);

/* Before the draft is published: if the original has changed since it was copied, as when another
 * of its datasets was written meanwhile, moves the new dataset into a fresh copy. */
bool ferry_hdf5_refresh_draft(ferry_array_file *file, ferry_error *error);

#endif
