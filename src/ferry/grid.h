/* A grid of one to three axes, divided among a job's ranks and devices, and fields on it that stay
 * on the devices. docs/grids.md has a whole program.
 *
 * Each rank has a box of the grid, its subdomain, and each of its devices a part of that. Lists run
 * x first, and x varies fastest in memory and in files, whose shape is (nz, ny, nx).
 *
 * A function that takes an `error` is collective. It does nothing if any rank's error is already
 * set, and all ranks get the same result. The halo exchange is the one exception. */
#ifndef FERRY_GRID_H
#define FERRY_GRID_H

#include "array_file.h"

FERRY_API_BEGIN

enum { FERRY_MOST_FIELDS = 64 }; /* in one exchange or checkpoint */

/* What the halo beyond a side holds, with the name of its mode in numpy.pad. */
typedef enum {
  FERRY_DEFAULT_SIDE,     /* FERRY_FIXED, unless a stepper has no other kind: see STENCIL_SIDES */
  FERRY_MIRRORED,         /* u[-1] = u[1] ("reflect") */
  FERRY_PERIODIC,         /* u[-1] = u[n-1] ("wrap"); the facing side must be periodic too */
  FERRY_MIRRORED_AT_FACE, /* u[-1] = u[0] ("symmetric") */
  FERRY_FIXED             /* what you put there, and at first zeros ("constant") */
} ferry_side;

/* How halos go between ranks. By default, those of a node take the quicker of the last two ways
 * that passes a trial, and others one of the first two. */
typedef enum {
  FERRY_HALOS_AUTO,
  FERRY_HALOS_STAGED, /* in MPI's messages, through pinned host memory */
  FERRY_HALOS_DIRECT, /* as device pointers to a GPU-aware MPI */
  FERRY_HALOS_IPC,    /* within a node, from GPU to GPU by CUDA's IPC */
  FERRY_HALOS_SHARED  /* within a node, through shared host memory */
} ferry_halo_path;

const char *ferry_halo_path_name(ferry_halo_path path); /* as for --halo */

/* The points from `low` up to, but without, `high`. */
typedef struct {
  int64_t low[3], high[3];
} ferry_box;

typedef struct {
  int64_t size[3];     /* nx, ny, nz; 0 for an axis that the grid lacks */
  int halo;            /* points beyond a part in every direction, corners included */
  ferry_side sides[6]; /* west, east, south, north, bottom, top */

  /* Ranks along each axis; where 0, as gives the least halo. Or else this rank's box, if your
   * program has its own Cartesian decomposition. The ranks may be in any order, and a box empty. */
  int ranks[3];
  const ferry_box *share;

  ferry_halo_path path;
} ferry_grid_options;

/* Not collective. Sets `sides` and `ranks` from the values of --bc and --grid, such as
 * "periodic,periodic,neumann,dirichlet" and "2x3". Either may be NULL. */
bool ferry_grid_parse(ferry_grid_options *options, int axes, const char *bc, const char *ranks,
                      ferry_error *error);

typedef struct ferry_grid ferry_grid;

ferry_grid *ferry_grid_create(const ferry_job *job, const ferry_grid_options *options,
                              ferry_error *error);

/* After its fields, and before its job. Accepts NULL. */
void ferry_grid_destroy(ferry_grid *grid);

/* The options, with `ranks`, `share` and `path` as they turned out. */
const ferry_grid_options *ferry_grid_describe(const ferry_grid *grid);

/* Where the points lie, for the coordinates in output files: point i of an axis is at origin + i *
 * spacing. Each list has a value for each axis of the grid, or is NULL for the default, 0 or 1. */
bool ferry_grid_set_coordinates(ferry_grid *grid, const double *origin, const double *spacing,
                                ferry_error *error);

/* Not collective. Its fields are then read aligned with these, and written with their coordinates,
 * order and direction. They must outlast the grid's last file. */
void ferry_grid_follow_inputs(ferry_grid *grid, const ferry_coordinates *coordinates);

/* What one device holds. Its point (i, j, k), which is the grid's (first[0] + i, ...), lies at
 * values[i + j * stride[1] + k * stride[2]] in every field. The halo continues those indices below
 * 0 and beyond the size. An axis that the grid lacks has size 1, and no halo. */
typedef struct {
  int device; /* for omp_set_default_device */
  int64_t first[3], size[3], stride[3];
} ferry_part;

/* One for each of the rank's devices, unless its subdomain has too few points. */
int ferry_grid_parts(const ferry_grid *grid);
ferry_part ferry_grid_part(const ferry_grid *grid, int index);

