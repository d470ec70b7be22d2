/* What the files of this folder share. */
#ifndef FERRY_FILES_STATE_H
#define FERRY_FILES_STATE_H

#include "files.h"

#include <glob.h>
#include <pthread.h>
#include <sys/queue.h>
#include <sys/stat.h>

/* How an array lies in its file. */
typedef struct {
  ferry_element element;
  ferry_shape shape;
  bool fortran_order;
  int64_t data_offset;
} ferry_layout;

/* What stored numbers stand for, by netCDF's conventions. With all zero, they stand for themselves.
 */
enum { FERRY_MOST_MARKERS = 32, FERRY_MOST_FILLS = 8 };
typedef struct {
  bool packed, in_f32;
  double scale, offset;
  bool masks; /* a stored value is missing if it is a marker, or outside least..most */
  int marker_count;
  long double markers[FERRY_MOST_MARKERS], least, most;
} ferry_encoding;

/* How a format is read. It needs one of the two ways to read, unless `open` sets is_plain. A file
 * gets one call at a time. */
typedef struct {
  bool (*open)(ferry_array_file *file, ferry_error *error); /* sets the layout, and measures it */
  void (*close)(ferry_array_file *file);                    /* also after `open` has failed */

  /* A box, without gaps, as elements of the layout. */
  bool (*read_box)(const ferry_array_file *file, const ferry_range *box, void *to,
                   ferry_error *error);
  /* Or bytes of the plain file that it stands for. */
  bool (*read_bytes)(const ferry_array_file *file, void *to, int64_t bytes, int64_t offset,
                     ferry_error *error);
  bool has_members; /* which FILE:/NAME picks */
} ferry_reader;

extern const ferry_reader ferry_npy_reader, ferry_hdf5_reader, ferry_table_reader,
    ferry_tiff_reader, ferry_npz_reader;

typedef enum {
  FERRY_UNREAD,
  FERRY_AS_NPY,
  FERRY_AS_TABLE,
  FERRY_AS_HDF5,
  FERRY_AS_TIFF,
  FERRY_AS_NPZ
} ferry_reading;

typedef struct {
  const char *name;
  ferry_reading reading;
  const char *advice; /* what to do, if it is not read */
  bool is_npy, is_hdf5, is_matlab, is_vtk;
  bool is_replaceable; /* by a .npy file, unless it is a table */
} ferry_format;

/* A dataset, or a raw file, that holds some of an HDF5 array's values. */
typedef struct {
  char *path;
  struct stat status;
  uint64_t object;   /* the dataset's address in its file */
  ferry_range rows;  /* of the array, along its first stored axis */
  int64_t container; /* HDF5's identifier of the file, if that is kept open */
} ferry_source;

struct ferry_array_file {
  char *path, *disk_path;   /* as given, and without any :DATASET */
  const char *dataset_name; /* or NULL */
  int descriptor;
  ferry_layout layout;
  int64_t rows, columns, data_bytes;
  struct stat status; /* of an input when it was opened; of the file that a draft is a copy of */

  /* An input */
  const ferry_format *format;
  const ferry_reader *reader;
  void *contents;       /* the reader's own */
  pthread_mutex_t turn; /* at the reader */
  bool is_plain;        /* its values lie from data_offset on, and need no reader */
  double opened;        /* by ferry_now */
  int64_t dataset;      /* HDF5's identifier */
  ferry_encoding encoding;
  bool signed_in_file;   /* though its attribute _Unsigned makes the elements unsigned */
  ferry_source *sources; /* the dataset itself comes first */
  int64_t source_count;
  int squeezed_axes; /* the dataset has them, and the layout does not */
  int fill_count;    /* fill values that its writers chose, and that would pass for data */
  long double fills[FERRY_MOST_FILLS];
  char notice[1024];

  /* An output */
  const ferry_job *job;
  ferry_type type;
  bool is_field; /* otherwise its labels have only a name */
  ferry_labels labels;
  ferry_draft draft;           /* rank 0's to publish or discard */
  char joined_draft[PATH_MAX]; /* its path, on the other ranks */
  bool draft_is_bare;          /* it holds only the values of a dataset */
  LIST_ENTRY(ferry_array_file) open_outputs;
};

/* array_file.c */

ferry_array_file *ferry_array_new(const char *path, ferry_error *error);

/* Discards the draft, unless it was published. */
void ferry_array_end_draft(ferry_array_file *file);

/* array_open.c: as ferry_array_open, without the notice. */
ferry_array_file *ferry_array_inspect(const char *path, ferry_error *error);

/* names.c. Each of `suffixes` is followed by a space. */
bool ferry_has_suffix(const char *path, const char *suffixes);
bool ferry_names_netcdf(const char *path);
bool ferry_names_vtk_image(const char *path);
bool ferry_check_output_name(const ferry_array_file *file, ferry_error *error);

/* The path without any :DATASET. */
ferry_name ferry_disk_path(const char *path);

/* marks.c */

size_t ferry_before_mark(const char *name); /* all of it, if it has none */

/* The files whose names are `name` and then match the pattern `tail`. In a series, a mark
 * matches any digits. For globfree(). */
glob_t ferry_files_named(const char *name, bool is_series, const char *tail);

/* formats.c */

/* A file that is empty, absent or unreadable counts as .npy. */
const ferry_format *ferry_format_of(int descriptor, int64_t file_bytes);
const ferry_format *ferry_format_at(const char *path);

