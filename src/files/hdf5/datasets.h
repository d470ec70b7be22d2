/* What the files that use the HDF5 library share.
 *
 * Every rank reads by itself, through the library. For writing, rank 0 has the library make a
 * contiguous dataset, which all ranks fill as they would a .npy file. So both are parallel with any
 * build of HDF5.
 */
#ifndef FERRY_FILES_HDF5_DATASETS_H
#define FERRY_FILES_HDF5_DATASETS_H

#include "../state.h"

#include <hdf5.h>
#include <hdf5_hl.h>

/* The NAME of a scale that has no values, so that netCDF shows none. */
#define FERRY_BARE_DIMENSION "This is a netCDF dimension but not a netCDF variable."

/* library.c */

/* Brackets every use of the library, which may not be thread-safe, and keeps it from printing.
 * The brackets may nest. */
void ferry_hdf5_enter(void);
void ferry_hdf5_leave(void);
/* Within them: leaves the printing off afterwards too. */
void ferry_hdf5_stay_quiet(void);

/* Beside the steps of records, such as `time`, a variable of this suffix and long_name has their
 * times. */
#define FERRY_TIME_VALUES_SUFFIX "_value"
#define FERRY_TIME_VALUES_NAME "time of the run at this step"

/* Sets the error, with the library's reason, and returns false. Call it before any other HDF5 call.
 */
bool ferry_hdf5_failed(const char *action, const char *path, ferry_status status,
                       ferry_error *error);

/* Call it if a file could not be closed, as on a full disk. */
void ferry_hdf5_close_failed(void);

hid_t ferry_hdf5_native_type(ferry_element element);

/* Closes any kind of identifier, and ignores one that is not valid. */
void ferry_hdf5_release(hid_t id);

/* False for a type that is not a real number. */
bool ferry_hdf5_element(hid_t type, ferry_element *element);
ferry_attribute ferry_hdf5_attribute(hid_t object, const char *name);
uint64_t ferry_hdf5_address(hid_t object);

/* open.c */

/* To read. On a disk without locks, it sets `links` to follow external links without them too. */
hid_t ferry_hdf5_open(const char *path, hid_t links);

/* A further reference to the file that the process has open under that name, if it has. */
hid_t ferry_hdf5_hold(const char *path);
bool ferry_hdf5_tracks_order(hid_t container);

typedef struct {
  hid_t container, access; /* the second is for the links on the way to a dataset */
} ferry_hdf5_copy;

/* These are brackets too. Call the second even if the first has failed. */
bool ferry_hdf5_begin_change(ferry_hdf5_copy *copy, const ferry_array_file *file, const char *path,
                             bool is_new, ferry_error *error);
bool ferry_hdf5_end_change(ferry_hdf5_copy *copy, const ferry_array_file *file, ferry_error *error);

/* scales.c */

int ferry_hdf5_axes(hid_t dataset);
hid_t ferry_hdf5_scale_of(hid_t dataset, int axis); /* its first, to be released */
bool ferry_hdf5_has_scale(hid_t dataset, int axis, hid_t scale);
bool ferry_hdf5_is_bare_dimension(hid_t scale);
ferry_dimension ferry_hdf5_dimension(const ferry_array_file *file, int axis);

/* find.c: opens the dataset that the path names, or else the file's only array. */
hid_t ferry_hdf5_find(ferry_array_file *file, hid_t container, hid_t access, ferry_error *error);

bool ferry_hdf5_has_arrays(hid_t container, hid_t access);

/* meaning.c */

/* Why the object is not an array of real numbers, or NULL if it is one. */
const char *ferry_hdf5_fault_of(hid_t object);

/* Sets the layout of file->dataset. */
bool ferry_hdf5_describe(ferry_array_file *file, ferry_error *error);

/* presence.c: checks that the values of file->dataset are there, and lists their sources. */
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

/* dimensions.c */

/* Gives a field its scales and attributes. */
bool ferry_hdf5_name_axes(const ferry_array_file *file, hid_t container, hid_t access,
                          hid_t dataset);

/* If the output's name is that of other datasets' axis, renames that, and returns true. */
bool ferry_hdf5_move_scale_aside(const ferry_array_file *file, hid_t container, hid_t access);

/* remove.c */

bool ferry_hdf5_is_in_use(hid_t scale);

/* `with_scales` takes along those that Ferry made, and that no other dataset has. */
bool ferry_hdf5_drop(const ferry_hdf5_copy *copy, const char *name, bool with_scales);

/* Leaves so many records of the file's dataset, and of all others along its first scale, in the
 * copy at `path`. With 0, it drops just that dataset. */
bool ferry_hdf5_cut(const ferry_array_file *file, const char *path, int64_t records,
                    ferry_error *error);

/* As a ferry_writer's `remove`. */
bool ferry_hdf5_remove(const ferry_array_file *file, const char *path, const int64_t *steps,
                       int64_t count, ferry_error *error);

/* write.c: where the values of the file's contiguous dataset lie in the copy at `path`. */
int64_t ferry_hdf5_offset(const ferry_array_file *file, const char *path, ferry_error *error);

#endif
