/* What the layers above, and Ferry's own programs, use of files beyond the installed header. */
#ifndef FERRY_FILES_FILES_H
#define FERRY_FILES_FILES_H

#include "ferry/array_file.h"
#include "files/stamp.h"

#include <limits.h>

/* Arrays */

/* In a list of points. x comes first, unless a header names all the axes in another order. */
int ferry_column_of_axis(const ferry_array_file *file, int axis, int axes);

const char *ferry_array_path(const ferry_array_file *file);
bool ferry_array_is_created_as(const ferry_array_file *file, ferry_type type);

/* Tells an input from an earlier one that had its address. */
double ferry_array_opened_at(const ferry_array_file *file);

/* The DATASET of FILE:DATASET, or NULL if the path names a whole file. */
const char *ferry_dataset_of(const char *path);

/* Whether an output of that name would be HDF5 or netCDF. */
bool ferry_names_hdf5_output(const char *path);

/* By the suffix. */
bool ferry_names_netcdf(const char *path);
bool ferry_names_vtk_image(const char *path);

/* Whether it would be a table in text. */
bool ferry_names_table(const char *path);

/* Bytes after a .npy array, which NumPy ignores. Reading returns how many there are in all. */
bool ferry_array_write_trailer(const ferry_array_file *file, const void *from, int64_t bytes,
                               ferry_error *error);
int64_t ferry_array_read_trailer(const ferry_array_file *file, void *to, int64_t room);
int64_t ferry_array_end(const ferry_array_file *file); /* where they begin */

enum { FERRY_AXIS_ROOM = 64 };
enum { FERRY_MOST_COORDINATES = 1 << 22 }; /* they pass through one rank's memory */

/* An axis as a file has it. The grid runs the way that its coordinates rise, unless they are
 * depths; `origin` and `spacing` are then those of the height. */
typedef struct {
  char name[FERRY_AXIS_ROOM], units[FERRY_AXIS_ROOM];
  char role; /* X, Y, Z or T, if the file tells; else 0 */
  bool has_values, is_f32, is_angle, points_down;
  bool is_curvilinear; /* its places are in arrays of several axes, which are not read */
  bool is_reversed;    /* the file runs against the grid */
  bool is_uneven;      /* it then has its values, and `spacing` is their mean */
  bool is_loose;       /* they only lie midway between an input's faces */
  int64_t size;
  double origin, spacing, slack; /* no point is further than the slack from its even place */
  double *values;                /* in the file's order; may be NULL */
  const double *faces;           /* of an output's stretched cells, rising; may be NULL */
} ferry_axis;

/* roles.c: sets what the axis's name and these attributes say: units, axis, positive and
 * standard_name. Any may be empty. `middle` lies midway between the end coordinates. */
enum { FERRY_AXIS_ATTRIBUTES = 4 };
void ferry_interpret_axis(ferry_axis *axis, const char *const texts[FERRY_AXIS_ATTRIBUTES],
                          double middle);

/* spacing.c: the symbol of a unit that is spelt out, as "km" for "kilometres". */
const char *ferry_symbol_of(const char *units);

/* What a grid's inputs say of its axes, x first. */
struct ferry_coordinates {
  ferry_axis along[3];
  ferry_positions faces[3]; /* of a stretched axis, if an input has them */
  int place[3];             /* a file's axes come in the order of these, the least last */
  bool has_order;
  char source[3][256]; /* the file that each comes from */
  double voxel[3];     /* of the first scan that has a size, or 0; NaN if it cannot be used */
  char voxel_source[256];
};

/* What a field's file says beside its values. Lists run x first. */
typedef struct {
  const char *name;              /* or NULL; it must outlast the file */
  const char *const *more_names; /* of further fields in a .vti file, until it is created */
  int more_count;
  bool is_stacked; /* the first axis has components, and the rest are the grid's */
  double origin[3], spacing[3];
  const ferry_coordinates *like; /* the inputs', or NULL */
  ferry_stamp when;
} ferry_labels;

