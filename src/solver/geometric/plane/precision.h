/* What the kernels of one precision share. */
#ifndef SOLVER_PRECISION_H
#define SOLVER_PRECISION_H

#include "base/real.h"
#include "kernels.h"

/* smoother_weights in the working precision. */
typedef struct {
  real x, y, source;
} stencil;

static inline stencil stencil_of(const pass_task *task) {
  return (stencil){(real)task->weights.x, (real)task->weights.y, (real)task->weights.source};
}

/* Close to the reciprocals of the Chebyshev points of [0.2, 2], where the modes that the coarse
 * grid cannot see lie; adjusted by Fourier analysis of a two-grid cycle. Large and small ones
 * alternate, so that rounding errors do not grow. */
static inline real smoothing_weight(int stage) {
  const double weights[SMOOTHING] = {4.7028, 0.5081, 1.9584, 0.5731, 1.1140, 0.7467};
  return (real)weights[stage];
}

/* `source` has its weight already. `north` comes last, as it is the last that a fused pass knows.
 */
static inline real smoothed_point(stencil k, real weight, real centre, real west, real east,
                                  real south, real north, real source) {
#ifdef __clang__
#pragma clang fp contract(on)
#endif
  return centre + weight * (k.y * north + (k.y * south + (k.x * (west + east) - centre) + source));
}

/* The residual times k.source. Differences of neighbours are exact where the field is smooth. */
static inline real weighted_residual(stencil k, real centre, real west, real east, real south,
                                     real north, real source) {
  return source +
         (k.x * ((west - centre) + (east - centre)) + k.y * ((south - centre) + (north - centre)));
}

/* Rounds down to where a vector starts. */
static inline int64_t vector_start(int64_t x) {
  return x & -(int64_t)VECTOR;
}

/* Stores the elements first <= c < end of a vector. */
static inline void store_part(real *to, vector values, int64_t first, int64_t end) {
  if (first <= 0 && end >= VECTOR)
    *(vector *)to = values;
  else
    for (int c = 0; c < VECTOR; c++)
      if (c >= first && c < end)
        to[c] = values[c];
}

extern const ferry_stencil TYPED(smoother_stencil);
void TYPED(pass_warp)(ferry_queue *queue, const pass_task *task, rect region, int twin_rise,
                      int *strips);
void TYPED(solve_in_waves)(ferry_queue *queue, const wave_task *task);

#endif
