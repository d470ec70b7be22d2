/* Fills memory with seeded random bytes, and finds out whether it still holds them. */
#ifndef COMMON_PATTERN_H
#define COMMON_PATTERN_H

#include "ferry/device.h"

typedef struct {
  const ferry_device *device; /* NULL: the host */
  void *start;                /* aligned to 8 bytes */
  int64_t bytes;
} memory_area;

/* The pattern of ~seed is the complement of that of `seed`, so the two try each bit both ways. */
void pattern_write(memory_area area, int seed);

/* The 8-byte words that differ. */
int64_t pattern_faults(memory_area area, int seed);

#endif
