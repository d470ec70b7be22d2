/* The one hash: for checksums, digests and seeded noise, on the host and on devices. */
#ifndef FERRY_BASE_HASH_H
#define FERRY_BASE_HASH_H

#include <stdint.h>

/* SplitMix64's finaliser, which is one to one. Checkpoints store sums of it. */
static inline uint64_t ferry_hash(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
  x = (x ^ x >> 27) * 0x94d049bb133111ebU;
  return x ^ x >> 31;
}

/* A checksum is the sum of these terms, so any division of the values gives the same one, and a
 * change in any one value changes it. */
static inline uint64_t ferry_hash_at(int64_t index, uint64_t bits) {
  return ferry_hash(bits + ferry_hash((uint64_t)index + 1));
}

/* A hash of words in their order starts at 0, and takes them one by one. */
static inline uint64_t ferry_hash_next(uint64_t hash, uint64_t word) {
  return ferry_hash(hash + word + 1);
}

/* A word for each byte, and a zero. */
static inline uint64_t ferry_hash_text(uint64_t hash, const char *text) {
  for (; *text; text++)
    hash = ferry_hash_next(hash, (unsigned char)*text);
  return ferry_hash_next(hash, 0);
}

static inline uint64_t ferry_bits_of(double value) {
  union {
    double value;
    uint64_t bits;
  } both = {value};
  return both.bits;
}

#endif
