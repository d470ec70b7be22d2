/* Jacobi's sweep as a point function. Users choose its depth, so there is a kernel for each. */
#include "base/real.h"

#define STENCIL_NAME TYPED(jacobi_sweep)
#define STENCIL_AXES 2
#define STENCIL_RADIUS 1
#define STENCIL_TYPE real
#define STENCIL_FIELDS u
#define STENCIL_CONSTANTS g
#define STENCIL_DEPTHS 2, 3, 4, 5, 6, 7, 8, 9, 10
#define STENCIL_FINDS_BLOW_UPS false
#include "ferry/stencil.h"

/* This order of operations is part of the contract. */
static void update(const point *p, next_values *next) {
  real around = (AT(u, -1, 0) + AT(u, 1, 0)) + (AT(u, 0, -1) + AT(u, 0, 1));
  next->u = (real)0.25 * (around + AT(g, 0, 0));
}

static void start(const point *p, start_values *first) {
  (void)p;
  (void)first;
}
