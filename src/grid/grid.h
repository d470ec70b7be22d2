/* The grid's inner workings, for this folder and the solvers above it. Every grid has three axes
 * here: one that it lacks has a single point and no halo. */
#ifndef FERRY_GRID_GRID_H
#define FERRY_GRID_GRID_H

#include "ferry/checkpoint.h"
#include "files/stamp.h"
#include "grid/boxes.h"
#include "job/mailboxes.h"

#include <math.h>

/* decomposition.c: which rank has which box. */

typedef struct {
  int64_t points;
  ferry_side low, high;
  bool loopback; /* its periodic sides meet as ranks do; see loopback.c */
  int ranks;
  int64_t *cuts; /* where each rank's points begin, and the last one's end; NULL: evenly */
} grid_axis;

static inline ferry_side side_or_fixed(ferry_side side) {
  return side == FERRY_DEFAULT_SIDE ? FERRY_FIXED : side;
}

/* Under a loopback, no message arrives sooner than over this link. */
typedef struct {
  double latency, byte_seconds;
} grid_link;

/* The cells of a Cartesian decomposition. Without either table, ranks run along x first. */
typedef struct {
  grid_axis axes[AXES];
  int *line_ranks[AXES]; /* of the cells along each axis from the first; the others' add up */
  int *cell_ranks;       /* or else of all cells */
  bool has_cell;         /* this rank */
  int cell[AXES];
  bool has_one_part; /* each cell, on its rank's first device */
  grid_link link;
} grid_decomposition;

int64_t ferry_axis_cut(const grid_axis *axis, int index);

/* The first cell whose points end beyond `point`, or the last. */
int ferry_axis_cell(const grid_axis *axis, int64_t point);

ferry_box ferry_cell_box(const grid_decomposition *decomposition, const int cell[AXES]);
int ferry_cell_rank(const grid_decomposition *decomposition, const int cell[AXES]);

/* Sets the axes' `ranks` that are 0, so that there are `count` cells with the least halo. False if
 * no such decomposition gives each cell a point. */
bool ferry_divide_evenly(grid_axis axes[AXES], int count);

/* Sets has_cell and cell, for ranks that run along x first. */
void ferry_take_cell(grid_decomposition *decomposition, int rank);

/* Cuts a subdomain into at most `devices` parts, and returns how many. */
int ferry_split_subdomain(ferry_box subdomain, int devices, ferry_box *parts);

void ferry_decomposition_free(grid_decomposition *decomposition);

/* given_decomposition.c: collective. Finds the decomposition in which this rank has that
 * subdomain. */
bool ferry_divide_as_given(const ferry_job *job, ferry_box subdomain,
                           grid_decomposition *decomposition, ferry_error *error);

/* loopback.c: marks the axes that the environment names. False if there are none. */
bool ferry_read_loopback(const ferry_job *job, grid_decomposition *decomposition,
                         ferry_error *error);

/* paths.c */

typedef struct {
  bool direct;                   /* messages hand MPI the addresses of device memory */
  ferry_mailbox_place mailboxes; /* between the devices of a rank, */
  bool by_node, insists;         /* and between the ranks of a node; on that place */
} halo_paths;

/* Collective. */
halo_paths ferry_choose_paths(const ferry_job *job, const grid_decomposition *decomposition,
                              bool loopback, ferry_halo_path wish, ferry_error *error);
void ferry_grid_set_paths(ferry_grid *grid, halo_paths paths);

/* grid.c and field.c */

/* A part's rows start on a multiple of 16 bytes, and a kernel may load, and ignore, this many
 * values before and after all its points. */
enum { FIELD_SLACK = 256 };

typedef struct {
  ferry_queue *queue;
  ferry_box box;
  int64_t stride[AXES];
  int64_t origin, length; /* the index of its first point in a field's storage, and that's size */
} grid_part;

/* Its points, counted from the first. */
static inline ferry_box part_extent(const grid_part *part) {
  return box_from(part->box, part->box.low);
}

typedef struct ferry_exchange ferry_exchange;

struct ferry_grid {
  const ferry_job *job;
  ferry_grid_options options;
  int axes, halo[AXES];
  grid_decomposition decomposition;
  halo_paths paths;
  ferry_box subdomain;
  double origin[AXES], spacing[AXES];
  const ferry_coordinates *inputs; /* may be NULL */
  const ferry_grid_slice *slice;   /* if it is one of another grid */

  ferry_exchange *halos; /* once they have been exchanged */
  const ferry_field *in_flight[FERRY_MOST_FIELDS];
  int in_flight_count;

  int part_count;
  grid_part parts[];
};

struct ferry_field {
  ferry_grid *grid;
  ferry_type type;
  void **values;    /* each part's first point */
  const char *name; /* in files; may be NULL */

