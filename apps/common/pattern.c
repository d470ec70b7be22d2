#include "transfers.h"

#include "common.h"

#include <stdbool.h>

static inline uint64_t word_at(int seed, int64_t index) {
  return seed < 0 ? ~noise_bits(~(uint64_t)seed, index) : noise_bits((uint64_t)seed, index);
}

/* The last word may be cut short. */
static inline void write_word(void *start, int64_t bytes, int seed, int64_t index) {
  uint64_t word = word_at(seed, index);
  if (8 * index + 8 <= bytes)
    ((uint64_t *)start)[index] = word;
  else
    for (int64_t at = 8 * index; at < bytes; at++, word >>= 8)
      ((uint8_t *)start)[at] = (uint8_t)word;
}

static inline bool holds_word(const void *start, int64_t bytes, int seed, int64_t index) {
  uint64_t word = word_at(seed, index);
  if (8 * index + 8 <= bytes)
    return ((const uint64_t *)start)[index] == word;
  bool same = true;
  for (int64_t at = 8 * index; at < bytes; at++, word >>= 8)
    same &= ((const uint8_t *)start)[at] == (uint8_t)word;
  return same;
}

void pattern_write(memory_area area, int seed) {
  void *start = area.start;
  int64_t bytes = area.bytes, words = (bytes + 7) / 8;
  if (!area.device) {
#pragma omp parallel for
    for (int64_t i = 0; i < words; i++)
      write_word(start, bytes, seed, i);
    return;
  }
#pragma omp target teams distribute parallel for device(area.device->id) is_device_ptr(start)
  for (int64_t i = 0; i < words; i++)
    write_word(start, bytes, seed, i);
}

/* Counts the good words, so that a kernel that does not run cannot pass. */
int64_t pattern_faults(memory_area area, int seed) {
  const void *start = area.start;
  int64_t bytes = area.bytes, words = (bytes + 7) / 8, good = 0;
  if (!area.device) {
#pragma omp parallel for reduction(+ : good)
    for (int64_t i = 0; i < words; i++)
      good += holds_word(start, bytes, seed, i);
    return words - good;
  }
#pragma omp target teams distribute parallel for device(area.device->id) is_device_ptr(start)      \
    reduction(+ : good)
  for (int64_t i = 0; i < words; i++)
    good += holds_word(start, bytes, seed, i);
  return words - good;
}
