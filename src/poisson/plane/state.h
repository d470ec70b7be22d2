/* The tuned methods for -(u_xx + u_yy) = f on points with square cells: Jacobi, and a multigrid
 * that needs no conjugate gradients. Their files, in the order in which they build on each other.
 */
#ifndef POISSON_PLANE_STATE_H
#define POISSON_PLANE_STATE_H

#include "kernels/kernels.h"
#include "poisson/state.h"
#include "stencil/launcher.h"

/* axis.c: the stencil along one axis. */

/* The distance from end to end, in grid spacings; for a periodic axis, its period. */
int64_t axis_intervals(const grid_axis *a);

/* The points from `first` on that are not fixed. */
int64_t axis_first_unknown(const grid_axis *a);
int64_t axis_unknowns(const grid_axis *a);

/* Whether neither end is fixed, so that a constant fits. */
bool axis_is_floating(const grid_axis *a);

/* The stencil's eigenvectors along an axis, from mode 0, the smoothest, to axis_unknowns() - 1.
 * Each turns through so many quarter waves from end to end. The eigenvalue is that of
 * 2u - west - east. */
int64_t axis_quarter_waves(const grid_axis *a, int64_t mode);
double axis_wave(const grid_axis *a, double angle);
double axis_eigenvalue(const grid_axis *a, int64_t mode);

/* engine.c: how this rank computes. */

enum { PATCH_SIDE = 12 + 2 * MOST_FUSED };

typedef struct {
  const ferry_job *job;
  const ferry_device *device;
  const kernel_set *kernels;
  kernel_kind kind;
  ferry_launcher inner, rim; /* of the sweeps; they may work at the same time */
  void *patch;               /* pinned, for the check of Jacobi's last pass */
  team_sums sums;            /* for the residual, unless its plain kernel is used */
} engine;

/* Collective. */
bool engine_create(engine *e, const ferry_job *job, const ferry_poisson_options *options,
                   ferry_error *error);
void engine_destroy(engine *e);

/* The sweeps per pass at which its kernel is fastest. */
int engine_best_depth(const engine *e);

ferry_task sweep_as_task(const sweep_task *sweep, rect region);
void engine_sweep(ferry_launcher *launcher, const sweep_task *sweep, rect region,
                  ferry_error *error);

/* level.c: a grid as the kernels see it, and its fields. Rectangles count from the share's first
 * point, to which a field points too. */

typedef struct {
  ferry_grid *grid;
  const grid_axis *x, *y;
  int64_t left, bottom, pitch;
  int64_t length;   /* of a field's storage */
  rect share;       /* empty on a rank that has no part in the grid */
  rect unknowns;    /* reaches past every side but a fixed one */
  rect full_weight; /* all points but those of a mirrored edge, which weigh a half in sums */

  void *u, *spare, *source; /* on the finest, the solution and h*h*f; else a correction's */
  ferry_exchange *halos;
} level;

level level_on(ferry_grid *grid);
void level_destroy(level *l); /* a coarse one, with its grid */

void *level_point(const level *l, const engine *e, const void *field, int64_t x, int64_t y);

/* coarsening.c: every level is a uniform grid over the same rectangle, with about half the
 * intervals of the last. Its points need not lie on finer ones, so any size works alike. */

enum {
  MOST_DIRECT_POINTS = 257,    /* along each axis of a level that is solved directly */
  LEVEL_HALO = PASS_REACH + 2, /* interpolation reads a coarse point further, shares being askew */
};

/* A level's grid spacings, in units of the finest. */
typedef struct {
  double x, y;
} spacings;

/* The next grid, divided among the ranks as `fine` is. Sets the ratios in *t, and updates *h. A
 * grid that is small enough to solve directly is repeated as it is. */
ferry_grid *coarsen(const level *fine, spacings *h, transfer *t, ferry_error *error);

bool is_solved_directly(const level *l);
coupling coupling_of(const level *l, spacings h);

/* direct.c: the coarsest level, which must lie on one rank. */

typedef struct {
  char *tables; /* on the device; NULL on a rank that does not hold the level */
} direct_solver;

