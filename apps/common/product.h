/* The matrix product c = a b, in several ways, timed and verified. */
#ifndef COMMON_PRODUCT_H
#define COMMON_PRODUCT_H

#include "ferry/device.h"
#include "ferry/error.h"
#include "ferry/timer.h"

typedef enum {
  PRODUCT_CPU,
  PRODUCT_ONE_TEAM,
  PRODUCT_MANY_TEAMS,
  PRODUCT_TILED,
  PRODUCT_CUBLAS,
  PRODUCT_KERNELS
} product_kernel;

enum { ONE_TEAM_ELEMENTS = 1024, PRODUCT_MOST_SIZE = 2000000000 };

typedef struct {
  void *a, *b, *c;
} matrices;

/* a is m x k, b is k x n, and c is m x n, all stored by rows. Zeros extend k to `depth`, a
 * multiple of 16, and n to `pitch`, a multiple of 4, so that the tiled kernel needs few tests. */
typedef struct {
  const ferry_device *device;
  bool single;
  int64_t m, n, k, depth, pitch;
  matrices on_host, on_device;
  bool random; /* a and b are product_randomise's, whose rounding errors mostly cancel */
  struct ferry_cublas *blas;
} product;

/* Takes no memory yet. */
product product_of_size(const ferry_device *device, bool single, int64_t m, int64_t n, int64_t k);

/* On the device, and as many again on the host. */
double product_bytes(const product *p);

/* The host's matrices start as zeros. Call product_destroy in any case. */
bool product_allocate(product *p, ferry_error *error);
void product_destroy(product *p);

void product_randomise(product *p);

const char *product_name(product_kernel kernel);

/* Whether the kernel can run at this size, on this machine. Ask before measuring cuBLAS. */
bool product_can_run(product *p, product_kernel kernel);

typedef struct {
  ferry_timing timing;
  double flops; /* per second */
  double error;
} product_result;

/* Multiplies the host's a and b, without timing the copies, and leaves c on the host. */
bool product_measure(const product *p, product_kernel kernel, int64_t repeats,
                     product_result *result, ferry_error *error);

/* A value of one of the host's matrices. */
static inline double product_value(const product *p, const void *matrix, int64_t at) {
  return p->single ? ((const float *)matrix)[at] : ((const double *)matrix)[at];
}

/* The largest error in a row of the host's c, relative to the norms of b and of that row of a;
 * and the most that rounding can explain. */
double product_error(const product *p, ferry_error *error);
double product_tolerance(const product *p);

#endif
