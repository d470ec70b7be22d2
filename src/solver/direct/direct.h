/* The direct method: transforms along all axes but the line, and tridiagonal solves along that.
 * Ranks work on slabs, which divide only the line. */
#ifndef SOLVER_DIRECT_DIRECT_H
#define SOLVER_DIRECT_DIRECT_H

#include "device/fft.h"
#include "separation.h"

/* Values by three indices: along the first transformed axis, the line, and the second. A spectrum
 * along the last is `paired`: the two parts of each complex value lie side by side. */
typedef struct {
  void *values;
  int64_t stride[AXES];
  bool is_paired;
} work_view;

/* A value is made of up to two others. */
typedef struct {
  int index[2];
  double weight[2];
} tap;

typedef struct {
  int count;            /* of the unknowns, and of the modes */
  int length, spectrum; /* real values before and after the transform */
  double *eigenvalues;

  ferry_fft *fft;
  tap *gather, *extract, *insert, *scatter; /* round the FFT, there and back; else NULL */
  void *matrices[2];                        /* without one: there, and back */
} axis_transform;

/* A point of the line. Its row is the sum of these, with the modes' eigenvalues times `across`. */
typedef struct {
  double link; /* to the one before it */
  double leak, across[2];
  double weight; /* of its right side */
} line_point;

/* The last points of each rank's segments, and then of each rank, make shorter lines. */
typedef struct {
  line_point *points; /* this rank's */
  int64_t modes[2];
  double *knots; /* of the segments */
  struct {
    ferry_grid *grid; /* NULL on one slab */
    double *knots;
    ferry_exchange *inward;
  } by_rank, by_mode;
} line_solver;

typedef struct open_sides open_sides;

typedef struct {
  ferry_poisson *solver;
  ferry_grid *slabs; /* NULL if the fine grid has them */
  ferry_exchange *to_slabs, *from_slabs;
  int first_layer, layers; /* this rank's unknowns along the line */

  /* If all axes but the last are periodic, one FFT takes a field as it lies. */
  bool is_in_one_go;
  axis_transform along[2];
  ferry_cublas *blas;
  line_solver lines;
  char *buffers[2];
  open_sides *open;

  /* The refinement. */
  norms measured;
  int64_t steps;
  double first_residual, correction, error;
} direct;

static inline ferry_grid *slab_grid(const direct *d) {
  return d->slabs ? d->slabs : d->solver->fine.grid;
}

/* product.c: c = a b, of matrices that are stored by rows. a is m x k, and b is k x n. */
typedef struct {
  const void *a, *b;
  void *c;
  int64_t m, n, k;
  bool is_f32;
} matrix_product;

void multiply(ferry_queue *queue, ferry_cublas *blas, matrix_product p);

/* tables.c: not collective. What the transforms need. */
void plan_transforms(direct *d);
int64_t transformed_values(const direct *d); /* the most that a buffer holds */
void lay_out_transforms(direct *d, layout *m);
void set_up_transforms(direct *d, ferry_error *error);
void release_transforms(direct *d);

/* transforms.c: not collective. From a field of the slab grid, which is not in the first buffer, to
 * its modes in a buffer; and back. Only the unknowns are read and written. */
work_view to_modes(direct *d, void *field);
void from_modes(direct *d, work_view modes, void *field);
ferry_fft_shape fft_shape_of(const direct *d, int k);

/* lines.c: collective, but for the layout and the release. */
void plan_lines(direct *d, ferry_error *error);
void lay_out_lines(direct *d, layout *m);
void set_up_lines(direct *d, ferry_error *error);
void solve_lines(direct *d, work_view modes);
void release_lines(direct *d);

/* slabs.c: collective, but for the layout and the release. */
void plan_slabs(direct *d, ferry_error *error);
void lay_out_slabs(direct *d, layout *m);
void set_up_slabs(direct *d, ferry_error *error);
void release_slabs(direct *d);

/* A field like u, in a buffer. Every solve spoils it, but may start or end there. */
void *scratch_field(const direct *d);

/* Solves the equation for that right side, with 0 at all held points. If it goes by way of other
 * slabs, it spoils the held points of `to`. */
void solve_directly(direct *d, void *from, void *to);

/* open.c: only the last is collective. */
void plan_open_sides(direct *d, ferry_error *error);
void lay_out_open_sides(direct *d, layout *m);
void release_open_sides(direct *d);
void set_up_open_sides(direct *d, ferry_error *error);

/* Gives the sides of a problem that has been loaded the values that free space has there. */
bool find_open_sides(ferry_poisson *s, ferry_error *error);

/* green.c: the potential of a unit source in an unbounded grid, as a sum of terms. Each is a weight
 * times a factor for each axis, which depends on the distance along that. */

enum { MOST_TERMS = 256 };

typedef struct {
  int count;
  double weights[MOST_TERMS], times[MOST_TERMS];
} green_terms;

green_terms green_terms_of(const ferry_poisson *s);

/* For the distances from 0 to count - 1. */
void green_factors(double time, double coupling, int64_t count, double *factors);

#endif
