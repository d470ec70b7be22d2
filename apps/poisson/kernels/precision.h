/* What the kernels of one precision share. The build sets PRECISION to 64 or 32. */
#ifndef POISSON_KERNELS_PRECISION_H
#define POISSON_KERNELS_PRECISION_H

#include "kernels.h"

/* A function that holds a target region needs a TYPED name even if it is static: the compiler
 * names kernels after their file, function and line. */
#if PRECISION == 32
typedef float real;
#define TYPED(name) name##_f32
#else
typedef double real;
#define TYPED(name) name##_f64
#endif

enum { VECTOR = VECTOR_BYTES / sizeof(real) };
typedef real vector __attribute__((vector_size(VECTOR_BYTES), may_alias));

/* This order of operations is part of the contract; the build forbids contraction to FMA. */
static inline real jacobi_point(real west, real east, real south, real north, real g) {
  return (real)0.25 * (((west + east) + (south + north)) + g);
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

sweep_kernel TYPED(sweep_plain), TYPED(sweep_single), TYPED(sweep_team), TYPED(sweep_host),
    TYPED(sweep_warp);
double TYPED(residual_squared)(const residual_task *task);
void TYPED(pack)(const packing *plan, void *field, bool unpack);
void TYPED(clear)(const ferry_device *device, void *field, int64_t pitch, box region);

#endif
