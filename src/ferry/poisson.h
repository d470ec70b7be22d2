/* Solves -div(k grad u) + c u = f on a grid of two or three axes. docs/solver.md is the manual.
 *
 *   ferry_error error = {0};
 *   ferry_job *job = ferry_job_create(comm, NULL, &error);
 *   ferry_poisson_options options = {.size = {nx, ny}};
 *   ferry_poisson *solver = ferry_poisson_create(job, &options, &error);
 *   ferry_poisson_problem problem = {.source = {FERRY_ON_HOST, f}, .solution = {FERRY_ON_HOST, u}};
 *   ferry_poisson_result result = ferry_poisson_solve(solver, &problem, &error);
 *   ferry_poisson_destroy(solver);
 *   ferry_job_destroy(job);
 *
 * Lists run x first; sides are west, east, south, north, bottom, top. A rank computes on the first
 * of its devices. A function that takes an `error` is collective, and does nothing if its job or
 * solver is NULL, or any rank's error is already set.
 */
#ifndef FERRY_POISSON_H
#define FERRY_POISSON_H

#include "stencil.h"

FERRY_API_BEGIN

/* With n outward, and v the side's values. */
typedef enum {
  FERRY_BC_DIRICHLET, /* u = v */
  FERRY_BC_NEUMANN,   /* k du/dn = v */
  FERRY_BC_PERIODIC,  /* the facing side must be periodic too */
  FERRY_BC_ROBIN,     /* k du/dn = robin * (v - u) */
  FERRY_BC_OPEN       /* free space, on all sides; for an even grid, a constant k and no c */
} ferry_bc;

/* All solve the same equations. One that is named, and cannot take the problem, is an error. */
typedef enum {
  FERRY_METHOD_AUTO,
  FERRY_METHOD_DIRECT,    /* transforms and tridiagonal solves, for separable problems */
  FERRY_METHOD_MULTIGRID, /* geometric */
  FERRY_METHOD_ALGEBRAIC, /* multigrid by aggregation, for rough coefficients and pores */
  FERRY_METHOD_JACOBI
} ferry_poisson_method;

typedef struct {
  int64_t size[3];   /* nx, ny, nz; nz is 0 in two dimensions */
  double spacing[3]; /* 0: along x, the grid spans 1; along the others, as along x */
  bool cells;        /* the sides lie half a spacing out; otherwise they pass through the edges */
  ferry_bc sides[6];
  double robin[6];
  ferry_type type; /* FERRY_F64 or FERRY_F32: of the solution, and of all arrays and fields */

  /* As in ferry_grid_options. With a `share`, `ranks` is ignored. */
  int ranks[3];
  const ferry_box *share;
  ferry_halo_path path;

  /* FERRY_METHOD_JACOBI: plain sweeps, `fuse` to a pass (0: the device's best). They need points in
   * two dimensions, one spacing, one k, and no c, fixed point or Robin side. */
  bool jacobi;
  int fuse;
  ferry_stencil_kernel kernel; /* of Jacobi, and of multigrid for Jacobi's problems */

  /* An H of 0 in `robin` is meant. Otherwise such a side takes no values, which it would ignore. */
  bool robin_is_given;

  ferry_poisson_method method;

  /* In place of a spacing, for a stretched axis: the positions of its n points, or of the n + 1
   * faces of its cells. Periodic points take one more too, where the first comes again. They are
   * copied. */
  ferry_positions coordinates[3];
} ferry_poisson_options;

typedef struct ferry_poisson ferry_poisson;

/* Divides the grid. k is 1 and c is 0, until they are set. */
ferry_poisson *ferry_poisson_create(const ferry_job *job, const ferry_poisson_options *options,
                                    ferry_error *error);
void ferry_poisson_destroy(ferry_poisson *solver); /* before its job; accepts NULL */

typedef enum {
  FERRY_NOT_GIVEN,
  FERRY_NUMBER,
  FERRY_ON_HOST,
  FERRY_ON_DEVICE,   /* the rank's first */
  FERRY_IN_FIELD,    /* of a grid with the solver's size and subdomains */
  FERRY_BY_FUNCTION, /* which is asked for boxes of f64 values, perhaps more than once */
  FERRY_LAST_ANSWER  /* for `initial` only */
} ferry_values_kind;

/* Values for a box: this rank's subdomain, unless it is said otherwise. Ranks give the same kind,
 * and the same number. Nothing is used after the call that it is given to. */
typedef struct {
  ferry_values_kind kind;
  const void *data; /* an array, from its first ghost; a ferry_field; or the function's context */
  double number;
  int ghosts[3];     /* an array's further layers on both sides, which are not touched */
  int64_t stride[3]; /* an array's, in values; all 0: x varies fastest, without gaps */
  ferry_box_function *function;
  const char *name; /* for messages; may be NULL */
} ferry_values;

typedef struct {
  /* Along each axis; one that is not given is as along x. A face takes the harmonic mean of its two
   * points. Or else k is given `on_faces`, for every axis: each box then has one more entry along
   * its own axis, and entry i lies before point i. */
  ferry_values k[3];
  bool on_faces;
  ferry_values shift; /* c */
  ferry_values fixed; /* points where it is not 0 keep their initial values */

  /* They differ little from the last ones, so algebraic multigrid may keep its aggregates. */
  bool drifted;
} ferry_poisson_coefficients;

/* Replaces all of them, and keeps the last answer. After a failure, set them again. */
bool ferry_poisson_set_coefficients(ferry_poisson *solver,
                                    const ferry_poisson_coefficients *coefficients,
                                    ferry_error *error);

