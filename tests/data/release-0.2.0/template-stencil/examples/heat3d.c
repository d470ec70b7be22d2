/* The heat equation in a box, with seven points:   u' = u + alpha (the six neighbours - 6 u)
 *
 *   cp examples/heat3d.c stencil.c && make && ./stencil --size 200 --steps 500 --image u.png
 */
#define STENCIL_AXES 3
#define STENCIL_RADIUS 1
#define STENCIL_FIELDS u
#define STENCIL_PARAMETERS (alpha, 0.125, "diffusivity times dt / h^2; stable up to 1/6")
#include <ferry/stencil.h>

static void update(const point *p, next_values *next) {
  real u = AT(u, 0, 0, 0);
  real in_plane = (AT(u, -1, 0, 0) + AT(u, 1, 0, 0)) + (AT(u, 0, -1, 0) + AT(u, 0, 1, 0));
  real around = in_plane + (AT(u, 0, 0, -1) + AT(u, 0, 0, 1));
  next->u = (1 - 6 * p->alpha) * u + p->alpha * around;
}

/* A hot ball, and a warm west side. */
static void start(const point *p, start_values *first) {
  real x = (real)p->x / (real)p->nx - 0.5, y = (real)p->y / (real)p->ny - 0.5;
  real z = (real)p->z / (real)p->nz - 0.5;
  first->u = x * x + y * y + z * z < 0.04 ? 1 : p->x == 0 ? 0.5 : 0.1;
}
