/* What the files of this folder share. */
#ifndef FERRY_FILES_STATE_H
#define FERRY_FILES_STATE_H

#include "files.h"

#include <sys/stat.h>

/* How an array lies in its file. */
typedef struct {
  ferry_element element;
  ferry_shape shape;
  bool fortran_order;
  int64_t data_offset;
} ferry_layout;

struct ferry_array_file {
  char *path, *disk_path; /* as given, and without any :/DATASET */
  int descriptor;
  int64_t dataset; /* HDF5's identifier, if one is being read */
  ferry_layout layout;
  int64_t rows, columns, data_bytes;

  const ferry_job *job; /* set if the file is being written */
  ferry_type type;
  ferry_draft draft;    /* rank 0's to publish or discard */
  struct stat original; /* of the HDF5 file that the draft is a copy of */
};

/* array_file.c */
ferry_array_file *ferry_array_new(const char *path, ferry_error *error);

/* shape.c: sets rows, columns and data_bytes from the layout, or fails if they overflow. */
bool ferry_array_measure(ferry_array_file *file, ferry_error *error);

/* io.c: whole reads and writes at an offset. Failure leaves the reason in errno. */
bool ferry_read_at(int descriptor, void *to, int64_t bytes, int64_t offset);
bool ferry_write_at(int descriptor, const void *from, int64_t bytes, int64_t offset);

/* element.c */

bool ferry_element_is_readable(ferry_element element);
bool ferry_element_is(ferry_element element, ferry_type type);

typedef struct {
  const char *from;
  char *to;
  int64_t count, from_step, to_step; /* the steps are in bytes */
} ferry_line;

void ferry_copy_line(ferry_line line, int size);

/* Returns how many values were converted before one that an integer type cannot hold. */
int64_t ferry_convert_line(ferry_line line, ferry_element element, ferry_type type);

/* box.c */

/* Part of an array, and where its values lie in the caller's memory. It has at least one axis, and
 * its axes are in the order of storage, slowest first. Strides count values. */
typedef struct {
  int axes;
  ferry_range range[FERRY_MOST_AXES];
  int64_t file_stride[FERRY_MOST_AXES], memory_stride[FERRY_MOST_AXES];
} ferry_box;

/* Moves a box that is not empty, in either direction. `type` is that of the memory. */
typedef bool ferry_box_mover(const ferry_array_file *file, const ferry_box *box, ferry_type type,
                             char *memory, ferry_error *error);

/* These check what the caller asked for, and pass it to `move` as boxes. */
bool ferry_move_ranges(ferry_box_mover *move, const ferry_array_file *file,
                       const ferry_range *ranges, ferry_type type, char *memory,
                       ferry_error *error);
bool ferry_move_block(ferry_box_mover *move, const ferry_array_file *file, ferry_block block,
                      ferry_type type, char *memory, ferry_error *error);

/* A division of a box into tiles, each of which one call can move. */
typedef struct {
  int64_t size[FERRY_MOST_AXES];
  int64_t values;
  bool direct; /* a tile lies in memory as in the file, and needs no buffer */
} ferry_tiling;

typedef struct {
  int64_t gap;      /* values between two lines that are worth reading to save a call */
  int64_t buffer;   /* values that it holds */
  int64_t long_run; /* values that are worth a call of their own to save a copy */
  bool converts;
} ferry_tile_limits;

ferry_tiling ferry_box_tiling(const ferry_box *box, ferry_tile_limits limits);

/* for (first(...); going; going = next(...)) visits the tiles of `whole` in C order. */
void ferry_first_tile(int axes, const ferry_range *whole, const int64_t *size, ferry_range *tile);
bool ferry_next_tile(int axes, const ferry_range *whole, const int64_t *size, ferry_range *tile);

/* Sets `size` to that of a tile's lines, and returns the axis along which they run. */
int ferry_lines_of(int axes, const ferry_range *tile, int64_t *size);

/* The distance from the corner of `whole`, or of the array if that is NULL, to that of `part`. */
int64_t ferry_offset_of(int axes, const ferry_range *part, const ferry_range *whole,
                        const int64_t *stride);

/* From the first value to just after the last. */
int64_t ferry_span_of(int axes, const ferry_range *part, const int64_t *stride);

/* npy_header.c */

enum { FERRY_NPY_HEADER_ROOM = 2048 }; /* enough for any header that is written here */

bool ferry_npy_read_header(int descriptor, const char *path, int64_t file_bytes,
                           ferry_layout *header, ferry_error *error);

/* Writes a C-order header into `text`, and sets data_offset to its length. */
void ferry_npy_format_header(ferry_layout *header, char *text);

/* hdf5_*.c. Without the HDF5 library, these fail with a recipe. */

/* Sets file->dataset and file->layout. */
bool ferry_hdf5_open(ferry_array_file *file, ferry_error *error);
void ferry_hdf5_close(ferry_array_file *file);

/* Reads one hyperslab, without gaps, as elements of file->layout.element. */
bool ferry_hdf5_read(const ferry_array_file *file, const ferry_range *box, void *to,
                     ferry_error *error);

/* Creates the draft, and sets file->descriptor and file->layout.data_offset. */
bool ferry_hdf5_start_draft(ferry_array_file *file, ferry_error *error);

/* Before the draft is published: if the original has changed since it was copied, as when another
 * of its datasets was written meanwhile, moves the new dataset into a fresh copy. */
bool ferry_hdf5_refresh_draft(ferry_array_file *file, ferry_error *error);

#endif
