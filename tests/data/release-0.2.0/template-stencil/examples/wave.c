/* Sound in two layers, of fourth order in space:   u_tt + loss u_t = speed^2 (u_xx + u_yy) + source
 * Lengths are in points and times in steps. Keep the speed below 0.55.
 *
 *   cp examples/wave.c stencil.c && make
 *   ./stencil --steps 500 --probes 300,250:400,250 --traces traces.npy --image u.png
 */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 2
#define STENCIL_TYPE float
#define STENCIL_FIELDS u
#define STENCIL_HISTORY u
#define STENCIL_CONSTANTS speed
#define STENCIL_PARAMETERS                                                                         \
  (period, 40, "of the source's strongest frequency, in steps"),                                   \
      (layer, 40, "the width of the absorbing layer, in points; 0: none"),                         \
      (damping, 1e-4, "its loss per step, over the square of the depth into it")
#define STENCIL_SIGNAL
#include <ferry/stencil.h>
#include <math.h>

#define RING(r) ((AT(u, -(r), 0) + AT(u, r, 0)) + (AT(u, 0, -(r)) + AT(u, 0, r)))

/* The absorbing layer along one axis. A GPU is quicker with int than with int64_t. */
static real loss(const point *p, int64_t at, int64_t size) {
  int before = (int)at, after = (int)size - 1 - before;
  real depth = p->layer - (real)(before < after ? before : after);
  return depth > 0 ? p->damping * depth * depth : 0;
}

static void update(const point *p, next_values *next) {
  real u = AT(u, 0, 0), speed = AT(speed, 0, 0);
  real laplacian = 4.0f / 3 * RING(1) - 1.0f / 12 * RING(2) - 5 * u;
  real kept = 1 - loss(p, p->x, p->nx) - loss(p, p->y, p->ny);
  next->u = u + kept * (u - AT(u_before, 0, 0)) + speed * speed * laplacian;
}

static void start(const point *p, start_values *first) {
  first->u = 1e-20f; /* with 0, denormal numbers run ahead of the wave, and slow a CPU down */
  first->speed = 3 * p->y < p->ny ? 0.5f : 0.35f;
}

/* Ricker's wavelet, which peaks after one and a half periods. */
static double signal_at(const point *p) {
  double phase = M_PI * ((double)p->step / p->period - 1.5);
  return (1 - 2 * phase * phase) * exp(-phase * phase);
}
