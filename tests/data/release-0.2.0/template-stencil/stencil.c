/* Your simulation goes here. This is the only file to edit; examples/ has more of its kind.
 *
 * The heat equation, by explicit steps:   u' = u + alpha (west + east + south + north - 4 u)
 *
 *   make && ./stencil --nx 2000 --ny 1000 --steps 5000 --image u.png
 */

/* 1. What it works on. */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 1 /* the furthest that AT looks along any axis */
#define STENCIL_TYPE double
#define STENCIL_FIELDS u
#define STENCIL_PARAMETERS (alpha, 0.2, "diffusivity times dt / h^2; stable up to 0.25")
#include <ferry/stencil.h>

/* 2. A point's next values. AT(u, -1, 0) is u at its neighbour to the west. */
static void update(const point *p, next_values *next) {
  real u = AT(u, 0, 0);
  real around = (AT(u, -1, 0) + AT(u, 1, 0)) + (AT(u, 0, -1) + AT(u, 0, 1));
  next->u = u + p->alpha * (around - 4 * u);
}

/* 3. Its first values, for when no file gives them: a hot disc, and a warm west side. */
static void start(const point *p, start_values *first) {
  real x = (real)p->x / (real)p->nx - 0.5, y = (real)p->y / (real)p->ny - 0.5;
  first->u = x * x + y * y < 0.04 ? 1 : p->x == 0 ? 0.5 : 0.1;
}