  /* Either makes it a field that can only be copied to and from other memory; see pieces.c. */
  const ferry_region *region;
  const ferry_field *whole; /* of which it is the slice that its grid has */
};

static inline bool has_loopback(const ferry_grid *grid) {
  const grid_axis *axes = grid->decomposition.axes;
  return axes[0].loopback || axes[1].loopback || axes[2].loopback;
}

/* Not collective. A grid on a decomposition that all ranks make alike, whose tables it takes over
 * in any case. A subdomain may be empty, and then still has its halo. */
ferry_grid *ferry_grid_on(const ferry_job *job, int axes, grid_decomposition *decomposition,
                          int halo, halo_paths paths, ferry_error *error);

/* Before it has a field or an exchange. */
void ferry_grid_set_halo(ferry_grid *grid, int halo);

/* (nz, ny, nx), of the axes that the grid has. */
ferry_shape ferry_grid_shape(const ferry_grid *grid);

bool ferry_field_exists(const ferry_field *field, ferry_error *error);
bool ferry_check_real_type(ferry_type type, ferry_error *error);
grid_view ferry_field_view(const ferry_field *field, int index, ferry_box box);

/* Collective. A field that has memory only in the region, which must outlast it. */
ferry_field *ferry_field_create_in(ferry_grid *grid, ferry_type type, const ferry_region *region,
                                   ferry_error *error);

/* pieces.c: none is collective. */

/* The boxes of a part in which a field has memory, each with its view. It is zero elsewhere. */
typedef struct {
  int count;
  ferry_box boxes[2];
  grid_view views[2];
} field_pieces;

field_pieces ferry_field_pieces(const ferry_field *field, int part);

/* What a part holds of a region: its layers side by side, with no halo and no gaps. */
ferry_box ferry_region_layout(ferry_region region, ferry_box part);

/* Between a box of a part, which may reach into its halo, and memory on its device that holds just
 * that box. */
void ferry_copy_field_box(const ferry_field *field, int part, grid_view other, ferry_box box,
                          bool to_field);

/* A grid of only those points, for fields that have a `whole`. It is for free(), and needs the
 * other two. */
ferry_grid *ferry_grid_of_slice(const ferry_grid *grid, const ferry_grid_slice *slice,
                                ferry_error *error);

/* aside.c */

typedef struct {
  ferry_grid *grid;
  ferry_field *fields[FERRY_MOST_FIELDS];
} fields_aside;

/* Collective. Copies fields of one grid and type within their devices, for files alone. False if
 * memory does not allow it. Destroy the copies in any case. */
bool ferry_fields_put_aside(const ferry_field *fields, int count, fields_aside *aside);
void ferry_fields_aside_destroy(fields_aside *aside);

/* bands.c: values on their way between a device and another place, a band at a time. */

ferry_device ferry_host_device(const ferry_job *job);

/* The most points of a part that pass at once. */
int64_t ferry_band_points(ferry_box part);

typedef struct {
  void *inner, *outer; /* on the device and at the place; one buffer if those are the same */
  int64_t points;
} band_buffers;

/* Call ferry_bands_destroy in any case. */
bool ferry_bands_create(band_buffers *buffers, const ferry_device *device,
                        const ferry_device *place, ferry_box part, int value_size,
                        ferry_error *error);
void ferry_bands_destroy(band_buffers *buffers, const ferry_device *device,
                         const ferry_device *place);

/* One of the two functions makes each band, and the other uses it. `on_device` may run on another
 * thread, while the calling one is at the next band or the last. */
typedef struct {
  ferry_queue *queue;
  const ferry_device *place;
  bool inward;
  ferry_type type;
  band_buffers buffers;
  ferry_box_function *function; /* at the place */
  void *context;
  void (*on_device)(void *context, grid_view band, ferry_box box, ferry_error *error);
  void *device_context;
} band_stream;

void ferry_move_bands(const band_stream *stream, ferry_box box, ferry_error *error);

/* A stream's function for an array at the place. This is its context. */
typedef struct {
  ferry_queue *queue; /* a blocking one of the place, whose own another thread may be using */
  bool inward;
  grid_view view;
  ferry_box box; /* that the view holds */
} band_array;

void ferry_copy_band(void *context, ferry_box band, void *values, ferry_error *error);

/* parts.c: calls `work` for all of `count` parts at once, each on a thread of its own. */
typedef void part_work(void *context, int part, ferry_error *error);
void ferry_for_parts(const ferry_job *job, int count, part_work *work, void *context,
                     ferry_error *error);

/* Collective. The same, for work that gives totals. It joins those of all parts and ranks. */
typedef void part_totaller(void *context, int part, double *totals, ferry_error *error);
bool ferry_total_parts(const ferry_grid *grid, ferry_reduction reduction, part_totaller *totaller,
                       void *context, double totals[FERRY_MOST_REDUCED], ferry_error *error);

