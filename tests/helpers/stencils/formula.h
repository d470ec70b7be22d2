/* A point function with no symmetry that could hide a fault: it leans along every axis, branches,
 * and depends on the position and the step. tests/test_stencil_kernels.py has it in NumPy. */
#if defined STENCIL_STAGES
#define STENCIL_FIELDS a, b
#else
#define STENCIL_FIELDS a
#endif
#define STENCIL_PARAMETERS (gain, 0.03125, "")
#define STENCIL_TOTALS (sum, SUM), (least, MIN), (steepest, MAX)
#include "ferry/stencil.h"

#define NEAR(field, dx, dy, dz)                                                                    \
  stencil_read(p, STENCIL_NUMBER(field), dx, STENCIL_AXES > 1 ? (dy) : 0,                          \
               STENCIL_AXES > 2 ? (dz) : 0)

enum { R = STENCIL_RADIUS };

static real leaning_mean(const point *p) {
  static const real weights[] = {(real)0.3, (real)0.2, (real)0.1};
  real mean = 0;
  for (int axis = 0; axis < 3; axis++)
    mean += weights[axis] * NEAR(a, -R * (axis == 0), R * (axis == 1), -R * (axis == 2)) +
            (real)0.1 * NEAR(a, axis == 0, -(axis == 1), axis == 2);
  return mean;
}

static void update(const point *p, next_values *next) {
#if STENCIL_STAGES > 1
  if (p->stage == 1) {
    next->b = (real)0.5 * NEAR(b, 0, 1, 0) + (real)0.4 * NEAR(a, -1, 0, 0);
    return;
  }
  real value = leaning_mean(p) + (real)0.05 * NEAR(b, R, 0, 0);
#else
  real value = leaning_mean(p);
#endif
#ifdef CORNERS
  value += (real)0.05 * NEAR(a, R, -R, R);
#endif
#ifdef STENCIL_HISTORY
  value -= (real)0.1 * NEAR(a_before, -1, 0, 0);
#endif
#ifdef STENCIL_CONSTANTS
  value *= NEAR(c, 0, -1, 0);
#endif
#ifdef STENCIL_MASKS
  value += (NEAR(m, -R, 0, 0) + NEAR(m, 1, 0, 0) - NEAR(m, 0, R, 0) - NEAR(m, 0, 0, -1)) / 4096;
#endif
  if (NEAR(a, 0, 0, 0) > (real)0.3)
    value += p->gain * (real)((p->x + 2 * p->y + 3 * p->z + p->step) % 7) - NEAR(a, 1, 0, 0) / 8;
  next->a = value;
}

static void start(const point *p, start_values *first) {
  first->a = (real)(p->x + 10 * p->y + 100 * p->z) / (real)(p->nx * p->ny * p->nz);
}

static void measure(const point *p, total_values *totals) {
  totals->sum = totals->least = NEAR(a, 0, 0, 0);
  totals->steepest = NEAR(a, 1, 0, 0) - NEAR(a, 0, 0, 0);
}

static bool finished(const point *p, const total_values *totals) {
  return totals->least < 0 && p->step % 2 == 0;
}
