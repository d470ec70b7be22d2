/* What passes between the library and the kernels that <ferry/stencil.h> compiles into a program.
 * Nothing in this folder is for users, and all of it may change: FERRY_STENCIL_LAYOUT then does.
 *
 * A level is one stage of one step. Boxes and places count from the first point of a part.
 */
#ifndef FERRY_STENCIL_TASK
#define FERRY_STENCIL_TASK

#include "../device/mask.h"
#include "../device/reduction.h"

enum {
  FERRY_STENCIL_LAYOUT = 10,
  FERRY_MOST_BOXES = 6,        /* in one launch: the rims of a part */
  FERRY_TEAM_BYTES = 47 << 10, /* of the 48 KiB that any GPU gives a team; the runtime needs some */
  FERRY_TEAM_THREADS = 256,
  FERRY_POINT_THREADS = 128, /* in a team of points.inc */
  FERRY_MOST_RADIUS = 4,
  FERRY_MOST_STAGES = 8
};

/* A source, one of its images beyond a side, or a probe. */
typedef struct {
  ferry_place place;
  int column; /* in a row of signals or traces */
} ferry_mark;

/* Points that the quick kernels get wrong, or that hold probes; with their ranges of marks. */
typedef struct {
  ferry_box box;
  ferry_range sources, probes;
} ferry_patch;

/* How a warp kernel's teams cover a box; see strips.inc. */
typedef struct {
  ferry_box box;
  int across, deep, tall, height;
  int halves; /* further teams in each storey */
  int end;    /* the first team of the next box */
} ferry_strips;

/* A bit for each field. */
typedef uint64_t ferry_fields_mask;

FERRY_INLINE ferry_fields_mask ferry_first_fields(int count) {
  return count ? ~(ferry_fields_mask)0 >> (64 - count) : 0;
}

/* What a stage may do at any point, as far as the compiler could not rule it out. */
typedef struct {
  ferry_fields_mask read[1 + FERRY_MOST_RADIUS]; /* at that distance along some axis */
  ferry_fields_mask toward[6];                   /* at an offset toward that side */
  ferry_fields_mask written;
} ferry_footprint;

/* `levels` levels over `region`, from one set of fields into another. They read a radius per level
 * beyond it. A lone level writes no history: the library gives the old field that role.
 * It may have one memory in both sets for a field that it writes, but reads only at its own point.
 * Tasks are compared by their bytes, so there is no padding. */
typedef struct {
  void *from[FERRY_MOST_STENCIL_FIELDS], *to[FERRY_MOST_STENCIL_FIELDS];
  ferry_box region;
  int stage, levels;
  int64_t backwards; /* a hint: start where the last pass ended, which is still in the cache */

  ferry_box movable; /* other points keep their values */
  int64_t stride[3];
  int64_t first[3], size[3]; /* of the part in the grid, and of the grid */
  double parameters[FERRY_MOST_PARAMETERS];
  const ferry_step_times *timing;
  int64_t extent[3]; /* of the part, for regional fields; 0 if they are stored like the others */
  ferry_side sides[6];
  ferry_fields_mask given;               /* for start(): those that have their values already */
  ferry_fields_mask unwritten;           /* by a lone level, so that they need no copy */
  void *read[FERRY_MOST_STENCIL_FIELDS]; /* those of `from` that it may read, with the masks last */
  int read_count, read_reals;
  int64_t by_pairs; /* in place of the plain kernel */

  int64_t tile[3];        /* the results of a tile kernel's team */
  void *scratch;          /* its two copies of a tile and its margins; NULL: team memory */
  int64_t scratch_values; /* for each team */

  ferry_strips strips[FERRY_MOST_BOXES]; /* the warp kernels take these in place of the region */

  /* For the kernels that act on marks. */
  const ferry_patch *patches;
  const ferry_mark *marks;
  int64_t patch_count;
  const double *signals; /* a row for each step of the batch */
  double *traces;
  int64_t source_count, probe_count;
} ferry_task;

/* On the device. Calls count from its step and row, so that equal stretches of a run make equal
 * launches, which can be replayed.
 *
 * A kernel that stores a value that is not finite raises the alarm, with its pass's first level in
 * the batch, from 1. Later passes then do nothing, so that its input is still there when the host
 * next looks. Where patches follow, the quick kernels only suspect, since a patch may replace it.
 */
typedef struct {
  int64_t step, row, alarm, suspicion;
  ferry_step_times timing;
  int64_t stop;        /* a ferry_time_stop, if that is what has raised the alarm */
  double longest_step; /* that all points allow */
} ferry_clock;

typedef enum { FERRY_TIME_GOES_ON, FERRY_TIME_IS_UP, FERRY_TIME_IS_STUCK } ferry_time_stop;

FERRY_INLINE double ferry_time_of(const ferry_step_times *timing, int64_t step) {
  return timing->origin + (double)(step - timing->first) * timing->dt;
}

/* The marks of a small part, on which the kernel in single.inc acts itself: the sources first. */
typedef struct {
  int sources, probes;
  int low[2], high[2]; /* round the sources */
} ferry_few_marks;

