/* What the files of the solver share, in the order in which they build on each other. */
#ifndef POISSON_STATE_H
#define POISSON_STATE_H

#include "grid/grid.h"
#include "kernels/kernels.h"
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
 * The wave number is in radians per spacing, and the eigenvalue that of 2u - west - east. */
double axis_wave(const grid_axis *a, int64_t mode, int64_t index);
double axis_wave_number(const grid_axis *a, int64_t mode);
double axis_eigenvalue(const grid_axis *a, int64_t mode);

/* engine.c: how this rank computes. */

typedef struct {
  const ferry_job *job;
  const ferry_device *device;
  const kernel_set *kernels;
  kernel_kind kind;
  ferry_launcher inner, rim; /* of the sweeps; they may work at the same time */
  team_sums sums;            /* for the residual, unless its plain kernel is used */
} engine;

/* Collective. */
bool engine_create(engine *e, const ferry_job *job, const poisson_options *options,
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

/* The level owns the grid. */
level level_on(ferry_grid *grid);
void level_destroy(level *l);

/* Lays a field at `*next`, and moves that on. */
void *level_take_field(const level *l, const engine *e, char **next);

/* All three, and the exchange of their halos. */
void level_set_up(level *l, const engine *e, char **next, ferry_error *error);

void *level_point(const level *l, const engine *e, const void *field, int64_t x, int64_t y);

/* ferry_exchange_start and ferry_exchange_finish, for the solver's fields. */
void exchange(const engine *e, ferry_exchange *x, const void *from, void *to, ferry_error *error);

/* coarsening.c: every level is a uniform grid over the same rectangle, with about half the
 * intervals of the last. Its points need not lie on finer ones, so any size works alike. */

enum {
  DIRECT_POINTS = 65,          /* along each axis of a level that is solved directly */
  LEVEL_HALO = PASS_REACH + 2, /* interpolation reads a coarse point further, shares being askew */
  LONGEST_AXIS = (1 << 30) - 1 /* positions are fractions of 32-bit integers */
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
  void *tables; /* on the device; NULL on a rank that does not hold the level */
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

  /* If this level is gathered onto one rank, the finer one sees it through a u and a source that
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
bool hierarchy_plan(hierarchy *h, const level *finest, ferry_error *error);

/* The fields are laid from `next` on, in zeroed memory of the device. */
bool hierarchy_set_up(hierarchy *h, const engine *e, char *next, ferry_error *error);
void hierarchy_destroy(hierarchy *h, const engine *e);

struct poisson_solver {
  poisson_facts facts;
  engine engine;
  void *storage; /* of all fields: an allocation for each would cost as much as a sweep */
  level fine;
  ferry_field solution, source;
  hierarchy coarse; /* empty for Jacobi */
  int64_t passes;   /* or cycles */
  int last_depth;   /* Jacobi sweeps that led from `spare` to `u` */
};

/* measure.c: collective. Returns the mean that it took from one of the finest fields, times the
 * scale. Mirrored edges weigh a half. */
double remove_mean(const poisson_solver *s, void *field);

/* built_in.c: a ferry_box_function for h*h*f, whose context is the finest level. */
void built_in_source(void *fine, ferry_box box, void *values, ferry_error *error);

/* jacobi.c and multigrid.c: collective. */
void jacobi_pass(poisson_solver *s, int depth, ferry_error *error);
void multigrid_cycle(poisson_solver *s, ferry_error *error);

/* solver.c: collective. */
bool solver_allocate(poisson_solver *s, ferry_error *error);

#endif
