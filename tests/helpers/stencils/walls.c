/* A whole program with the time, fields that have their own boundary conditions, and fields in a
 * region. tests/test_stencil_walls.py has it in NumPy. With ADAPTIVE, the points set the step; with
 * REGIONS, nothing can be fused. */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 2
#define STENCIL_STAGES 2
#define STENCIL_FIELDS t, u, v
#define STENCIL_X_FACES u
#define STENCIL_Y_FACES v
#define STENCIL_BOUNDARY
#ifdef ADAPTIVE
#define STENCIL_ADAPTIVE_STEP
#else
#define STENCIL_TIME_STEP 0.1
#endif
#ifdef REGIONS
#define STENCIL_REGIONAL rim, planes[2]
#endif
#define STENCIL_INTEGERS (layer, 3, ""), (plane, 4, ""), (mistake, 0, "")
#define STENCIL_TOTALS (most, MAX), (least, MIN)
#define STENCIL_SIGNAL
#include "ferry/stencil.h"

#include <signal.h>

#ifdef REGIONS
static void regions(const point *p, region_values *where) {
  where->rim = STENCIL_LAYERS(0, p->layer, 2);
  where->planes[0] = STENCIL_PLANES(1, p->plane, 2);
  where->planes[1] = STENCIL_LAYERS(1, 0, p->layer);
}
#endif

static void update(const point *p, next_values *next) {
  if (p->stage == 0) {
    next->u = AT(u, 0, 0) + p->dt * (AT(t, 2, 0) - AT(t, -1, 1) + AT(v, 1, -2));
    next->v = AT(v, 0, 0) + p->dt * (AT(t, 0, 1) - AT(t, 0, -2) + p->time);
    return;
  }
  real t = AT(t, 0, 0) +
           p->dt * ((AT(u, -1, 0) - AT(u, 2, 0)) + (AT(u, -2, -1) - AT(v, 0, -1)) + AT(v, 0, 1));
#ifdef REGIONS
  next->rim = 0.5 * AT(rim, 0, 0) + t;
  next->planes[0] = AT(planes[0], 0, 0) + AT(rim, p->mistake == 3, 0);
  next->planes[1] = (AT(planes[1], 0, 0) - t) / (p->mistake != 4 || p->x != 5);
  t += 0.03125 * p->dt * (AT(rim, 0, 0) + AT(planes[0], 0, 0) + AT(planes[1], 0, 0));
#endif
  next->t = t;
}

static void boundary(const point *p, int side, boundary_values *given) {
  if (side == STENCIL_WEST && p->y > 3)
    given->t = p->time + 0.25 * (real)p->y;
  if (side == STENCIL_NORTH)
    given->t = 0.5 * AT(u, 0, -1);
  if (side != STENCIL_SOUTH)
    given->u = side == STENCIL_WEST ? 0.5 : 0;
  if (side == STENCIL_EAST)
    given->v = 0;
}

#ifdef ADAPTIVE
static double time_step(const point *p) {
  real slope = AT(t, p->mistake == 1 ? 3 : 1, 0) - AT(t, 0, 0);
  return p->mistake == 2 && p->step == 5 && p->x == 4 ? 0
                                                      : 0.2 / (1 + p->time + fmin(fabs(slope), 2));
}
#endif

static void start(const point *p, start_values *first) {
  first->t = (real)(p->x % 3) / 4;
}

static void measure(const point *p, total_values *totals) {
  totals->most = AT(u, -1, 0) + p->time;
  totals->least = AT(t, 0, 0);
}

static double signal_at(const point *p) {
  if (p->mistake == 5 && p->step == 0)
    raise(SIGUSR1);
  return p->dt * p->time;
}
