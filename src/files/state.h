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

/* How the axes that a caller sees lie among the stored ones. */
typedef struct {
  int stored;
  bool is_reversed;
} ferry_view_axis;

typedef struct {
  ferry_shape stored; /* slowest first */
  ferry_view_axis axes[FERRY_MOST_AXES];
  int64_t picked[FERRY_MOST_AXES]; /* the index along a stored axis that is not seen */
} ferry_view;

enum { FERRY_MOST_LISTED_NUMBERS = 31 };
typedef struct {
  int count; /* of its numbers. 0: there is no such attribute; -1: it has text, or too many */
  bool is_f32;
  long double values[FERRY_MOST_LISTED_NUMBERS];
  char text[256];
} ferry_attribute;

enum { FERRY_MEMBER_ROOM = 1024 };
typedef struct {
  char name[257];                                 /* may be empty */
  char coordinates[PATH_MAX + FERRY_MEMBER_ROOM]; /* the path of their array, or empty */
  bool is_curvilinear;                            /* its places are in arrays of several axes */
} ferry_dimension;

/* What stored numbers stand for. With all zero, they stand for themselves. */
enum { FERRY_MOST_MARKERS = 64 };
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

  /* A box along the stored axes, without gaps, as elements of the layout. */
  bool (*read_box)(const ferry_array_file *file, const ferry_range *box, void *to,
                   ferry_error *error);
  /* Or bytes of the plain file that it stands for. */
  bool (*read_bytes)(const ferry_array_file *file, void *to, int64_t bytes, int64_t offset,
                     ferry_error *error);

  /* Where the format has them. The axis is a stored one. */
  ferry_attribute (*attribute)(const ferry_array_file *file, const char *name);
  ferry_dimension (*dimension)(const ferry_array_file *file, int axis);
  bool has_members; /* which FILE:/NAME picks */
} ferry_reader;

extern const ferry_reader ferry_npy_reader, ferry_hdf5_reader, ferry_netcdf_reader,
    ferry_table_reader, ferry_tiff_reader, ferry_npz_reader;

/* How an output gets into a file of several arrays. A `path` is that of a private copy. */
typedef struct {
  /* Before the work: refuses what the file, which exists, could not take. */
  bool (*check)(const ferry_array_file *file, ferry_error *error);

  /* Returns the offset of the room for the values. If the format has no such room, it takes them
   * from the descriptor of a bare draft, unless that is -1, and returns -1. */
  int64_t (*add)(const ferry_array_file *file, const char *path, bool is_new, int values,
                 ferry_error *error);

  /* The array; or, unless `steps` is NULL, the series of its name at those. */
  bool (*remove)(const ferry_array_file *file, const char *path, const int64_t *steps,
                 int64_t count, ferry_error *error);
} ferry_writer;

extern const ferry_writer ferry_hdf5_writer, ferry_netcdf_writer;