/* array_open.c: the same, but a table of numbers is told from other text, and is not replaceable.
 */
const ferry_format *ferry_format_to_replace(const char *path);

static inline bool ferry_starts_as_utf16(const char *bytes) {
  return (bytes[0] == '\xff' && bytes[1] == '\xfe') || (bytes[0] == '\xfe' && bytes[1] == '\xff');
}

/* array_read.c: a box's range along the last axis but `back`, even if that was squeezed out. */
ferry_range ferry_range_from_end(const ferry_array_file *file, const ferry_range *box, int back);

/* fill_values.c: writes a sentence if the values include a fill value, or may. It reads them. */
void ferry_describe_fill_values(const ferry_array_file *file, char *text, size_t room);

/* sources.c */

/* Takes a copy of the path, and sets the status. */
bool ferry_add_source(ferry_array_file *file, ferry_source source, ferry_error *error);
void ferry_free_sources(ferry_array_file *file);

/* Fails if the input, or a source of those rows, was saved again since it was opened. */
bool ferry_check_sources(const ferry_array_file *file, ferry_range rows, ferry_error *error);

/* notices.c */

/* Adds a sentence to the file's notice, if there is room for it. */
void ferry_array_note(ferry_array_file *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Whether this rank speaks for the job, and has not lately been asked about this text. */
bool ferry_is_news(const ferry_job *job, const char *text);

/* The job of ferry_files_serve_program, or NULL. */
const ferry_job *ferry_program_job(void);

/* interrupts.c. Without a call of the first, the others have no effect. */

void ferry_remove_drafts_on_interrupt(void);
void ferry_watch_draft(const char *path);
void ferry_forget_draft(const char *path);

/* Around a short step that INT and TERM must not cut in two. */
void ferry_defer_interrupts(void);
void ferry_resume_interrupts(void);

/* shape.c: sets rows, columns and data_bytes from the layout, or fails if they overflow. */
bool ferry_array_measure(ferry_array_file *file, ferry_error *error);

/* io.c */

/* They move all the bytes, or leave the reason in errno. */
bool ferry_read_at(int descriptor, void *to, int64_t bytes, int64_t offset);
bool ferry_write_at(int descriptor, const void *from, int64_t bytes, int64_t offset);
bool ferry_copy_bytes(int from, int64_t from_offset, int to, int64_t to_offset, int64_t bytes);

/* flock, as HDF5 takes it for reading. It waits `patience` seconds for a writer to finish. */
typedef enum { FERRY_LOCK_HELD, FERRY_LOCK_BUSY, FERRY_NO_LOCKS } ferry_lock_result;
ferry_lock_result ferry_lock_shared(int descriptor, double patience);

bool ferry_is_same_inode(const struct stat *first, const struct stat *second);
bool ferry_is_unchanged(const struct stat *then, const struct stat *now);

/* element.c */

bool ferry_element_is_readable(ferry_element element);
bool ferry_element_is(ferry_element element, ferry_type type);

typedef struct {
  const char *from;
  char *to;
  int64_t count, from_step, to_step; /* the steps are in bytes */
} ferry_line;

void ferry_copy_line(ferry_line line, int size);

/* Returns how many values were converted before one that is missing, or that an integer type cannot
 * hold. */
int64_t ferry_convert_line(ferry_line line, ferry_element element, const ferry_encoding *encoding,
                           ferry_type type);
bool ferry_is_missing(const ferry_encoding *encoding, long double stored);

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

/* threads.c: the same for a large box, in pieces at once. */
bool ferry_move_on_threads(ferry_box_mover *move, const ferry_array_file *file,
                           const ferry_box *box, ferry_type type, char *memory, ferry_error *error);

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

enum { FERRY_LONGEST_NPY_HEADER = 1 << 16 };

/* Sets the layout of a .npy file of `bytes`, and checks that they are enough. `text` has its start,
 * up to the longest header, and then a zero. It is changed. */
bool ferry_npy_describe(ferry_array_file *file, char *text, int64_t bytes, ferry_error *error);

/* Writes a C-order header into `text`, and sets data_offset to its length. */
void ferry_npy_format_header(ferry_layout *header, char *text);

/* vtk/image.c: creates the draft, and sets file->descriptor and file->layout.data_offset. */
bool ferry_vtk_start_draft(ferry_array_file *file, ferry_error *error);

/* hdf5/. Without the HDF5 library, these fail and name it. */

/* Creates the draft, and sets file->descriptor and file->layout.data_offset. */
bool ferry_hdf5_start_draft(ferry_array_file *file, ferry_error *error);

/* Puts the dataset of the finished draft into the file, as that is by now. */
bool ferry_hdf5_publish(ferry_array_file *file, ferry_error *error);

/* Takes the dataset out of the file; or, unless `steps` is NULL, the series of that name at those.
 */
bool ferry_hdf5_remove(const ferry_array_file *file, const int64_t *steps, int64_t count,
                       ferry_error *error);

/* Whether the file has the path's dataset, or if it names none, any array. True if that cannot be
 * found out. */
bool ferry_hdf5_has(const char *path);

/* Calls `visit` with the name of each member of the path's group, if there is such a group. It
 * must not use HDF5. */
void ferry_hdf5_list(const char *path, void (*visit)(void *context, const char *member),
                     void *context);

#endif
