/* Elastic waves in a half space: velocity and stress on a staggered grid, of fourth order in space.
 * The top is a free surface, and the other sides absorb by CPML.
 *
 *   v_t = buoyancy div s      s_t = lambda div v I + mu (grad v + grad v^T)
 *
 * Lengths are in cells and times in steps. Keep the speed of P waves below 0.49. The normal
 * stresses lie at the cells' centres, and v[a] half a cell further along axis a, so the top layer
 * of v[2] is on the surface. A source on a velocity is a force, and three on `normal` are an
 * explosion.
 *
 *   cp examples/elastic.c stencil.c && make
 *   ./stencil --sources 'v[2]@50,50,90' --probes 'v[2]@70.5,50,99' --traces seismogram.csv
 */
#define STENCIL_AXES 3
#define STENCIL_RADIUS 2
#define STENCIL_STAGES 2
#define STENCIL_TYPE float
#define STENCIL_FIELDS v[3], normal[3], shear[3]     /* shear[a] is between the other two axes */
#define STENCIL_REGIONAL of_stress[3][3], of_v[3][3] /* CPML's memory of each derivative */
#define STENCIL_CONSTANTS buoyancy, lambda, mu
#define STENCIL_SIDES "symmetric"
#define STENCIL_X_FACES v[0], shear[1], shear[2]
#define STENCIL_Y_FACES v[1], shear[0], shear[2]
#define STENCIL_Z_FACES v[2], shear[0], shear[1]
#define STENCIL_BOUNDARY
#define STENCIL_PARAMETERS                                                                         \
  (period, 60, "of the source's strongest frequency, in steps"),                                   \
      (damping, 0.4, "the loss per step at the far end of an absorbing layer")
#define STENCIL_INTEGERS (layer, 16, "the thickness of those layers; 0: none")
#define STENCIL_SIGNAL
#include <ferry/stencil.h>
#include <math.h>

/* Along that axis, half a cell ahead of the field's value at this point, or else behind it. */
#define ALONG(field, axis, n)                                                                      \
  AT(field, (n) * ((axis) == 0), (n) * ((axis) == 1), (n) * ((axis) == 2))
#define SLOPE(field, axis, ahead)                                                                  \
  (9.0f / 8 * (ALONG (field, axis, ahead) - ALONG (field, axis, (ahead) - 1)) -                    \
   1.0f / 24 * (ALONG (field, axis, (ahead) + 1) - ALONG (field, axis, (ahead) - 2)))

static void regions(const point *p, region_values *where) {
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++)
      where->of_stress[a][b] = where->of_v[a][b] =
          STENCIL_LAYERS(b, p->layer, b == 2 ? 0 : p->layer);
}

/* A slope as CPML stretches it in a layer, which is by its memory. */
static real stretched(const point *p, int axis, int ahead, real slope, real memory, real *next) {
  if (!STENCIL_IN_REGION(of_v[0][axis]))
    return slope;
  int at = (int)(axis == 0 ? p->x : axis == 1 ? p->y : p->z), layer = (int)p->layer;
  int size = (int)(axis == 0 ? p->nx : p->ny);
  int halves = at < layer ? 2 * (layer - 1 - at) + 1 - ahead : 2 * (at - size + layer) + 1 + ahead;
  real depth = (real)halves / (real)(2 * layer), loss = p->damping * depth * depth;
  real shift = 3 / p->period * (1 - depth);
  *next = (memory - loss * slope) / (1 + loss + shift);
  return slope + *next;
}

static void accelerate(const point *p, next_values *next) {
  for (int a = 0; a < 3; a++) {
    real force = 0;
    for (int b = 0; b < 3; b++) {
      real slope = a == b ? SLOPE(normal[a], b, 1) : SLOPE(shear[3 - a - b], b, 0);
      force += stretched(p, b, a == b, slope, AT(of_stress[a][b], 0, 0, 0), &next->of_stress[a][b]);
    }
    next->v[a] = AT(v[a], 0, 0, 0) + AT(buoyancy, 0, 0, 0) * force;
  }
}

static void strain(const point *p, next_values *next) {
  real slope[3][3], mu = AT(mu, 0, 0, 0);
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++)
      slope[a][b] = stretched(p, b, a != b, SLOPE(v[a], b, a != b), AT(of_v[a][b], 0, 0, 0),
                              &next->of_v[a][b]);
  real swelling = AT(lambda, 0, 0, 0) * (slope[0][0] + slope[1][1] + slope[2][2]);
  for (int a = 0; a < 3; a++) {
    int b = (a + 1) % 3, c = (a + 2) % 3;
    next->normal[a] = AT(normal[a], 0, 0, 0) + (swelling + 2 * mu * slope[a][a]);
    next->shear[a] = AT(shear[a], 0, 0, 0) + mu * (slope[b][c] + slope[c][b]);
  }
}

static void update(const point *p, next_values *next) {
  if (p->stage == 0)
    accelerate(p, next);
  else
    strain(p, next);
}

/* No force acts across the top. The ground slides along the other sides, behind their layers. */
static void boundary(const point *p, int side, boundary_values *given) {
  (void)p;
  int a = side / 2;
  given->shear[(a + 1) % 3] = given->shear[(a + 2) % 3] = 0;
  if (side == STENCIL_TOP)
    given->normal[2] = 0;
  else
    given->v[a] = 0;
}

/* Unless files give it: P waves at 0.433 cells a step, and S waves at 0.25. */
static void start(const point *p, start_values *first) {
  (void)p;
  first->buoyancy = 1;
  first->lambda = first->mu = 0.0625f;
}

/* Ricker's wavelet, which peaks after one and a half periods. */
static double signal_at(const point *p) {
  double phase = M_PI * ((double)p->step / p->period - 1.5);
  return (1 - 2 * phase * phase) * exp(-phase * phase);
}
