/* Seeded random values that depend only on their index, so that the host and any device can
 * make or check any part of an array. */
#ifndef FERRY_MEASURE_NOISE_H
#define FERRY_MEASURE_NOISE_H

#include <stdint.h>

/* The multipliers are SplitMix64's. */
static inline uint64_t noise_bits(uint64_t seed, int64_t index) {
  uint64_t bits = ((uint64_t)index + (seed << 48) + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31;
}

/* From 0 up to 1. */
static inline double noise_fraction(uint64_t seed, int64_t index) {
  return 0x1p-52 * (double)(int64_t)(noise_bits(seed, index) >> 12);
}

#endif
