/* The plane's device code, which is compiled once per precision. Fields are device pointers to a
 * subdomain's first point. */
#ifndef SOLVER_PLANE_KERNELS_H
#define SOLVER_PLANE_KERNELS_H

#include "ferry/stencil.h"
#include "rect.h"
#include "solver/walk.h"

/* A pass is SMOOTHING sweeps, then the residual, whose restriction looks two further. */
enum { SMOOTHING = 6, RESTRICTION_REACH = 3, PASS_REACH = SMOOTHING + RESTRICTION_REACH };

/* The weights of the neighbours and the source in a level's Jacobi value. */
typedef struct {
  double x, y, source;
} smoother_weights;

/* Along one axis, `fine` intervals span as much as `coarse` ones, at a ratio from 1 to 2. The
 * subdomains start at these points of their whole grids. */
typedef struct {
  int fine, coarse, fine_first, coarse_first;
} axis_map;

/* Transfers are bilinear interpolation, and its scaled transpose. Kernels agree to rounding only.
 */
typedef struct {
  const void *u, *g; /* a NULL u is zero */
  void *out;
  const void *correction; /* if not NULL, it is interpolated and added to u first */
  void *restricted;       /* if not NULL, it receives the residual at the end */
  int64_t pitch, coarse_pitch;
  rect unknowns;      /* other points keep their values */
  rect coarse_stored; /* the coarse subdomain and its halo */
  axis_map x, y;
  smoother_weights weights;
  double norm_scale; /* of a residual that has the weight of the source */
} pass_task;

/* u = out_of_y ((into_y source into_x) * factors) out_of_x, in products of dense matrices. The
 * factors apply point by point. */
typedef struct {
  const void *source, *into_x, *into_y, *factors, *out_of_x, *out_of_y;
  void *u, *work, *waves;
  int64_t pitch; /* of the source and u */
  int rows, columns;
} wave_task;

typedef void pass_step(walk w, const pass_task *task, double *no_totals);

typedef struct {
  const ferry_stencil *smoother;

  /* The first adds to `out`, the second writes there, and the third reads that. */
  pass_step *prolong, *store_residual, *restrict_residual;

  /* All of them and the sweeps in one; NULL unless built for NVIDIA. With `strips`, each leaves its
   * squared residual after so many of the queue's block totals, if there is room, and is counted.
   * Unless `twin_rise` is 0, the launch takes the region that lies so many rows higher too.
   */
  void (*pass_warp)(ferry_queue *queue, const pass_task *task, rect region, int twin_rise,
                    int *strips);
  void (*solve_in_waves)(ferry_queue *queue, const wave_task *task);
} kernel_set;

extern const kernel_set kernels_f64, kernels_f32;

static inline const kernel_set *kernels_for(ferry_type type) {
  return type == FERRY_F32 ? &kernels_f32 : &kernels_f64;
}

#endif
