/* Arrays in files, read and written in parts so that no rank holds a whole one.
 *
 * An array of any shape is addressed as a table: rows run along the first axis, and columns along
 * all the others in C order. Reading takes any real-valued file that numpy.save writes, and
 * converts it. It also takes tables of numbers in text and, if Ferry is built with their libraries,
 * TIFF stacks, FILE.npz:/NAME, and the FILE:/NAME of HDF5, netCDF and MATLAB, whose values are read
 * as their owners see them. FILE:/NAME[2] is one record. Threads may read, or write different
 * parts, at the same time.
 */
#ifndef FERRY_ARRAY_FILE_H
#define FERRY_ARRAY_FILE_H

#include "chunks.h"
#include "job.h"

FERRY_API_BEGIN

enum { FERRY_MOST_AXES = 64 }; /* as in NumPy */

typedef enum {
  FERRY_F64,
  FERRY_F32,
  FERRY_I64,
  FERRY_I32,
  FERRY_I16,
  FERRY_I8,
  FERRY_U64,
  FERRY_U32,
  FERRY_U16,
  FERRY_U8
} ferry_type;

typedef struct {
  int axes;
  int64_t size[FERRY_MOST_AXES];
} ferry_shape;

/* A rectangle of the table. In memory, its rows are `pitch` values apart (0: no gaps). */
typedef struct {
  ferry_range rows, columns;
  int64_t pitch;
} ferry_block;

typedef struct ferry_array_file ferry_array_file;

/* Checks the header, and that the values are there. Not collective. In a program of
 * ferry_job_start, rank 0 gives a notice if some were never written. */
ferry_array_file *ferry_array_open(const char *path, ferry_error *error);

/* The same, for a caller who needs at least so many columns. With two or more, a table's row of 1,5
 * is two numbers, and a named first column that counts the rows is values. */
ferry_array_file *ferry_array_open_columns(const char *path, int least, ferry_error *error);

/* Makes an input of shape (1, ny, nx) one of (ny, nx): drops leading axes of length 1, if that
 * leaves it with `axes` of them. Otherwise it does nothing. */
void ferry_array_squeeze(ferry_array_file *file, int axes);

const ferry_shape *ferry_array_shape(const ferry_array_file *file);
int64_t ferry_array_rows(const ferry_array_file *file);
int64_t ferry_array_columns(const ferry_array_file *file);

/* Whether `type` holds every value that the file's own type can. */
bool ferry_array_fits(const ferry_array_file *file, ferry_type type);

/* Floats are rounded to `type`. A value that is marked as missing, or that an integer `type` cannot
 * hold, is an error, and so is a file that was written to since it was opened. */
bool ferry_array_read(const ferry_array_file *file, ferry_block block, ferry_type type, void *to,
                      ferry_error *error);

/* Collective. Starts a new file, which replaces `path` only at ferry_array_commit. It refuses a
 * name or an earlier file of another format, and a path that another open output of the job has. */
ferry_array_file *ferry_array_create(const ferry_job *job, const char *path, ferry_type type,
                                     const ferry_shape *shape, ferry_error *error);

bool ferry_array_write(const ferry_array_file *file, ferry_block block, const void *from,
                       ferry_error *error);

/* Collective. Fails, and leaves `path` as it was, if any rank's `error` is already set. */
bool ferry_array_commit(ferry_array_file *file, ferry_error *error);

/* Discards a new file that was not committed. Accepts NULL. */
void ferry_array_close(ferry_array_file *file);

/* Whether writing `first` would replace `second`, under any spelling or link, or a file or dataset
 * from which `second` takes its values. Either may be NULL. */
bool ferry_is_same_array(const char *first, const char *second);

/* What a grid's inputs say of its axes: their names, order, direction, coordinates and units. Add
 * every input, and then align each. None of these calls is collective. */
typedef struct ferry_coordinates ferry_coordinates;

ferry_coordinates *ferry_coordinates_create(ferry_error *error);
void ferry_coordinates_destroy(ferry_coordinates *coordinates); /* accepts NULL */

typedef struct {
  ferry_array_file *file; /* squeezed, and not yet aligned */
  int count, axes[3];     /* the grid's axes that it has, x first, with 0 for x */
  bool is_side;           /* it lacks one of them */
  bool on_faces[3];       /* along that axis of the grid, it has the faces around the points */
  bool is_stacked;        /* a further axis comes first, with the components of a field */
} ferry_grid_input;

/* Refuses time as an axis, and other coordinates than those of an earlier input. Sizes and
 * the number of axes are yours to check. */
bool ferry_coordinates_add(ferry_coordinates *coordinates, const ferry_grid_input *input,
                           ferry_error *error);

/* From now on, the file reads as (nz, ny, nx), with its coordinates rising. One that has none is
 * taken to be stored as the first input that has. `coordinates` may be NULL. */
bool ferry_coordinates_align(const ferry_coordinates *coordinates, const ferry_grid_input *input,
                             ferry_error *error);

/* They increase along an axis of the grid. */
typedef struct {
  const double *values;
  int64_t count;
} ferry_positions;

/* Makes them evenly spaced, if only their rounding and that part of a step keep them from it. */
void ferry_positions_undo_rounding(double *positions, int64_t count, bool is_f32, double of_step);

typedef struct {
  int axes;
  double origin[3], spacing[3]; /* x first; as they were given, or else the defaults */
  bool origin_is_given, spacing_is_given;
  const char *origin_option, *spacing_option; /* for messages */
  bool needs_lengths; /* degrees, and units that differ, then need a given spacing */

  /* Without `takes_uneven`, coordinates that are not evenly spaced are refused. */
  bool takes_uneven;
  ferry_positions given[3]; /* in place of an origin and a spacing; may be empty */
  bool given_faces;         /* the points lie between them */
} ferry_grid_places;

/* Puts the inputs' values in the place of the defaults, and refuses given ones that differ. */
bool ferry_coordinates_settle(const ferry_coordinates *coordinates, ferry_grid_places *places,
                              ferry_error *error);

/* If the inputs' coordinates along an axis are not evenly spaced, writes them, rising; or else the
 * cells' faces: an input's bounds, or midway between them with the outer ones as far beyond. */
bool ferry_coordinates_list_uneven(const ferry_coordinates *coordinates, int axis, bool as_faces,
                                   double *positions);
bool ferry_coordinates_have_bounds(const ferry_coordinates *coordinates, int axis);

/* Gives outputs `count` points along an axis, unless an input has coordinates there. With
 * `are_faces`, they lie midway between count + 1 positions. */
bool ferry_coordinates_place(ferry_coordinates *coordinates, int axis, const double *positions,
                             int64_t count, bool are_faces, ferry_error *error);

/* A copy, for values on those faces of one axis. If the coordinates are not the grid's lengths, as
 * degrees are not, the faces lie midway between them, and the outer ones on or beyond the ends. */
ferry_coordinates *ferry_coordinates_on_faces(const ferry_coordinates *coordinates, int axis,
                                              ferry_positions faces, bool ends_on_points,
                                              ferry_error *error);

/* "(512, 256)". Returned by value, so that `.text` can stand in a printf call. */
typedef struct {
  char text[22 * FERRY_MOST_AXES];
} ferry_shape_text;
ferry_shape_text ferry_describe_shape(const ferry_shape *shape);

FERRY_API_END

#endif