/* As ferry_array_create, for a field: HDF5 gets coordinates, and the path may be a .vti file. */
ferry_array_file *ferry_array_create_labelled(const ferry_job *job, const char *path,
                                              ferry_type type, const ferry_shape *shape,
                                              const ferry_labels *labels, ferry_error *error);

/* Writes then go to the next field of a .vti file. */
void ferry_array_next_field(ferry_array_file *file);

/* Collective. Finds out, before long work, whether every rank could write such an array. */
bool ferry_array_check_writable(const ferry_job *job, const char *path, ferry_type type,
                                const ferry_shape *shape, ferry_error *error);

/* As ferry_array_read and ferry_array_write, for a box: a range along each of the file's axes. In
 * memory it lies in C order, without gaps. */
bool ferry_array_read_box(const ferry_array_file *file, const ferry_range *box, ferry_type type,
                          void *to, ferry_error *error);
bool ferry_array_write_box(const ferry_array_file *file, const ferry_range *box, const void *from,
                           ferry_error *error);

/* Passes on, once for each job, what a user should know of an input, such as that parts of it were
 * never written. In a program of ferry_job_start, ferry_array_open has done so already. */
void ferry_array_give_notice(const ferry_job *job, const ferry_array_file *file);

/* For ferry_job_start, once the program has its own handlers: `job` gets the notices of all inputs,
 * and INT and TERM, where they would end the process, first remove its drafts. */
void ferry_files_serve_program(const ferry_job *job);

/* A name that does not fit is cut to more than any system takes, and so refused. */
typedef struct {
  char text[PATH_MAX + 64];
} ferry_name;

/* The path without any :DATASET. */
ferry_name ferry_disk_path(const char *path);

/* names.c: u.unfinished.npy for u.npy and the number 1, then u.unfinished-2.npy; 0 is the name. */
ferry_name ferry_name_beside(const char *path, int number);

/* marks.c: names in which a mark, %d or the like of %06d, stands for a step. */

int ferry_mark_length(const char *text); /* of a mark at its start, or 0 */
bool ferry_has_mark(const char *name);   /* accepts NULL */
ferry_name ferry_name_at(const char *name, int64_t step);

/* series.c: returns how many of a series' files or datasets exist. `*steps` gets theirs, in order,
 * for free(). */
int64_t ferry_series_find(const char *name, int64_t **steps, ferry_error *error);
bool ferry_series_remove(const char *name, const int64_t *steps, int64_t count, ferry_error *error);

/* earlier.c: what is at an output's path already. An empty file counts as none. */

bool ferry_output_exists(const char *path);

/* As ferry_check_writable, for JSON or CSV, which must not replace an array by a slip of the hand.
 */
bool ferry_check_text_output(const char *path, ferry_error *error);

/* Changes whenever the file is written to or replaced; 0 if there is none. */
uint64_t ferry_output_stamp(const char *path);

/* A hash of some of its contents, which a copy has too; 0 if it cannot be read. */
uint64_t ferry_output_sample(const char *path);

/* A dataset takes its file with it, unless that has other arrays. */
bool ferry_output_remove(const char *path, ferry_error *error);

/* lock.c: keeps a second process from a file or a series, by .NAME.lock beside it. A lock ends with
 * its process. Where the disk has no locks, or the folder cannot be written, it keeps nobody out.
 */

typedef struct {
  int descriptor;
  char path[PATH_MAX]; /* empty unless it is held */
} ferry_lock;

bool ferry_lock_take(ferry_lock *lock, const char *name); /* false if another process has it */
bool ferry_lock_turn(ferry_lock *lock, const char *path); /* the same, to change a file of arrays */
void ferry_lock_release(ferry_lock *lock);

/* element.c: numbers as a file stores them. */