bool direct_create(direct_solver *d, const engine *e, const level *l, coupling c,
                   ferry_error *error);
void direct_destroy(direct_solver *d, const engine *e);

/* A singular level's constant is left out of the source and of u. */
void direct_solve(const direct_solver *d, const engine *e, const level *l);

/* hierarchy.c: multigrid's coarse levels. */

enum { MOST_LEVELS = 48 };

typedef struct {
  level level;
  coupling coupling;
  transfer from_finer; /* without its two fields */

  /* If this level is gathered onto fewer ranks, the finer one sees it through a u and a source that
   * are still divided as the finer level is. A fused pass reads one while it writes the other. */
  level spread;
  ferry_exchange *gather, *scatter;
} coarse_level;

typedef struct {
  coarse_level levels[MOST_LEVELS]; /* the last is solved directly */
  int count;
  int64_t values; /* of all their fields */
  direct_solver direct;
} hierarchy;

/* Chooses the levels below `finest`, and allocates nothing on the device. */
bool hierarchy_plan(hierarchy *h, const engine *e, const level *finest, ferry_error *error);

/* The fields are laid from `next` on, in zeroed memory of the device. */
bool hierarchy_set_up(hierarchy *h, const engine *e, char *next, ferry_error *error);
void hierarchy_destroy(hierarchy *h, const engine *e);

/* 2-norms over the unknowns, times the scale. Residuals are those of h*h*f. */
typedef struct {
  double residual;
  double weighted_residual; /* with mirrored edges at half weight; Jacobi never raises this one */
  double variation;         /* of u - edge_mean */
  double size;              /* at least that of u */
} norms;

/* What an assessment needs beside the solver's result. */
typedef struct {
  double residual_at_edge_mean, source, first_variation, first_residual; /* norms at the start */
  assessment now;                                                        /* at the last check */
  int64_t checked;                                                       /* the iterations there */
  int64_t recorded; /* and at the last check that went into the result's history */
} plane_progress;

struct plane_solver {
  ferry_poisson *solver;
  engine engine;
  void *storage; /* of the spare field and the coarse levels */
  level fine;
  hierarchy coarse;        /* empty for Jacobi */
  double least_eigenvalue; /* of the stencil, on fields of zero mean if it is singular */
  bool has_checkerboard;   /* a mode that Jacobi never damps */

  int64_t passes; /* or cycles, since u was last changed from outside */
  int fresh;      /* layers of the halo of the finest `u` that are up to date */
  int last_depth; /* Jacobi sweeps that led from `spare` to `u` */
  plane_progress progress;
};

/* measure.c: collective. */

/* What the field is taken to be. With all of it zero, the residual is the source. */
typedef enum { AS_IT_IS, UNKNOWNS_ZERO, UNKNOWNS_AT_EDGE_MEAN, ALL_ZERO } field_state;

norms plane_measure(plane_solver *p, field_state state, ferry_error *error);

/* guess.c: collective. Measures what the stopping rule needs, and replaces the guess where a
 * constant is the solution or a far better start. Returns the norms of what is left. */
norms survey_guess(plane_solver *p, ferry_error *error);

/* assessment.c: what the test of convergence is told, and when. */

/* The iterations at which the next check is due: fixed, whatever the fusion or restarts. */
int64_t plane_next_check(const plane_solver *p);

/* Takes the norms after the result's iterations, and sets its ending if a check is due there. */
void plane_check(plane_solver *p, norms now);

/* Whether a residual that a pass saw is plainly on its way, so that the check can be left out. If
 * so, it becomes the result's. */
bool plane_is_far_off(plane_solver *p, double residual);

/* jacobi.c and multigrid.c: collective. */
void jacobi_pass(plane_solver *s, int depth, ferry_error *error);

/* Returns the residual's norm if the last pass saw it, and otherwise NaN. */
double multigrid_cycle(plane_solver *s, ferry_error *error);

/* verify.c: collective. At the corners, edges and middle of every share, Jacobi's last pass gave
 * the bits of plain sweeps on the CPU. */
bool verify_last_pass(const plane_solver *s, ferry_error *error);

#endif