/* Values that are not given are 0, but a Dirichlet side of points then has those of `initial`. */
typedef struct {
  ferry_values source;   /* f */
  ferry_values initial;  /* the initial guess, and the values of fixed points */
  ferry_values sides[6]; /* each for the outermost layer, on ranks that reach that side */
  ferry_values solution; /* an array or field to write, which may be that of `initial`; or none */

  double tolerance;   /* 0: 1e-8, or the rounding limit */
  int64_t iterations; /* the most; 0: the method's own limit; below 0: none */
  bool exactly;       /* make just so many, whatever the residual */

  /* With no `initial`, start from what `solution` holds. That is a guess only, and is refused
   * unless it is 0 at every held point that no side gives a value. */
  bool warm_start;
} ferry_poisson_problem;

typedef enum {
  FERRY_POISSON_GOING_ON,
  FERRY_POISSON_AT_TOLERANCE,
  FERRY_POISSON_AT_FLOOR,    /* rounding allows no better */
  FERRY_POISSON_SPOILT,      /* the same, and the field is of no use */
  FERRY_POISSON_OSCILLATING, /* Jacobi, with nothing to anchor the problem */
  FERRY_POISSON_AT_LIMIT,    /* of iterations */
  FERRY_POISSON_INTERRUPTED, /* ferry_poisson_end came first */
  FERRY_POISSON_NO_SOLUTION, /* the sources of a region that is cut off do not balance */
  FERRY_POISSON_OVERFLOWED,  /* this one is an error too */
  FERRY_POISSON_FAILED,      /* see the error */
  FERRY_POISSON_STALLED      /* iterations gain no more, though rounding would allow it */
} ferry_poisson_ending;

/* Why a solve was spoilt, or stalled. */
typedef enum {
  FERRY_POISSON_NO_REASON,
  FERRY_POISSON_WEAK_SOURCE,  /* it changes only the last digits of u */
  FERRY_POISSON_SMALL_SWEEPS, /* Jacobi's changes round away; multigrid's would not */
  FERRY_POISSON_HIGH_CONTRAST /* the coefficients span too many decades */
} ferry_poisson_reason;

/* The same on all ranks. Not to converge is no error. */
typedef struct {
  bool converged;
  ferry_poisson_ending ending;
  int64_t iterations;
  double residual;     /* its 2-norm, relative to that with all unknowns 0 */
  double removed_mean; /* from f, if nothing anchors u */

  /* What the stopping rule remembers, for ferry_poisson_resume. */
  double reference, best;
  int64_t stalls;

  char remark[256]; /* why it ended short of the tolerance; otherwise empty */
  ferry_poisson_reason reason;
} ferry_poisson_result;

ferry_poisson_result ferry_poisson_solve(ferry_poisson *solver,
                                         const ferry_poisson_problem *problem, ferry_error *error);

/* The same in steps, for a caller who shows progress, saves checkpoints or may stop early. Step
 * while the ending is FERRY_POISSON_GOING_ON, or less. Each makes one iteration, or up to `most`
 * Jacobi sweeps; its error may be this rank's alone until a later one. The end verifies the answer
 * and writes the problem's `solution`, which must last until then. */
ferry_poisson_result ferry_poisson_begin(ferry_poisson *solver,
                                         const ferry_poisson_problem *problem, ferry_error *error);
ferry_poisson_result ferry_poisson_step(ferry_poisson *solver, int64_t most, ferry_error *error);
ferry_poisson_result ferry_poisson_end(ferry_poisson *solver, ferry_error *error);

/* Right after the beginning, once you have put a saved u into the solver's field. */
ferry_poisson_result ferry_poisson_resume(ferry_poisson *solver, const ferry_poisson_result *saved,
                                          ferry_error *error);

/* The integral of k du/dn over each of the 4 or 6 sides, for the last answer: what flows in. If
 * that has converged, each is right to 0.1%, or is 0 within rounding, which may take further
 * solves. */
bool ferry_poisson_fluxes(ferry_poisson *solver, double *fluxes, ferry_error *error);

/* The same for the fixed points: what flows out of all of them, and out of those that give more
 * than they take. The second is the current between two electrodes. */
bool ferry_poisson_fixed_fluxes(ferry_poisson *solver, double *net, double *outward,
                                ferry_error *error);

/* Writes the last answer's -k du/dx along an axis (0 for x), as the operator computes it, to an
 * array that is shaped as for k `on_faces`. */
bool ferry_poisson_face_fluxes(ferry_poisson *solver, int axis, const ferry_values *fluxes,
                               ferry_error *error);

/* Writes -div(k grad u) + c u to an array or a field, with all sides' values 0. It is 0 at the
 * points that are held. The last answer stays. */
bool ferry_poisson_apply(ferry_poisson *solver, const ferry_values *u, const ferry_values *product,
                         ferry_error *error);

/* The library makes this; new members go at the end. */
typedef struct {
  /* Both may be replaced when coefficients are set. */
  ferry_grid *grid;      /* the solver's own; ferry_grid_describe gives this rank's subdomain */
  ferry_field *solution; /* NULL until a solve has begun */

  double spacing[3]; /* of a stretched axis, the mean */
  const char *kernel;
  int fuse, levels;     /* sweeps per pass; grids */
  double unknowns;      /* in the whole grid */
  int64_t device_bytes; /* of this rank's fields, coarse ones too */

  /* This rank's seconds since the solver was made. Loading is the values' way in and out. Compute
   * and halos are parts of solving. */
  double set_up_seconds, load_seconds, solve_seconds, compute_seconds, halo_seconds;
  double flux_seconds;

  /* That of the last solve, or else the one that is planned: its word, as "direct", and why. */
  const char *method, *method_reason;
} ferry_poisson_facts;

/* For NULL, they are all zero. */
const ferry_poisson_facts *ferry_poisson_describe(const ferry_poisson *solver);

FERRY_API_END

#endif