typedef struct {
  char kind; /* NumPy's letters: f, i, u, or b for bool */
  int size;
  bool swapped; /* not in this machine's byte order */
} ferry_element;

ferry_element ferry_element_of(ferry_type type);
long double ferry_decode(ferry_element element, const char *from);

/* draft.c: files that appear whole or not at all. A draft is written beside its path, as
 * NAME.partial-XXXXXX, and renamed over it when it is safely on disk. */

typedef struct {
  char path[PATH_MAX];       /* with symbolic links followed */
  char draft_path[PATH_MAX]; /* empty unless a draft exists */
  int in_use;                /* a descriptor whose lock tells it from a killed process's */
} ferry_draft;

/* Creates an empty draft, if the disk has room for `bytes`. Returns its descriptor, or -1. */
int ferry_draft_create(ferry_draft *draft, const char *path, int64_t bytes, ferry_error *error);

/* Flushes and closes a descriptor of the draft for `path`; network disks report failure here. */
bool ferry_draft_close(int descriptor, const char *path, ferry_error *error);

/* Makes a whole draft from memory, or none. */
bool ferry_draft_write(ferry_draft *draft, const char *path, const void *contents, int64_t bytes,
                       ferry_error *error);

/* Gives up the draft's lock, which HDF5 would take for a reader's, or takes it again. Hold the
 * file's turn meanwhile. */
void ferry_draft_share(const ferry_draft *draft, bool is_locked);

bool ferry_draft_publish(ferry_draft *draft, ferry_error *error);
void ferry_draft_discard(ferry_draft *draft);

/* Removes the drafts for an output, or a series, that no process is writing any more. */
void ferry_remove_dead_drafts(const char *name, bool is_series);

/* Finds out, before long work, whether a draft could be made. Leaves nothing behind. */
bool ferry_check_writable(const char *path, int64_t bytes, ferry_error *error);

/* Whether two paths lead to the same file, which need not exist yet. */
bool ferry_is_same_file(const char *first, const char *second);

/* Sets the error for a write that failed with errno, and returns false. */
bool ferry_write_failed(const char *path, ferry_error *error);

/* growing.c: a .npy table of f64 to which one process adds rows, at a cost that follows those
 * alone. It is a draft until it is first saved. From then on, the file is whole at every moment,
 * and has the rows of the last save. */

typedef struct {
  ferry_draft draft;
  int descriptor;
  int64_t rows, saved_rows, columns; /* no columns: it is not open */
  uint64_t owner;                    /* unless 0, it follows the rows, and says who will add more */
} ferry_growing_table;

/* The disk must have room for `rows`. */
bool ferry_growing_create(ferry_growing_table *table, const char *path, int64_t rows,
                          int64_t columns, ferry_error *error);
bool ferry_growing_write(ferry_growing_table *table, ferry_range rows, const double *from,
                         ferry_error *error);
bool ferry_growing_read(const ferry_growing_table *table, ferry_range rows, double *to,
                        ferry_error *error);
bool ferry_growing_save(ferry_growing_table *table, ferry_error *error);
void ferry_growing_close(ferry_growing_table *table); /* drops what was not saved */
uint64_t ferry_growing_owner(const char *path);       /* 0 for any other file */

/* table/write.c: copies such a table to CSV, whole or not at all. A column's name starts with a
 * letter, so that a spreadsheet takes it for text, and needs no quotes. A header
 * alone could not be read back, so a table with no rows is an empty file. */
typedef ferry_name ferry_column_namer(const void *context, int64_t column);
bool ferry_table_write(const char *path, const ferry_growing_table *table, ferry_column_namer *name,
                       const void *context, ferry_error *error);

/* vtk/collection.c: drafts the .pvd file `path` with its entries before that step, and then
 * `snapshot`. If that is NULL, the draft is only a trial. */
bool ferry_collection_draft(ferry_draft *draft, const char *path, const char *snapshot,
                            ferry_stamp when, bool anew, ferry_error *error);

#endif