typedef enum {
  FERRY_UNREAD,
  FERRY_AS_NPY,
  FERRY_AS_TABLE,
  FERRY_AS_HDF5,
  FERRY_AS_NETCDF,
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
  bool is_record;           /* the name is followed by [step=N] */
  int64_t record_step;
  int descriptor;
  ferry_layout layout; /* its shape is the view's */
  ferry_view view;
  int64_t rows, columns, data_bytes;
  struct stat status; /* of an input when it was opened; of the file that a draft is a copy of */

  /* An input */
  const ferry_format *format;
  const ferry_reader *reader;
  void *contents;                 /* the reader's own */
  pthread_mutex_t turn;           /* at the reader */
  bool is_plain;                  /* its values lie from data_offset on, and need no reader */
  double opened;                  /* by ferry_now */
  char member[FERRY_MEMBER_ROOM]; /* the name of the dataset that was opened */
  int64_t dataset;                /* HDF5's identifier */
  ferry_encoding encoding;
  bool signed_in_file;   /* though its attribute _Unsigned makes the elements unsigned */
  ferry_source *sources; /* the dataset itself comes first */
  int64_t source_count;
  ferry_attribute fills; /* what values that were never written read as */
  char notice[1024];
  ferry_error doubt;   /* of a table's columns, which a caller who knows their number may ignore */
  double voxel[3];     /* the size of a scan's voxels, x first, or 0; NaN if it cannot be used */
  char column_axes[4]; /* the first names in a table's header, while they are x, y and z */

  /* An output */
  const ferry_job *job;
  ferry_type type;
  bool is_field; /* otherwise its labels have only a name */
  bool name_is_default;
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

/* view.c. The axes are those that a caller sees. */

void ferry_view_begin(ferry_array_file *file); /* from the layout */
void ferry_view_arrange(ferry_array_file *file, int count, const ferry_view_axis *axes);
void ferry_view_pick(ferry_array_file *file, int axis, int64_t index);

/* A stored box's range along the last axis but `back`, even if there are fewer. */
ferry_range ferry_range_from_end(const ferry_array_file *file, const ferry_range *box, int back);

/* encoding.c: sets it, from the reader's attributes and the fills. */
bool ferry_take_encoding(ferry_array_file *file, ferry_error *error);

/* chunk_cache.c: raises the cache to what such chunks need. */
typedef struct {
  size_t bytes, slots;
} ferry_chunk_cache;
void ferry_fit_chunk_cache(ferry_array_file *file, const ferry_shape *whole,
                           const ferry_shape *chunk, bool is_filtered, ferry_chunk_cache *cache);

/* listing.c */

/* Each takes in those before it. Data has several values, and describes no other array. */
typedef enum { FERRY_DATA, FERRY_ANY_ARRAY, FERRY_ANY_MEMBER } ferry_member_kind;

typedef struct {
  const void *context;
  ferry_member_kind wanted;
  bool seeks_helpers;
  int count, most_axes;
  char likeliest[FERRY_MEMBER_ROOM], names[2048];
  char helpers[4096]; /* the names of what describes another array, each between spaces */
} ferry_listing;

/* `visit` adds each member; or while the list seeks helpers, each of these attributes of theirs. */
typedef struct {
  void (*visit)(ferry_listing *list);
  const void *context;
} ferry_lister;

extern const char *const ferry_helper_attributes[]; /* it ends with NULL */
void ferry_listing_add_helpers(ferry_listing *list, const char *name, ferry_attribute names);

/* Returns whether the list is full. */
bool ferry_listing_add(ferry_listing *list, const char *name, ferry_member_kind kind, int axes);
ferry_listing ferry_list(ferry_lister lister, ferry_member_kind wanted);

/* Sets file->member to the name that the path gives, or else to the file's only array. */
bool ferry_choose_member(ferry_array_file *file, ferry_lister lister, ferry_error *error);

/* With no `fault`, the file has no such member. Returns false. */
bool ferry_refuse_member(const ferry_array_file *file, ferry_lister lister, const char *fault,
                         ferry_error *error);

/* readers.c */

ferry_reading ferry_reading_of(const ferry_format *format, const char *path);
const char *ferry_library_for(ferry_reading reading); /* with its package */

typedef struct {
  size_t ignored; /* bytes at the end of the dataset's name that are not part of it */
  bool by_hdf5;   /* for netCDF-4 too: that is quicker, and tells where a variable lies */
} ferry_opening;

/* With all its records. */
ferry_array_file *ferry_array_open_stored(const char *path, ferry_opening how, ferry_error *error);

/* axes.c */

/* Sets all but the values of an axis that a caller sees. Returns their array, or NULL. */
ferry_array_file *ferry_open_axis(const ferry_array_file *file, int index, ferry_axis *axis);

/* bounds.c: for a measured axis, its rising faces, for free(); none unless the file has them. */
ferry_positions ferry_read_bounds(const ferry_array_file *coordinates, const ferry_axis *axis);
double *ferry_list_bounds(const ferry_axis *axis); /* its faces as a file has them, for free() */

/* roles.c */

void ferry_name_axis(ferry_axis *axis, const char *name); /* with the role that the name tells */
bool ferry_names_time(const char *name);
extern const char *const ferry_axis_attribute_names[FERRY_AXIS_ATTRIBUTES];

/* records.c. Picks are the [2] or [2][-1] at the end of a dataset's name. */

size_t ferry_picks_length(const char *name);
bool ferry_pick_records(ferry_array_file *file, const char *picks, ferry_error *error);
bool ferry_pick_step(ferry_array_file *file, ferry_error *error);
int64_t *ferry_record_steps(const ferry_array_file *file, int64_t *count); /* for free() */

/* spacing.c. `values` is the array of an axis's coordinates. */

/* Sets the rest of one of the file's axes, or refuses values out of order. Free them in any case.
 */
bool ferry_measure_axis(const ferry_array_file *file, const ferry_array_file *values,
                        ferry_axis *axis, ferry_error *error);
bool ferry_read_ends(const ferry_array_file *values, double *ends, ferry_error *error);
bool ferry_are_lengths(const ferry_coordinates *c); /* along all axes, and in one unit */
bool ferry_runs_backwards(const ferry_array_file *values, const ferry_axis *axis);
double ferry_axis_position(const ferry_axis *axis, int64_t index); /* as the grid runs */
bool ferry_axes_agree(const ferry_axis *a, const ferry_axis *b);
ferry_name ferry_describe_axis(const ferry_axis *axis);

/* coordinates.c: gives an output the inputs' order and direction. */
void ferry_store_like(ferry_array_file *file, const ferry_coordinates *like);

/* labels.c. These count an output's axes as they are stored. */

ferry_axis ferry_output_axis(const ferry_array_file *file, int stored);
int ferry_output_places(const ferry_array_file *file, double *origin, double *spacing);
ferry_name ferry_axis_name(const ferry_axis *axis, int n); /* the nth to try, from 1 */
double *ferry_axis_list(const ferry_axis *axis);           /* its coordinates, for free() */
bool ferry_axis_matches(const ferry_axis *axis, const double *values, bool is_f32,
                        const char *units);

enum { FERRY_AXIS_TEXTS = 4 };
typedef struct {
  const char *names[FERRY_AXIS_TEXTS], *values[FERRY_AXIS_TEXTS]; /* an empty one is left out */
} ferry_axis_texts;
ferry_axis_texts ferry_axis_attributes(const ferry_axis *axis);

/* draft.c: like realpath, but the file itself, or the end of a chain of links, need not exist. */
bool ferry_resolve(const char *path, char *result);

/* array_open.c: as ferry_array_open, to tell what an array is; it gives no notice. */
ferry_array_file *ferry_array_inspect(const char *path, ferry_error *error);

/* names.c. Each of `suffixes` is followed by a space. */
bool ferry_has_suffix(const char *path, const char *suffixes);
const char *ferry_step_pick_of(const char *path); /* the [step=N] at its end, or NULL */
bool ferry_check_output_name(const ferry_array_file *file, ferry_error *error);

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
ferry_attribute ferry_decode_list(ferry_element element, const char *from, int count);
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
 * its axes are in the order of storage, slowest first. Strides count values, and in memory may be
 * negative. */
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

/* update/ */

/* Creates the draft, and sets file->layout.data_offset. */
bool ferry_insert_start(ferry_array_file *file, ferry_error *error);

/* Puts the array of the finished draft into the file, as that is by now. */
bool ferry_insert_publish(ferry_array_file *file, ferry_error *error);

/* As a writer's `remove`. */
bool ferry_remove_members(const ferry_array_file *file, const int64_t *steps, int64_t count,
                          ferry_error *error);

ferry_name ferry_spare_name(const char *path);

/* Call it with a lock on the file. */
bool ferry_journal_replay(const char *path, int descriptor, ferry_error *error);

/* hdf5/ */

bool ferry_hdf5_is_netcdf(const char *path);

/* Whether the output is one more of many snapshots, which HDF5 can add to a netCDF-4 file. */
bool ferry_hdf5_continues_series(const ferry_array_file *file);

/* Whether the file has the path's dataset, or if it names none, any array. True if that cannot be
 * found out. */
bool ferry_hdf5_has(const char *path);

/* Calls `visit` with the name of each member of the path's group, if there is such a group. */
void ferry_hdf5_list(const char *path, void (*visit)(void *context, const char *member),
                     void *context);

#endif