/* routes.c: which points one part needs from another. */

/* A box of a field, as a stretch of a message. A mirrored one has negative steps. */
typedef struct {
  int64_t start, points; /* in the message */
  int64_t first;         /* in the field */
  int64_t width, height, step[AXES];
  unsigned beyond; /* a bit for each of the receiver's sides */
  char *mailbox;   /* if it goes through one, which holds the points from `mailbox_start` on */
  int64_t mailbox_start;
} grid_piece;

typedef struct {
  grid_piece *pieces; /* NULL to count only */
  int64_t count, points;
} piece_list;

/* From a part of one grid to a part of `to` and its halo. Within one grid, only to the halo. */
typedef struct {
  const ferry_grid *to;
  bool same_grid;
  int spared; /* outer layers of that halo */
  ferry_box sender, receiver;
  const int
      *beyond; /* unless NULL, only points below (-1), within (0) or above (1) each loopback */
} grid_route;

/* Appends the route's pieces as the sender or the receiver, whose strides these are, addresses
 * them. Both get the same points in the same order. */
void ferry_route_list(const grid_route *route, bool as_sender, const int64_t *stride,
                      piece_list *list);

/* Calls `visit` for each cell of `decomposition` that lies within `reach` of `box`, across periodic
 * axes of `sides` too, and perhaps for a few more. */
void ferry_cells_near(const grid_decomposition *decomposition, const grid_axis *sides,
                      ferry_box box, const int *reach,
                      void (*visit)(void *context, const int *cell), void *context);

/* exchange_plan.c and exchange.c: the moves along all routes of this rank. */

/* Collective. With `to` the same as `from`, it fills that grid's halos. With another grid of the
 * same size, it fills the subdomains and halos of `to`. It carries up to `point_bytes` for each
 * point. */
ferry_exchange *ferry_exchange_create(const ferry_grid *from, ferry_grid *to, int point_bytes,
                                      ferry_error *error);
ferry_exchange *ferry_exchange_create_shallow(ferry_grid *grid, int layers, int point_bytes,
                                              ferry_error *error); /* for some of a halo */
void ferry_exchange_destroy(ferry_exchange *exchange); /* once the queues have been waited for */

int ferry_exchange_room(const ferry_exchange *exchange); /* its `point_bytes` */

typedef struct {
  const ferry_field *const *from, *const *to;
  int count;

  /* Unless NULL, a word on each part's device. If that is above 0 but below `when`, the part's
   * fields stay as they are, for a look at what went wrong. */
  int64_t *const *alarms;
  int64_t when;

  /* Unless NULL, a bit for each side of a part beyond which a field is needed. Along x, each point
   * of a halo costs as much as a whole sector of memory. */
  const unsigned char *sides;
} exchange_load;

/* Whether any of this rank's points go to another part, or come from one. */
bool ferry_exchange_travels(const ferry_exchange *x);

/* These wait for no rank that is not a neighbour. Halos travel even after a device's fault, so that
 * no rank is left waiting. Either may write to `to`, and the lists must last until the second.
 * With `on_side`, the main queues go on meanwhile, and must follow the side queues afterwards. */
void ferry_exchange_start(ferry_exchange *x, exchange_load load, bool on_side);
void ferry_exchange_finish(ferry_exchange *x);

/* overlap.c: all are collective. */

/* Widens the halo of a new grid to several passes of that reach, if exchanges would otherwise be a
 * large part of their time. */
void ferry_deepen_halo(ferry_grid *grid, int reach, int point_bytes);

typedef struct {
  int count;
  ferry_box boxes[2 * AXES];
} box_set;

/* A pass: makes the exchange, and calls `work` for boxes that cover each part, counted from its
 * first point. It may read `reach` points around them. The main queue works on a part's interior
 * while the halos travel, and the side queue then on its rim. With a reach of 0, the halos come
 * first. */
typedef struct {
  exchange_load load;
  int reach, margin; /* the second: layers of the halo that the boxes cover too */
  void (*work)(void *context, int part, ferry_queue *queue, const box_set *boxes,
               ferry_error *error); /* may be NULL */
  void *context;

  /* Unless NULL, the layers of the halos that are up to date; alike on all ranks. If they suffice,
   * nothing is exchanged. The margin is then what this says afterwards. */
  int *fresh;

  /* By the next wait, it gains the time that went to other devices' halos, with no work under way.
   */
  double *seconds;
} halo_overlap;

/* Without an exchange, the halos are there already. */
void ferry_overlap_halos(const ferry_grid *grid, ferry_exchange *halos, const halo_overlap *how,
                         ferry_error *error);

