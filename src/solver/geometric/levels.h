/* Geometric multigrid: one hierarchy and one V-cycle, over levels of three kinds. */
#ifndef SOLVER_GEOMETRIC_LEVELS_H
#define SOLVER_GEOMETRIC_LEVELS_H

#include "solver/stationary.h"

enum { MOST_LEVELS = 96, MOST_SMOOTHING = 4 };

/* A point lies between two coarse ones along the axis that is halved: index / 2, and the next. */
enum { WHOLE_WEIGHT = 1 << 14 };
typedef struct {
  uint16_t low, high;
} weight_pair;

/* A point's interpolation or restriction along an axis: weights for the other grid's points. */
typedef struct {
  int first;
  float weights[4];
} taps;

/* Constant coefficients along a whole axis. */
typedef struct {
  int64_t points;
  bool has_cells;
  double spacing; /* in units of the finest */
} uniform_span;

typedef struct {
  level_fields own;

  /* If the level is gathered onto fewer ranks, the finer one reaches it through these, which are
   * still divided as that is. */
  level_fields spread;
  ferry_exchange *gather, *scatter;

  int sweeps; /* with none, b is not divided by D */
  float sweep_weights[MOST_SMOOTHING];
  union {
    struct {
      uniform_span spans[AXES];
      taps *prolonging[AXES], *restricting[AXES];
    } uniform;
    struct {
      double strength[AXES]; /* how strongly each axis couples the points */
      unsigned present;      /* as in a stored_operator */
      int halved;            /* the axis that the next level halves */
      weight_pair *weights;
    } stored;
    struct {
      double spacing[2]; /* in units of the finest */
      int intervals[2], coarser_intervals[2];
    } plane;
  };
} level;

static inline level_fields *reached(level *l) {
  return l->spread.grid ? &l->spread : &l->own;
}

static inline int64_t points_along(const level *l, int axis) {
  return l->own.grid->decomposition.axes[axis].points;
}

typedef struct hierarchy hierarchy;

/* A level that is not one of the last two is gathered in stages, as its subdomains become small. */
typedef enum { IN_STAGES, ON_ONE_RANK, COARSEST } level_role;

/* All but the first two are collective. */
typedef struct {
  int halo; /* of a coarse level */

  /* Describes the level after `fine`, and turns a copy of fine's decomposition into that
   * level's. */
  level_role (*coarsen)(const hierarchy *h, level *fine, grid_decomposition *decomposition);
  void (*lay_out)(hierarchy *h, level *l, layout *m); /* what it needs beside b, x and a spare */
  void (*set_up)(hierarchy *h, ferry_error *error);

  /* The first smooths x from zero, and restricts the residual to the next level's b. The second
   * adds that level's x, which `correction` brings, and smooths. */
  void (*descend)(hierarchy *h, level *l);
  void (*ascend)(hierarchy *h, level *l, field_move correction);
  void (*solve)(hierarchy *h, level *coarsest); /* exactly, on the one rank that has it */
} level_kind;

extern const level_kind uniform_levels, stored_levels, plane_levels;

struct hierarchy {
  ferry_poisson *solver;
  const level_kind *kind;
  ferry_type type;
  ferry_launcher launcher; /* of the plane's sweeps */

  int count; /* two or more, because the last has no sweeps */
  level levels[MOST_LEVELS];
  taps *tables;
  char *coarsest; /* what solves it, on the device */

  /* Of the cycle that is under way. */
  double *total;
  ferry_error *error;
};

/* hierarchy.c: collective. */

/* Returns whether it keeps the levels that it had, as new coefficients do unless they want other
 * axes coarsened. The finest level's b, x and spare are the iteration's. */
bool hierarchy_plan(hierarchy *h, ferry_error *error);
void hierarchy_lay_out(hierarchy *h, layout *m);
void hierarchy_set_up(hierarchy *h, ferry_error *error);
void hierarchy_release(hierarchy *h);

/* Queues a cycle from the finest b to its x. Its last kernel leaves a total of this rank's in
 * pinned memory. */
void apply_cycle(hierarchy *h, double *total, ferry_error *error);

/* smoothing.c: what uniform and stored levels share. Their total is x . r. */

void set_sweeps(level *l, int count, double least);
float *smooth_from_zero(hierarchy *h, level *l); /* returns the residual, with its halos */
void smooth_again(hierarchy *h, level *l);

/* For a prolongation to that level, with runs of those lengths. */
walk with_correction(hierarchy *h, level *l, field_move correction, int on_gpu, int on_cpu);

/* What smoothing makes of zero. One sweep or none needs no x. */
static inline multiple smoothed(const level *l) {
  return l->sweeps > 1 ? (multiple){l->own.x, 1}
                       : (multiple){l->own.b, l->sweeps ? l->sweep_weights[0] : 0};
}

/* uniform_transfer.c and stored_transfer.c */
void descend_uniform(hierarchy *h, level *l);
void ascend_uniform(hierarchy *h, level *l, field_move correction);
void descend_stored(hierarchy *h, level *l);
void ascend_stored(hierarchy *h, level *l, field_move correction);

/* x <- start + the coarser x; and `to` <- the restriction of a residual, times any `inverse`. */
void prolong_stored(hierarchy *h, level *l, multiple start, field_move correction);
void restrict_stored(hierarchy *h, level *l, const float *residual, float *to,
                     const float *inverse);

/* coarsest.c: for those two kinds. The level's b is not divided by D. Not collective. */
level_role
finish_decomposition(grid_decomposition *decomposition); /* an axis of one point loses its sides */
void coarsest_lay_out(hierarchy *h, layout *m);
void coarsest_set_up(hierarchy *h, ferry_error *error);
void coarsest_solve(hierarchy *h, level *l);

#endif
