/* What the files that use the HDF5 library share.
 *
 * Every rank reads by itself, through the library. For writing, rank 0 has the library plan a
 * contiguous dataset, which all ranks fill as they would a .npy file. So both are parallel with any
 * build of HDF5, and the library never writes to a file.
 */
#ifndef FERRY_FILES_HDF5_DATASETS_H
#define FERRY_FILES_HDF5_DATASETS_H

#include "../state.h"

#include <hdf5.h>

/* library.c */

/* Brackets every use of the library, which may not be thread-safe, and keeps it from printing. */
void ferry_hdf5_enter(void);
void ferry_hdf5_leave(void);

/* Sets the error, with the library's reason, and returns false. Call it before any other HDF5 call.
 */
bool ferry_hdf5_failed(const char *action, const char *path, ferry_status status,
                       ferry_error *error);

hid_t ferry_hdf5_native_type(ferry_element element);

/* Closes any kind of identifier, and ignores one that is not valid. */
void ferry_hdf5_release(hid_t id);

/* An attribute's text; empty if there is none. */
typedef struct {
  char text[256];
} ferry_hdf5_word;
ferry_hdf5_word ferry_hdf5_text(hid_t object, const char *attribute);

/* find.c: opens the dataset that the path names, or else the file's only array. */
hid_t ferry_hdf5_find(const ferry_array_file *file, hid_t container, hid_t access,
                      ferry_error *error);

bool ferry_hdf5_has_arrays(hid_t container, hid_t access);

/* read.c: calls `look` with the file, whose descriptor is open, under its lock. */
typedef bool ferry_hdf5_looker(void *context, hid_t container, hid_t access, ferry_error *error);
bool ferry_hdf5_look(ferry_array_file *file, ferry_hdf5_looker *look, void *context,
                     ferry_error *error);

/* meaning.c */

/* Why the object is not an array of real numbers, or NULL if it is one. */
const char *ferry_hdf5_fault_of(hid_t object);

/* Sets the layout and the encoding of file->dataset. */
bool ferry_hdf5_describe(ferry_array_file *file, ferry_error *error);

/* presence.c: checks that the values of file->dataset are there, and lists their sources. */
typedef struct {
  size_t bytes, slots;
} ferry_chunk_cache;
bool ferry_hdf5_check_storage(ferry_array_file *file, ferry_chunk_cache *cache, ferry_error *error);

/* virtual.c */

typedef struct storage_survey {
  ferry_array_file *file;
  ferry_chunk_cache cache;
  bool (*check)(struct storage_survey *survey, hid_t dataset, ferry_range rows, int depth,
                ferry_error *error);
} storage_survey;

/* The array's dataset, or `depth` virtual datasets below it, a source of its `rows`. */
typedef struct {
  hid_t dataset, space, properties;
  int axes, depth;
  hsize_t sizes[H5S_MAX_RANK];
  ferry_range rows;
  char path[PATH_MAX], name[PATH_MAX + 16]; /* of its file; and for a notice */
} stored_dataset;

/* Opens each source of a virtual dataset, and calls survey->check with it. */
bool ferry_hdf5_visit_sources(storage_survey *survey, const stored_dataset *set,
                              ferry_error *error);

/* dimensions.c. `access` is for the links on the way to the dataset. */

void ferry_hdf5_note_axis_order(ferry_array_file *file);

/* Gives a field, or any array in a .nc file, its dimensions and attributes. */
bool ferry_hdf5_name_axes(const ferry_array_file *file, hid_t container, hid_t access,
                          hid_t dataset, bool replaced_one);

/* If the output's name is that of other datasets' axis, renames that, and returns true. */
bool ferry_hdf5_move_scale_aside(const ferry_array_file *file, hid_t container, hid_t access);

/* overlay.c: a file as the library has changed it, with the changes kept in memory. */

typedef struct {
  int64_t offset, bytes;
  char *contents;
} ferry_patch;

typedef struct {
  int descriptor;
  int64_t old_bytes, new_bytes;
  ferry_patch *patches; /* by offset, so the superblock is first; where they overlap, they agree */
  int count;
  hid_t driver;
} ferry_overlay;

/* Properties with which H5Fopen or H5Fcreate opens the overlay, whatever name they are given. */
hid_t ferry_overlay_access(ferry_overlay *overlay);
void ferry_overlay_free(ferry_overlay *overlay);

/* journal.c */

/* Writes the patches into the file at `path`, so that ferry_journal_recover can finish the work. */
bool ferry_journal_apply(const char *path, const ferry_overlay *overlay, ferry_error *error);

/* Call it with a lock on the file. */
bool ferry_journal_recover(const char *path, int descriptor, ferry_error *error);

#endif