/* With this, a division of numbers below 2^31 is a product. */
typedef struct {
  unsigned value, factor, shift;
} ferry_divisor;

FERRY_INLINE ferry_divisor ferry_divisor_of(unsigned value) {
  unsigned shift = value > 1 ? 63 - (unsigned)__builtin_clz(value - 1) : 31;
  return (ferry_divisor){value, (unsigned)((((uint64_t)1 << shift) + value - 1) / value), shift};
}

FERRY_INLINE unsigned ferry_quotient(unsigned number, ferry_divisor by) {
  return (unsigned)((uint64_t)number * by.factor >> by.shift);
}

/* The teams of points.inc take tiles of a box, whose threads find each other's values in their
 * cache. In three dimensions they climb through one slab of rows after another, so that the planes
 * that they share stay in the L2 cache. Finding its point must cost a thread less than a light
 * function does. So this comes with the launch, where it takes no load and no register. */
typedef struct {
  int64_t low[3], place, stride[2]; /* the place is that of the box's first point */
  ferry_fields_mask unwritten;
  unsigned size[3], idle;           /* the columns before that point */
  ferry_divisor across, deep, tall; /* a slab's tiles along x, y and z */
  unsigned width_bits, height_bits;
  int count, stage, all_move;
  unsigned ahead; /* layers along the last axis, from where the fields are asked for */
  int sharing, read, read_reals; /* see stencil_ask_for_fields */
} ferry_point_tiles;

/* What a kernel is launched with. The task is too large for that, but a run repeats just a few.
 * Launches are compared by their bytes too. */
typedef struct {
  const ferry_task *task; /* on the device */
  int64_t step, row;      /* the second is the step within its batch */
  ferry_clock *clock;     /* may be NULL */
  uint16_t only_suspects;

  /* For the kernel in single.inc. */
  uint16_t backwards;
  ferry_divisor across;
  int deep, blocks;
  ferry_few_marks marks;
  union {
    uint64_t digest[18];     /* see digest.inc */
    ferry_point_tiles tiles; /* for points.inc */
  };
} ferry_call;

/* What the plain loop on the CPU notes of the point function. */
typedef struct {
  ferry_fields_mask *set; /* for each point, the fields that have been given a value */
  int nudges[2];          /* epsilons to move a maths library's results by; see maths.inc */
  bool read;              /* any use of AT */
  bool diagonal;          /* a read away from the point along both y and z */
  bool strayed;           /* a read beyond the radius, of which the rest describes the first */
  int field, offset[3];
  int64_t at[3];
} ferry_watch;

enum { FERRY_TOTAL_SUM = '+', FERRY_TOTAL_MIN = '<', FERRY_TOTAL_MAX = '>' };
typedef enum { FERRY_RAN_ON_HOST, FERRY_RAN_ON_DEVICE, FERRY_RAN_ON_NVIDIA } ferry_ran_on;

struct ferry_stencil_code {
  int layout;
  ferry_device_kernel *where; /* leaves a ferry_ran_on at the `int *` that is its task */

  /* The others take a ferry_call. The first writes all of `from`. It raises the alarm if start()
   * reads a field, and suspects the mask, counted from 1, that cannot hold its value. */
  ferry_device_kernel *start;
  ferry_device_kernel *plain;           /* one level */
  ferry_device_kernel *single, *pairs;  /* the same, for few fields and for more; or NULL */
  ferry_device_kernel *tiles, *patches; /* with regional fields, the first is NULL */
  ferry_device_kernel *in_regions;      /* and this takes the plain one's place in their regions */

  /* NULL unless fields have their own boundary conditions. Only it and the patches follow those. */
  ferry_device_kernel *near_mirrors;
  struct {
    int steps; /* 0: there is no such kernel */
    ferry_device_kernel *kernel;
  } warps[FERRY_MOST_FUSED];
  ferry_device_kernel *measure, *time_step; /* reducing ones */
  ferry_reduction reduction;

  /* These return the teams for `single`, or none if the region is too thin for it; and for a warp
   * kernel. */
  ferry_teams (*plan_blocks)(const ferry_task *task, ferry_call *call);
  ferry_teams (*plan_strips)(ferry_task *task, int boxes, int processors);

  /* On the host. */
  void (*define)(const ferry_task *task, int64_t step, ferry_watch *watch); /* one level */
  void (*watch_totals)(const ferry_task *task, int64_t step, ferry_watch *watch);
  void (*watch_time_step)(const ferry_task *task, int64_t step, ferry_watch *watch);
  void (*time_steps_footprint)(const ferry_task *task, int64_t step, ferry_footprint *found);
  void (*find_regions)(const ferry_task *task, ferry_region *of_fields);
  void (*find_footprint)(const ferry_task *task, int64_t step, ferry_footprint *of_its_stage);
  bool (*may_read_diagonals)(const ferry_task *task, int64_t step);
  bool (*is_symmetric)(const ferry_task *task, int64_t step, int axis);
  bool (*may_call_maths)(const ferry_task *task, int64_t step);
  bool (*finished)(const ferry_task *task, int64_t step, const double *totals);
  double (*signal)(const ferry_task *task, int64_t step, const int64_t *at);
};

#endif
