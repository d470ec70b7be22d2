/* Conjugate gradients round a multigrid cycle. Their files, in the order in which they build on
 * each other. */
#ifndef POISSON_KRYLOV_STATE_H
#define POISSON_KRYLOV_STATE_H

#include "operator.h"

enum { MOST_LEVELS = 96, MOST_SMOOTHING = 4 };

/* A grid's fields for the cycle. */
typedef struct {
  ferry_grid *grid;
  ferry_exchange *halos;
  level_operator op;
  float *s, *x, *spare;
  float *inverse; /* of D, for a stored operator on the grid that a restriction reaches */
} level_fields;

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
  int64_t points[AXES];
  uniform_span spans[AXES]; /* for constant coefficients */
  int halved;               /* for stored ones: the axis that the next level halves */
} level_shape;

typedef struct {
  level_shape shape;
  level_fields own;
  int sweeps; /* with none, s is not divided by D */
  float sweep_weights[MOST_SMOOTHING];

  /* If the level is gathered onto fewer ranks, the finer one reaches it through these, which are
   * still divided as that is. */
  level_fields spread;
  ferry_exchange *gather, *scatter;

  /* To and from the next level, for the two kinds of operator. */
  weight_pair *weights;
  taps *prolonging[AXES], *restricting[AXES];
} level;

static inline level_fields *reached(level *l) {
  return l->spread.grid ? &l->spread : &l->own;
}

/* What the sweeps on the way down make of zero. One or none need no x. */
static inline multiple smoothed(const level *l) {
  return l->sweeps > 1 ? (multiple){l->own.x, 1}
                       : (multiple){l->own.s, l->sweeps ? l->sweep_weights[0] : 0};
}

typedef struct coarsest_solver coarsest_solver;

/* 2-norms over the unknowns, times the scale. */
typedef struct {
  double residual, rounding; /* the second: about the most that the rounding of u explains */
  double size, variation;    /* of u */
} norms;

struct krylov_solver {
  ferry_poisson *solver;
  level levels[MOST_LEVELS];
  int count;
  char *storage;
  float *direction;
  coarsest_solver *coarsest;

  /* The solve, with r the recursive residual, M the cycle, and p the direction. */
  double first_residual, first_energy;
  norms measured;
  int64_t measured_at, improved_at;              /* iterations */
  double improved_residual, improved_eigenvalue; /* as they were then */
  double recursive_residual, recursive_when_measured, recursive_when_centred;
  double rho;   /* r . M r; 0 starts a new direction */
  double slope; /* r . p, which would be 0 without rounding */
  bool knows_slope;
  bool has_broken_down;    /* the last step was mostly rounding */
  float deferred_step;     /* along p, which u has yet to take */
  double direction_weight; /* p . p, in the norm of the inverse of M */
  double unexplained;      /* the least norm of M r that any mix of the directions would leave */
  double least_eigenvalue; /* of M A, as far as the directions have shown it */

  /* Norms of corrections: the last one, and their sums in this round and in the last, and since r
   * was the true residual. */
  double correction, travel, last_travel, unchecked_travel;
};

/* uniform_transfer.c and stored_transfer.c: make the fine x from `start` and the coarse x; or
 * restrict a residual to the coarse s, divided by D if `scaled`. */
void prolong_uniform(const launch_site *site, const level *fine, multiple start,
                     const level_fields *coarse);
void restrict_uniform(const launch_site *site, const level *fine, const float *residual,
                      const level_fields *coarse, bool scaled);
void prolong_stored(const launch_site *site, const level *fine, multiple start,
                    const level_fields *coarse);
void restrict_stored(const launch_site *site, const level *fine, const float *residual,
                     const level_fields *coarse, float *to, bool scaled);

/* coarsest.c: the last level lies on one rank, whose host solves it exactly. Not collective. */

bool is_small_enough(const int64_t *points);
coarsest_solver *coarsest_create(const ferry_device *device, const level_fields *l,
                                 ferry_error *error);
void coarsest_destroy(coarsest_solver *c);

/* From s, which is not divided by D, to x. */
void coarsest_solve(const coarsest_solver *c, const level_fields *l, ferry_error *error);

/* cycle.c */

void set_sweeps(level *l, int count, double least);

/* Collective. From the finest s to its x. Returns this rank's part of x . r. */
double apply_cycle(krylov_solver *k, ferry_error *error);

/* uniform.c: every level is a uniform grid over the same box, and need not be nested. */

level_shape finest_uniform_shape(const ferry_poisson *s);
level_shape coarser_uniform_shape(const ferry_poisson *s, const level_shape *fine);

/* The coarse points that lie before a fine one. */
int64_t uniform_cut(const uniform_span *fine, const uniform_span *coarse, int64_t cut);

int64_t uniform_table_bytes(krylov_solver *k);
void set_up_uniform(krylov_solver *k, taps *tables, ferry_error *error);

/* galerkin.c: every level halves one axis. Interpolation follows the coefficients, and the coarse
 * operator is the fine one between it and its transpose. */

/* `strength` is as the solver's, and is updated. */
level_shape coarser_stored_shape(level_shape *fine, double *strength);
unsigned coarser_links(unsigned present, int halved, const int64_t *coarse_points);
void set_up_stored(krylov_solver *k, ferry_error *error);

/* residual.c: collective. The true residual of the equation, in f64. */

/* Leaves it in the finest `spare`, as s would hold it. */
norms measure_residual(krylov_solver *k, ferry_error *error);

/* The solution has the least energy, u . A u / 2 - b . u. Unknowns of 0 have none. */
typedef struct {
  double energy, rounding;
  double residual_of_zeros;
} energy_balance;

/* Right after the residual was measured. */
energy_balance measure_energy(krylov_solver *k);

static inline void exchange_halos(const krylov_solver *k, const level_fields *l, void *field,
                                  ferry_error *error) {
  exchange(k->solver, l->halos, FERRY_F32, field, field, error);
}

#endif
