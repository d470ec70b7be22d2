/* The vectors: their memory, their values, and the check of the result. */
#ifndef VECADD_VECTORS_H
#define VECADD_VECTORS_H

#include "ferry/job.h"
#include "kernels.h"

typedef enum { PINNED, MALLOC, MANAGED } memory_kind;

typedef struct {
  loop loop;
  const ferry_job *job; /* of the loop's device alone */
  memory_kind memory;
  int64_t n;
  float *x, *y, *out; /* one after another, in one allocation on the host */
} vectors;

/* Of that allocation. */
int64_t vectors_bytes(const vectors *v);

/* Takes memory for `v`, whose other members are set, and fills it. Call vectors_free in any case.
 */
bool vectors_allocate(vectors *v, ferry_error *error);
void vectors_free(vectors *v);

/* Undoes a run. With managed memory, this also brings all pages back to the host. */
void vectors_reset(const vectors *v);

/* What x and y start as: whole numbers below 1000, so that all results are exact. */
float vectors_x(int64_t i);
float vectors_y(int64_t i);

bool vectors_verify(const vectors *v, const char *way, ferry_error *error);

#endif
