/* A checksum that is a sum over points, so that any division among ranks gives the same one. */
#ifndef POISSON_CHECKSUM_H
#define POISSON_CHECKSUM_H

#include <stdint.h>
#include <string.h>

/* SplitMix64's finaliser: one to one, so a change in any one value changes the sum. */
static inline uint64_t scrambled(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
  x = (x ^ x >> 27) * 0x94d049bb133111ebU;
  return x ^ x >> 31;
}

static inline uint64_t checksum_term(int64_t index, uint64_t bits) {
  return scrambled(bits + scrambled((uint64_t)index + 1));
}

static inline uint64_t bits_of(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

#endif
