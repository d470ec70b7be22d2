/* The heat equation with nine points, whose leading error is the same in every direction:
 *
 *   u' = u + rate (4 sides + corners - 20 u) / 6
 *
 *   cp examples/box.c stencil.c && make && ./stencil --steps 2000 --image u.png
 */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 1
#define STENCIL_FIELDS u
#define STENCIL_PARAMETERS (rate, 0.25, "diffusivity times dt / h^2; stable up to 0.375")
#include <ferry/stencil.h>

static void update(const point *p, next_values *next) {
  real sides = (AT(u, -1, 0) + AT(u, 1, 0)) + (AT(u, 0, -1) + AT(u, 0, 1));
  real corners = (AT(u, -1, -1) + AT(u, 1, -1)) + (AT(u, -1, 1) + AT(u, 1, 1));
  real weight = p->rate * (1.0 / 6);
  next->u = (1 - 20 * weight) * AT(u, 0, 0) + weight * (4 * sides + corners);
}

/* A hot square. */
static void start(const point *p, start_values *first) {
  first->u = 3 * p->x / p->nx == 1 && 3 * p->y / p->ny == 1 ? 1 : 0.1;
}