typedef struct ferry_field ferry_field;

/* The points whose index along one axis is in either of two ranges, the lower first. */
typedef struct {
  int axis, low[2], high[2];
} ferry_region;

/* The points of a box that are a multiple of `step` from its first, along each axis. */
typedef struct {
  ferry_box box;
  int64_t step[3];
} ferry_grid_slice;

/* Of FERRY_F64 or FERRY_F32 values, or a mask of FERRY_U8; all zero. A NULL grid gives NULL. Values
 * that a mask cannot hold are refused, and its files are written as f32. */
ferry_field *ferry_field_create(ferry_grid *grid, ferry_type type, ferry_error *error);
void ferry_field_destroy(ferry_field *field); /* accepts NULL */

/* A part's values, for is_device_ptr. NULL if the field has another type, or no such part. */
double *ferry_field_f64(const ferry_field *field, int part);
float *ferry_field_f32(const ferry_field *field, int part);
uint8_t *ferry_field_u8(const ferry_field *field, int part);

/* Collective. Fill the halos of fields of one grid, with one message to each neighbour. The first
 * takes the points that others need, so kernels that write those must have ended. The second
 * writes the halos. In between, you may use all of the fields but their halos.
 *
 * These two wait only for neighbours, so a failure may be this rank's alone. Go on as if there were
 * none: the messages still flow, and the next other collective call gives it to all ranks. */
void ferry_halos_begin(ferry_field *const *fields, int count, ferry_error *error);
void ferry_halos_end(ferry_grid *grid, ferry_error *error);

/* Copies the values, and fills the halos of `to`. The two have one type, and grids of one job and
 * size, which may be divided in any two ways. */
bool ferry_field_copy(ferry_field *to, const ferry_field *from, ferry_error *error);

/* Over the whole grid, in f64. A NaN anywhere, or an error, makes all three NaN. */
typedef struct {
  double sum, least, most;
} ferry_totals;

ferry_totals ferry_field_totals(const ferry_field *field, ferry_error *error);

/* The calls from here on leave halos as they are. */

/* Your own array of this rank's subdomain, in the field's type. */
typedef struct {
  void *values;
  int ghosts[3];              /* further layers on both sides, which are not touched */
  const ferry_device *device; /* one of the job's; NULL: the host */
} ferry_share_array;

bool ferry_field_set(ferry_field *field, ferry_share_array from, ferry_error *error);
bool ferry_field_get(const ferry_field *field, ferry_share_array to, ferry_error *error);

/* Writes or reads a box of the grid in a scratch buffer on the host, as f64 or f32, without gaps.
 * These pass the subdomain through it, up to two million points at a time, on the calling thread.
 * It sets `error` to end that. */
typedef void ferry_box_function(void *context, ferry_box box, void *values, ferry_error *error);

bool ferry_field_fill(ferry_field *field, ferry_type type, ferry_box_function *produce,
                      void *context, ferry_error *error);
bool ferry_field_visit(const ferry_field *field, ferry_type type, ferry_box_function *consume,
                       void *context, ferry_error *error);

/* From any file that ferry_array_open takes, if it has the grid's shape, after any leading axes of
 * length 1. Its axes' names and coordinates give their order and direction. */
bool ferry_field_read(ferry_field *field, const char *path, ferry_error *error);

/* A PNG picture with north up; of three axes, the middle plane along z. */
typedef struct {
  const char *path;
  double least, most; /* set to the values at the ends of its colours */
} ferry_picture;

/* As .npy, or with coordinates as .nc, FILE.h5:/DATASET or .vti; and as a picture. Either may be
 * NULL. Earlier files are replaced only once both are whole. */
bool ferry_field_write(const ferry_field *field, const char *path, ferry_picture *picture,
                       ferry_error *error);

/* Writes a field with its step. A `collection`, unless NULL, is a .pvd file for ParaView. It then
 * lists the snapshot, which must be .vti, in the place of any from that step on, or with `anew` of
 * all. With a NULL `path`, this only finds out whether the collection could be written. */
bool ferry_field_write_snapshot(const ferry_field *field, const char *path, int64_t step,
                                const char *collection, bool anew, ferry_error *error);

/* Finds out before long work whether a field could be written to these. Any may be NULL. */
bool ferry_grid_check_outputs(const ferry_grid *grid, ferry_type type, const char *array,
                              const char *picture, const char *checkpoint, ferry_error *error);

FERRY_API_END

#endif
