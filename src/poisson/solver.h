/* Solves -(u_xx + u_yy) = f on a rectangle by the five-point stencil, with one device per rank, an
 * iteration at a time. The caller decides when to stop.
 *
 * All but poisson_describe are collective. Those that return nothing leave an error on its rank,
 * for the next ferry_job_agree.
 */
#ifndef POISSON_SOLVER_H
#define POISSON_SOLVER_H

#include "ferry/stencil.h"

enum { POISSON_MOST_FUSED = 10 }; /* more sweeps per pass would spill the warp kernel's registers */

typedef enum { POISSON_JACOBI, POISSON_MULTIGRID } poisson_method;

typedef struct {
  /* The solver sets the halo. A fixed side's edge points keep their values, and a mirrored side
   * has no flux. */
  ferry_grid_options grid;
  double spacing; /* 0: the grid spans 1 along x */
  ferry_type type;
  poisson_method method;
  ferry_stencil_kernel kernel;
  int64_t depth; /* Jacobi sweeps per pass; 0: the device's best */
} poisson_options;

typedef struct {
  ferry_grid *grid;
  int64_t field_bytes; /* on this rank */
  const char *kernel;
  int depth, levels; /* sweeps per pass; grids */
  double spacing, unknowns;
  double epsilon;          /* of the type */
  double least_eigenvalue; /* of the stencil times h*h, on fields of zero mean if it is singular */
  bool singular;           /* no side is fixed */
  bool has_checkerboard;   /* a mode that Jacobi never damps */

  /* From poisson_load on. */
  ferry_field *solution;
  double magnitude; /* the largest size of h*h*f at an unknown, or of a fixed value beside one */
  bool underflows;  /* that is not 0, but too small for the type */
  double scale;     /* of all norms: a power of two that brings the data near 1 */
  double edge_mean; /* of the fixed values beside unknowns */
  bool guess_is_uniform; /* at the unknowns */
  /* Checksums of the inputs, if they were asked for: the edges as they came, and as rounded. */
  uint64_t source_sum, given_edges_sum, edges_sum;

  double set_up_seconds, load_seconds, compute_seconds, halo_seconds;
} poisson_facts;

typedef struct poisson_solver poisson_solver;

/* Divides the grid and checks that it fits in memory, but allocates no field. */
poisson_solver *poisson_plan(const ferry_job *job, const poisson_options *options,
                             ferry_error *error);
void poisson_destroy(poisson_solver *s); /* accepts NULL */

const poisson_facts *poisson_describe(const poisson_solver *s);

typedef struct {
  const char *name;            /* for messages */
  ferry_box_function *produce; /* of f64 values, perhaps twice; NULL: all are zero */
  void *context;
} poisson_input;

/* Allocates the fields and fills them. With neither input, f is that of a built-in problem. The
 * guess's edges are the fixed values. A singular problem's f loses its mean, with a notice. */
bool poisson_load(poisson_solver *s, poisson_input source, poisson_input guess, bool with_checksums,
                  ferry_error *error);

/* 2-norms over the unknowns, times the scale. Residuals are those of h*h*f. */
typedef struct {
  double residual;
  double weighted_residual; /* with mirrored edges at half weight; Jacobi never raises this one */
  double variation;         /* of u - edge_mean */
  double size;              /* at least that of u */
} poisson_norms;

/* What the field is taken to be. */
typedef enum {
  POISSON_AS_IT_IS,
  POISSON_UNKNOWNS_ZERO,
  POISSON_UNKNOWNS_AT_EDGE_MEAN,
  POISSON_ALL_ZERO /* the residual is then the source */
} poisson_field_state;

poisson_norms poisson_measure(poisson_solver *s, poisson_field_state state, ferry_error *error);

void poisson_set_unknowns(poisson_solver *s, double value);

/* Gives a singular problem's solution zero mean; others stay as they are. */
void poisson_centre(poisson_solver *s);

/* Makes one cycle, or one pass of up to `most` sweeps, and returns how many iterations that is.
 * Between two calls, u must not be changed from outside. */
int poisson_iterate(poisson_solver *s, int64_t most, ferry_error *error);

/* For Jacobi: at the corners, edges and middle of every share, the last pass gave the bits of plain
 * sweeps on the CPU. */
bool poisson_verify_last_pass(const poisson_solver *s, ferry_error *error);

/* The built-in problem's error, whose largest it gives, is no more than the stencil and the norm of
 * the residual explain. */
bool poisson_verify_built_in(const poisson_solver *s, double residual, double *largest,
                             ferry_error *error);

#endif
