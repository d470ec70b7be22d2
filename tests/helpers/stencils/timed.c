/* Few enough fields for the quickest kernels, which must know the time of each fused step; and with
 * WALLS, must leave a field's own boundary conditions to the patches. */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 1
#define STENCIL_FIELDS u
#define STENCIL_TIME_STEP 0.1
#ifdef WALLS
#define STENCIL_BOUNDARY
#endif
#include "ferry/stencil.h"

static void update(const point *p, next_values *next) {
  next->u = AT(u, 0, 0) + p->dt * (AT(u, -1, 0) - AT(u, 1, 1) + AT(u, 0, -1) * p->time);
}

#ifdef WALLS
static void boundary(const point *p, int side, boundary_values *given) {
  if (side != STENCIL_SOUTH)
    given->u = p->time;
}
#endif

static void start(const point *p, start_values *first) {
  first->u = (real)(p->x % 3) / 4;
}
