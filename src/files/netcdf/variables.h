/* What the files that use netCDF's library share. It calls HDF5, and is not thread-safe either, so
 * every use lies between ferry_hdf5_enter and ferry_hdf5_leave. */
#ifndef FERRY_FILES_NETCDF_VARIABLES_H
#define FERRY_FILES_NETCDF_VARIABLES_H

#include "../hdf5/datasets.h"

#include <netcdf.h>
#include <netcdf_filter.h>

typedef struct {
  int group, id;
} nc_variable;

/* library.c. As the library's own, those that return an int return its status. */

/* Returns whether the status is NC_NOERR, and otherwise sets the error. */
bool ferry_nc_check(int status, const char *action, const char *path, ferry_error *error);

int ferry_nc_create(const char *path, int *root);
int ferry_nc_open(const char *path, int mode, int *root);

bool ferry_nc_find_group(int parent, const char *name, int *group);

/* Follows a name such as /g/u to its group, which `makes` creates, and copies its last part. */
int ferry_nc_group_of(int root, const char *name, bool makes, int *group, char *last);

/* The variable of a dimension's name that lies along just that one; its id is -1 if none does. */
nc_variable ferry_nc_coordinate(int group, int dimension);
bool ferry_nc_is_unlimited(int group, int dimension);

typedef struct {
  ferry_element element; /* of size 0 if the type is not a real number */
  long double fill;
} nc_number;
nc_number ferry_nc_number(int group, nc_type type);
nc_type ferry_nc_type(ferry_element element);

ferry_attribute ferry_nc_attribute(nc_variable variable, const char *name);
int ferry_nc_set_text(nc_variable variable, const char *name, const char *text);

/* classic.c: refuses a netCDF-3 file that has fewer bytes than its header says. */
bool ferry_nc_check_classic(const char *path, ferry_error *error);

/* places.c: the variable with the coordinates along one of a variable's dimensions, or one whose id
 * is -1. Sets the name and `is_curvilinear`. */
nc_variable ferry_nc_find_places(nc_variable variable, int dimension, ferry_dimension *found);

/* dimensions.c */

bool ferry_nc_describes(int group, int dimension, const ferry_axis *axis);

/* Finds a dimension that fits the axis, or defines one, under another name than `variable`. */
int ferry_nc_provide_dimension(int group, const ferry_axis *axis, const char *variable,
                               int *dimension);

/* time.c */

/* Whether the variable's first dimension is a time of Ferry's; sets that and its length. */
bool ferry_nc_has_steps(nc_variable variable, int *time, size_t *records);

/* The time of the job's last record, if that went to this group; else a new one. */
int ferry_nc_provide_time(const ferry_array_file *file, int group, const char *variable, int *time);

/* Gives a field of records the variable for their times. In define mode. */
int ferry_nc_provide_time_values(nc_variable field);

/* Sets `*record` to the first whose step is at least `step`, and `*found` to that step or -1. */
int ferry_nc_find_record(int group, int time, int64_t step, size_t *record, int64_t *found);

/* Writes the file's step and time in their place, which it sets. */
int ferry_nc_put_step(const ferry_array_file *file, int group, int time, size_t *record);

/* The part of an array that one call writes, and that is a chunk of a record. */
void ferry_nc_band(const ferry_array_file *file, int64_t *size);

/* From the descriptor of a bare draft. */
int ferry_nc_put_values(const ferry_array_file *file, nc_variable variable, size_t record,
                        int values);

#endif
