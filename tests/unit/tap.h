/* TAP for the unit tests, and seeded random numbers. */
#ifndef TESTS_TAP_H
#define TESTS_TAP_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

static int tap_count;

static inline void check(bool passed, const char *name) {
  printf("%sok %d - %s\n", passed ? "" : "not ", ++tap_count, name);
}

static inline int finish(void) {
  printf("1..%d\n", tap_count);
  return 0;
}

/* From 0 to limit - 1; the same sequence on every run. */
static inline int64_t random_below(int64_t limit) {
  static uint64_t state = 20261225;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (int64_t)((state ^ state >> 29) % (uint64_t)limit);
}

#endif
