/* What the files of ferry-vecadd share, in the order in which they build on each other. */
#ifndef VECADD_H
#define VECADD_H

#include "common/survey.h"

/* kernels.c: one loop, out = x + y or x * y, written for the CPU and for a device. To add, out is
 * y. */

enum { MOST_INTENSITY = 1 << 16 };

/* After the operation, each element takes `intensity` steps of value * one + one. The compiler
 * cannot know that `one` is 1, and the results are still whole numbers that a check can predict. */
typedef struct {
  const ferry_device *device;
  bool multiply;
  int intensity, team_size;
  float one;
} loop;

void loop_on_cpu(loop l, int threads, int64_t n, const float *x, const float *y, float *out);

/* This takes the host's arrays, and maps them. */
void loop_with_transfers(loop l, int64_t n, const float *x, const float *y, float *out);

/* These take arrays that the device can reach. The tuned one needs them aligned to 16 bytes, and
 * filled up to a multiple of four. */
void loop_plain(loop l, int64_t n, const float *x, const float *y, float *out);
void loop_tuned(loop l, int64_t n, const float *x, const float *y, float *out);

/* vectors.c: the vectors: their memory, their values, and the check of the result. */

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

bool vectors_verify(const vectors *v, const char *name, ferry_error *error);

/* variants.c: the ways to run the loop. Each starts from vectors on the host, and is verified
 * there. */

typedef enum {
  ONE_CORE,
  ALL_CORES,
  WITH_TRANSFERS, /* by map clauses, or as managed pages migrate */
  RESIDENT_PLAIN, /* the copies are not timed */
  RESIDENT,
  PIPELINE,
  VARIANTS
} variant;

const char *variant_name(variant which);

/* The pipeline copies, which managed memory is there to avoid. */
bool variant_suits(variant which, const vectors *v);

bool variant_measure(variant which, const vectors *v, int64_t repeats, ferry_timing *timing,
                     ferry_error *error);

/* show.c: the rows and the conclusions for one device. */

void show_variants(survey *s, const vectors *v, int64_t repeats, ferry_error *error);

/* Raises the intensity until the device has clearly won, or never will. */
void show_sweep(survey *s, vectors *v, int64_t repeats, ferry_error *error);

#endif
