/* Counter-based random numbers, for the host and for target regions. A number depends only on a
 * seed, an index and a draw, so it is the same however a loop is divided:
 *
 *   kick[i] = ferry_random_normal(seed, begin + i, step);
 *
 * Give each number that an element needs its own draw: two functions with the same arguments use
 * the same bits. The generator is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel random
 * numbers: as easy as 1, 2, 3", SC11). It is not for cryptography.
 */
#ifndef FERRY_RANDOM_H
#define FERRY_RANDOM_H

#include <math.h>
#include <stdint.h>

typedef struct {
  uint32_t word[4];
} ferry_random_words;

/* Philox's key is the seed, and its counter the index and then the draw, each low word first. */
static inline ferry_random_words ferry_random_bits(uint64_t seed, uint64_t index, uint64_t draw) {
  uint32_t a = (uint32_t)index, b = (uint32_t)(index >> 32);
  uint32_t c = (uint32_t)draw, d = (uint32_t)(draw >> 32);
  uint32_t low_key = (uint32_t)seed, high_key = (uint32_t)(seed >> 32);
  for (int rounds = 0; rounds < 10; rounds++) {
    uint64_t from_a = UINT64_C(0xd2511f53) * a, from_c = UINT64_C(0xcd9e8d57) * c;
    a = (uint32_t)(from_c >> 32) ^ b ^ low_key;
    b = (uint32_t)from_c;
    c = (uint32_t)(from_a >> 32) ^ d ^ high_key;
    d = (uint32_t)from_a;
    low_key += 0x9e3779b9U;
    high_key += 0xbb67ae85U;
  }
  ferry_random_words bits = {{a, b, c, d}};
  return bits;
}

/* The middle of one of 2^52 equal steps from 0 to 1, and so never either. Exact on any device. */
static inline double ferry_random_uniform(uint64_t seed, uint64_t index, uint64_t draw) {
  ferry_random_words bits = ferry_random_bits(seed, index, draw);
  uint64_t step = (uint64_t)bits.word[1] << 20 | bits.word[0] >> 12;
  return ((double)step + 0.5) / 4503599627370496.0;
}

/* With mean 0 and variance 1, by Box and Muller's method; within 8.6 of 0. Its last bits are those
 * of the device's log and cos. */
static inline double ferry_random_normal(uint64_t seed, uint64_t index, uint64_t draw) {
  ferry_random_words bits = ferry_random_bits(seed, index, draw);
  uint64_t turn = (uint64_t)bits.word[3] << 20 | bits.word[2] >> 12;
  double radius = sqrt(-2 * log(ferry_random_uniform(seed, index, draw)));
  return radius * cos(6.283185307179586 / 4503599627370496.0 * (double)turn);
}

#endif
