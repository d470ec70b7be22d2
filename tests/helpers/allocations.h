/* Counts what libferry.so itself allocates, by standing between it and the runtimes. */
#ifndef TESTS_ALLOCATIONS_H
#define TESTS_ALLOCATIONS_H

#include <stdint.h>

typedef struct {
  int64_t calls;       /* on the host and on devices */
  int64_t most_bytes;  /* that omp_target_alloc had given out at any one time */
  int64_t still_bytes; /* and has now */
} allocations;

/* Since the last call. All are 0 under AddressSanitizer, which has its own malloc. */
allocations allocations_since(void);

#endif
