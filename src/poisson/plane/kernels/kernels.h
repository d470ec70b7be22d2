/* The plane's device code. Each file in this folder is compiled once per precision.
 * Fields are device pointers to a share's first point, and every call returns when it is done. */
#ifndef POISSON_KERNELS_H
#define POISSON_KERNELS_H

#include "device/team_sums.h"
#include "ferry/stencil.h"
#include "rect.h"

enum { MOST_FUSED = 10 }; /* more sweeps per pass would spill the warp kernel's registers */

/* Multigrid's pass is SMOOTHING sweeps, then the residual, whose restriction looks two further. */
enum { SMOOTHING = 6, RESTRICTION_REACH = 3, PASS_REACH = SMOOTHING + RESTRICTION_REACH };

/* A level's equation: x * (2u - west - east) + y * (2u - south - north) = g. */
typedef struct {
  double x, y;
} coupling;

/* The weights of the neighbours and the source in a level's Jacobi value. */
typedef struct {
  double x, y, source;
} smoother_weights;

static inline smoother_weights weights_of(coupling c) {
  double share = c.x + c.y > 0 ? 1 / (2 * c.x + 2 * c.y) : 0;
  return (smoother_weights){c.x * share, c.y * share, share};
}

/* `depth` Jacobi sweeps, from one field into another. They read `depth` points beyond the region,
 * and points outside `unknowns` keep their values. */
typedef struct {
  const ferry_device *device;
  const void *from, *source;
  void *to;
  int64_t pitch;
  rect unknowns;
  int depth;
  bool backwards; /* a hint: start where the last pass ended, which is still in the cache */

  /* For multigrid's weighted sweeps, from number `stage` on. They agree among kernels to rounding
   * only. */
  coupling smoothing;
  int stage;
  double *parts, scale; /* pinned room for the residual's norm, or NULL; as in residual_task */
  int most_parts;
} sweep_task;
typedef void sweep_kernel(const sweep_task *task, rect region);

/* The residual g + (neighbours - 4 u) over `region`, which holds only unknowns. */
typedef struct {
  const ferry_device *device;
  const void *field, *source;
  int64_t pitch;
  rect region;
  rect full_weight; /* points outside it weigh a half for each axis: Neumann edges */
  rect replaced;    /* where the field is taken to be `replacement`; usually empty */
  double replacement;
  double offset;         /* the variation is that of the field less this */
  double scale;          /* applied before squaring, against overflow and underflow */
  const team_sums *sums; /* NULL: use a reduction clause */
} residual_task;

typedef struct {
  double residual, weighted_residual, variation;
} squared_norms;

/* Along one axis, `fine` intervals span as much as `coarse` ones, at a ratio from 1 to 2. The
 * shares start at these points of their whole grids. */
typedef struct {
  int64_t fine, coarse, fine_first, coarse_first;
} axis_map;

/* Between a level and the next coarser one: bilinear interpolation, and its scaled transpose. */
typedef struct {
  axis_map x, y;
  int64_t pitch;
  rect share, stored;     /* of the coarse level; `stored` includes the halo */
  const void *correction; /* if not NULL, it is interpolated and added to the field first */
  void *restricted;       /* if not NULL, it receives the residual at the end */
} transfer;

/* u = out_of_y ((into_y source into_x) * factors) out_of_x, in products of dense matrices. The
 * factors apply point by point. */
typedef struct {
  const void *source, *into_x, *into_y, *factors, *out_of_x, *out_of_y;
  void *u, *work, *waves;
  int64_t pitch; /* of the source and u */
  int rows, columns;
} wave_task;

typedef struct {
  ferry_type type;
  int size;
  const ferry_stencil *jacobi, *smoother;
  squared_norms (*measure)(const residual_task *task);
  void (*set)(const ferry_device *device, void *field, int64_t pitch, rect region, double value);

  /* The steps of a multigrid pass. The first adds to task->to, and the second writes there. */
  void (*prolong)(const sweep_task *task, const transfer *coarse, rect region);
  sweep_kernel *store_residual;
  void (*restrict_residual)(const sweep_task *task, const transfer *coarse);
  /* All of them and the sweeps in one. A NULL task->from is zero. NULL unless built for NVIDIA.
   * Returns the residual's squared norm, or NaN if it has no room for its parts. */
  double (*pass_warp)(const sweep_task *task, const transfer *coarse, rect share);
  void (*solve_in_waves)(const ferry_device *device, const wave_task *task);
} kernel_set;

extern const kernel_set kernels_f64, kernels_f32;

#endif