/* kernels.c */

/* What a point of all these fields takes. */
int ferry_point_bytes(const ferry_field *const *fields, int count);

void ferry_zero(ferry_queue *queue, void *memory, int64_t bytes); /* a multiple of 16 */

/* Without values, `from` is all zero. */
void ferry_copy_box(ferry_queue *queue, grid_view to, grid_view from, ferry_box box);

/* Waits for the sum, the least and the most. */
void ferry_box_totals(ferry_queue *queue, grid_view view, ferry_box box, double totals[3]);

/* Packed points come in blocks, in which each field's values lie together. */
enum { PACKED_BLOCK = 32 };

/* Between a part's fields and its messages. The pieces are on the device. */
typedef struct {
  const grid_piece *pieces;
  int64_t piece_count, points;
  int64_t kept;                   /* the first points, which packing takes straight to */
  const grid_piece *kept_targets; /* these pieces of `to` */
  int64_t first_by_message;       /* the points from there on lie in */
  char *buffer;
  ferry_range pinned_points; /* but for these, which lie in */
  char *pinned;
  int point_bytes, unpack;
} grid_packing;

void ferry_pack(ferry_queue *queue, grid_packing how, const exchange_load *load, int part);

/* picture.c: a picture is made of cells, each the mean of a rectangle of points. */
typedef struct {
  int64_t nx, ny, z;
  int width, height;
  double *means; /* for free() */
} grid_picture;

bool ferry_picture_check(const char *path, ferry_error *error);
bool ferry_picture_create(grid_picture *picture, const ferry_grid *grid, ferry_error *error);
void ferry_picture_add(grid_picture *picture, ferry_box box, ferry_type type, const void *values);

/* Collective. Joins the ranks' cells. Returns the file's contents on rank 0, for free(). */
void *ferry_picture_encode(grid_picture *picture, const ferry_job *job, ferry_picture *result,
                           size_t *bytes, ferry_error *error);

/* field_files.c: a box as ranges of a file's last axes. */
void ferry_box_ranges(ferry_box box, int axes, ferry_range *ranges);
bool ferry_shapes_match(const ferry_shape *a, const ferry_shape *b);
bool ferry_check_checkpoint_path(const char *path, ferry_error *error);

/* Not collective. Opens a field's file, squeezed; and aligned, unless `as_stored`. */
ferry_array_file *ferry_open_field_file(const char *path, int axes, int components,
                                        const ferry_coordinates *inputs, bool as_stored,
                                        ferry_error *error);
bool ferry_field_read_from(ferry_field *field, const ferry_array_file *file, ferry_error *error);

/* For a file that has `count` fields along its first axis, or just one. */
bool ferry_field_read_component(ferry_field *field, const ferry_array_file *file, int component,
                                int count, ferry_error *error);

typedef struct {
  const ferry_field *const *fields; /* of one grid. But for .vti, several make a first axis */
  int count;
  const char *path;
  ferry_stamp when;

  /* If this array has more digits than the field, so has the file, and a point that still has its
   * value there gets them back. */
  const char *original;
  ferry_picture *picture; /* of the first */
} ferry_field_output;

bool ferry_fields_write(const ferry_field_output *output, ferry_error *error);

/* snapshot.c: the same, with the rest of ferry_field_write_snapshot. */
bool ferry_fields_write_listed(const ferry_field_output *output, const char *collection, bool anew,
                               ferry_error *error);

/* checkpoint.c. A run keeps its records after a checkpoint's trailer, where they can change without
 * a risk to the rest. */
enum { FERRY_MOST_RECORD_WORDS = 1024 };
typedef struct {
  int count;
  uint64_t words[FERRY_MOST_RECORD_WORDS];
} ferry_records;

/* As ferry_checkpoint_write, with rank 0's records unless that is NULL. */
bool ferry_checkpoint_write_with(const char *path, const ferry_checkpoint *checkpoint,
                                 const ferry_records *records, ferry_error *error);

/* Not collective. Reading fails if they are absent or damaged, which is all that can come of a
 * failure to replace them. */
bool ferry_is_checkpoint(const char *path);
bool ferry_checkpoint_read_records(const char *path, ferry_records *records);
void ferry_checkpoint_replace_records(const char *path, const ferry_records *records);

/* coordinates.c: of a file that has `count` fields along its first axis, or just one. */
ferry_shape ferry_stack_shape(const ferry_grid *grid, int count);

/* Collective. Starts a file for fields of these names, of which the first may be
 * NULL. But for .vti, several make a first axis, and only the first name counts. */
ferry_array_file *ferry_grid_create_file(const ferry_grid *grid, const char *path, ferry_type type,
                                         const char *const *names, int count, ferry_stamp when,
                                         ferry_error *error);

#endif
