/* The potential between electrodes of any shape, in an insulated plate:   u_xx + u_yy = 0
 * A mask marks the points that are held, and the totals end the run once u has settled.
 *
 *   cp examples/electrodes.c stencil.c && make && ./stencil --size 200 --steps 1e6 --image u.png
 *   ./stencil --input-held mask.npy --input-u voltages.npy --steps 1e6 --output u.npy
 */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 1
#define STENCIL_FIELDS u
#define STENCIL_CONSTANTS held
#define STENCIL_SIDES "neumann"
#define STENCIL_PARAMETERS (tolerance, 1e-7, "stop when a step changes no point by as much")
#define STENCIL_TOTALS (change, MAX)
#include <ferry/stencil.h>
#include <math.h>

static real relaxed(const point *p) {
  real around = (AT(u, -1, 0) + AT(u, 1, 0)) + (AT(u, 0, -1) + AT(u, 0, 1));
  return AT(held, 0, 0) != 0 ? AT(u, 0, 0) : 0.2 * (AT(u, 0, 0) + around);
}

static void update(const point *p, next_values *next) {
  next->u = relaxed(p);
}

/* A disc at 1, and a bar at -1. */
static void start(const point *p, start_values *first) {
  real x = (real)p->x / (real)p->nx - 0.3, y = (real)p->y / (real)p->ny - 0.5;
  bool disc = x * x + y * y < 0.01, bar = fabs(x - 0.4) < 0.04 && fabs(y) < 0.3;
  first->held = disc || bar;
  first->u = disc ? 1 : bar ? -1 : 0.1;
}

static void measure(const point *p, total_values *totals) {
  totals->change = fabs(relaxed(p) - AT(u, 0, 0));
}

static bool finished(const point *p, const total_values *totals) {
  return totals->change < p->tolerance;
}
