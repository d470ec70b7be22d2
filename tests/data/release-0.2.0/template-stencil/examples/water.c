/* Shallow water on a staggered grid, in two stages:
 *
 *   u_t = -gravity h_x     v_t = -gravity h_y     h_t = -depth (u_x + v_y)
 *
 * h is at a cell's centre, u on its east face and v on its north face. Lengths are in cells and
 * times in steps. Keep gravity times depth below 0.5.
 *
 *   cp examples/water.c stencil.c && make && ./stencil --steps 700 --totals-every 100 --image h.png
 */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 1
#define STENCIL_STAGES 2
#define STENCIL_FIELDS h, u, v
#define STENCIL_SIDES "periodic"
#define STENCIL_PARAMETERS (gravity, 0.1, "its acceleration"), (depth, 2.5, "of the water at rest")
#define STENCIL_TOTALS (volume, SUM), (energy, SUM), (crest, MAX), (trough, MIN)
#include <ferry/stencil.h>

static real next_u(const point *p) {
  return AT(u, 0, 0) - p->gravity * (AT(h, 1, 0) - AT(h, 0, 0));
}

static real next_v(const point *p) {
  return AT(v, 0, 0) - p->gravity * (AT(h, 0, 1) - AT(h, 0, 0));
}

/* The second stage sees the first one's velocities. */
static void update(const point *p, next_values *next) {
  if (p->stage == 0) {
    next->u = next_u(p);
    next->v = next_v(p);
  } else {
    real outflow = (AT(u, 0, 0) - AT(u, -1, 0)) + (AT(v, 0, 0) - AT(v, 0, -1));
    next->h = AT(h, 0, 0) - p->depth * outflow;
  }
}

/* A hump of water at rest. */
static void start(const point *p, start_values *first) {
  real x = (real)p->x / (real)p->nx - 0.4, y = (real)p->y / (real)p->ny - 0.3;
  real hump = 1 / (1 + 400 * (x * x + y * y));
  first->h = hump * hump;
}

/* With the velocities from before and after h's time, the steps keep this energy to rounding. */
static void measure(const point *p, total_values *totals) {
  real h = AT(h, 0, 0), speed_squared = AT(u, 0, 0) * next_u(p) + AT(v, 0, 0) * next_v(p);
  totals->volume = totals->crest = totals->trough = h;
  totals->energy = (p->gravity * h * h + p->depth * speed_squared) / 2;
}

static bool finished(const point *p, const total_values *totals) {
  return totals->trough < -p->depth; /* the bed has run dry */
}
