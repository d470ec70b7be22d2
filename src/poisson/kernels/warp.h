/* The few NVIDIA instructions that OpenMP has no words for. A kernel that uses them runs teams of
 * exactly one warp, and all its lanes must reach every call together. */
#ifndef POISSON_KERNELS_WARP_H
#define POISSON_KERNELS_WARP_H

#include "precision.h"

enum { WARP = 32 };

#ifdef WARP_MODEL /* the tests run these kernels on a CPU */
#include "warp_model.h"
#else

#include <omp.h>

#define WARP_FUNCTION static inline __attribute__((always_inline))

#ifdef __NVPTX__
enum { ON_WARP = true };
#define shuffle_up(word) __nvvm_shfl_sync_up_i32(-1, word, 1, 0)
#define shuffle_down(word) __nvvm_shfl_sync_down_i32(-1, word, 1, WARP - 1)
#define prefetch(address) __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(address))
#else /* the host's copy of such a kernel is never run, and compiles to nothing */
enum { ON_WARP = false };
#define shuffle_up(word) (-1)
#define shuffle_down(word) 1
#define prefetch(address) __builtin_prefetch(address)
#endif

/* The value of the next lane to the west or east; a lane at the end gets its own. */
WARP_FUNCTION real from_next_lane(real value, bool west) {
  union {
    real whole;
    int words[sizeof(real) / sizeof(int)];
  } bits = {value};
  for (unsigned k = 0; k < sizeof(real) / sizeof(int); k++)
    bits.words[k] = west ? shuffle_up(bits.words[k]) : shuffle_down(bits.words[k]);
  return bits.whole;
}

/* No field that fits a GPU has 2^31 strips. */
static inline int warp_launch_size(int64_t strips) {
  return (int)strips;
}

#endif

WARP_FUNCTION real from_west_lane(real value) {
  return from_next_lane(value, true);
}

WARP_FUNCTION real from_east_lane(real value) {
  return from_next_lane(value, false);
}

#endif
