/* Whether the equation separates, and what the direct method would then do.
 *
 * Times the volumes, the operator must be a sum of products of one factor for each axis. Along all
 * axes but one, the *line*, each term then has either that axis's links or its masses. Their
 * eigenvectors turn the problem into one tridiagonal system along the line for each mode. */
#ifndef SOLVER_DIRECT_SEPARATION_H
#define SOLVER_DIRECT_SEPARATION_H

#include "solver/state.h"

/* A row, times its volume, on a line that passes through the first unknown. */
typedef struct {
  double low, high, shift;
  double across[AXES]; /* the links along another axis, relative to the first unknown's */
  double mass;         /* the same, if the other axes and the shift agree on it */
  double volume;       /* along this axis alone */
} profile_point;

/* The unknowns along an axis. */
typedef struct {
  int first, count;
  profile_point *points;
  bool is_periodic;
  bool is_layered; /* it has no masses, and so must be the line */

  /* Its eigenvectors are sines and cosines. Unless it is periodic, they are mirrored about a place
   * that lies so many half spacings beyond each end. */
  bool is_even, is_odd[2];
  int half_steps[2];

  bool by_fft; /* or else by a matrix */
} axis_profile;

typedef enum { NOT_ASKED, FOUND, ABSENT } library_state;

struct separation {
  const char *obstacle; /* NULL if it separates */
  axis_profile axes[AXES];
  profile_point *points; /* of all axes */

  int line, transformed[2]; /* the second is the third axis of a grid that lacks it */
  double cost;              /* about the nanoseconds for each point of a rank */
  double defect;            /* the relative error of a solve, beside rounding in its own type */
  library_state fft, blas;
};

/* separation.c: collective. Sets s->separation for new coefficients. */
bool separate(ferry_poisson *s, ferry_error *error);
void release_separation(ferry_poisson *s);

/* costs.c */

/* Chooses the line and the transforms, or finds an obstacle. */
void choose_transforms(ferry_poisson *s);

/* Whether the direct method can take the equation, and is likely to be the quickest. */
bool direct_pays(const ferry_poisson *s);

/* Collective. The choice assumes the device's libraries, since they take long to load. This loads
 * those that it needs, and is false if it had to choose again. */
bool confirm_libraries(ferry_poisson *s);

/* Whether no rank has a part of a plane across that axis. */
bool is_in_slabs(const ferry_grid *grid, int axis);

/* waves.c: the eigenvectors of an even axis, as parts of a Fourier transform. */

int64_t fft_length(const axis_profile *axis);

/* Where an unknown goes in the transform's array. The rest of that is 0. */
typedef struct {
  int64_t position;
  double sign;
} wave_place;

wave_place place_in_fft(const axis_profile *axis, int index);

/* A mode is sign * Re((cosine + i sine) exp(2 pi i frequency position / length)). */
typedef struct {
  int64_t frequency; /* up to half the length */
  double cosine, sine;
  double eigenvalue, norm; /* the second: the sum of its squares times the masses */
} wave;

wave axis_mode(const axis_profile *axis, int mode);

/* modes.c: of any axis with masses, but a periodic one must be even. Entry i of eigenvector m is
 * vectors[m * count + i], and each has a norm of 1. */
bool find_modes(const axis_profile *axis, double *eigenvalues, double *vectors, ferry_error *error);

#endif
