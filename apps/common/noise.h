/* Seeded random values that depend only on their index, so that the host and any device can
 * make or check any part of an array. */
#ifndef COMMON_NOISE_H
#define COMMON_NOISE_H

#include "base/hash.h"

static inline uint64_t noise_bits(uint64_t seed, int64_t index) {
  return ferry_hash(((uint64_t)index + (seed << 48) + 1) * 0x9e3779b97f4a7c15U);
}

/* From 0 up to 1. */
static inline double noise_fraction(uint64_t seed, int64_t index) {
  return 0x1p-52 * (double)(int64_t)(noise_bits(seed, index) >> 12);
}

#endif
