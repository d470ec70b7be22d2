/* Arrays in files, read and written in parts so that no rank holds a whole one.
 *
 * An array of any shape is addressed as a table: rows run along the first axis, and columns along
 * all the others in C order. Reading takes any real-valued file that numpy.save writes, and
 * converts it. It also takes tables of numbers in text and, if Ferry is built with their libraries,
 * TIFF stacks, FILE.npz:/NAME and HDF5's FILE:/DATASET. netCDF-4's and MATLAB's arrays are read as
 * their owners see them. Threads may read, or write different parts, at the same time.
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

/* "(512, 256)". Returned by value, so that `.text` can stand in a printf call. */
typedef struct {
  char text[22 * FERRY_MOST_AXES];
} ferry_shape_text;
ferry_shape_text ferry_describe_shape(const ferry_shape *shape);

FERRY_API_END

#endif
