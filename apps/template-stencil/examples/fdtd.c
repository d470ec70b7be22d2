/* Light, by Yee's scheme, in a box of conducting walls. Those at the bottom and the top may have an
 * absorbing layer of CPML before them. `spectrum` is the Fourier transform of e[0] on a plane.
 *
 *   h_t = -curl e      permittivity e_t = curl h
 *
 * Lengths are in cells, and light crosses one in a unit of time. Keep dt below 0.57. e[a] lies at
 * the middle of a cell's edge along axis a, and h[a] at the middle of its face across that axis.
 *
 *   cp examples/fdtd.c stencil.c && make
 *   ./stencil --input-permittivity lens.npy --until 400 \
 *     --output-spectrum s.npy --write-slice :,:,20
 */
#define STENCIL_AXES 3
#define STENCIL_RADIUS 1
#define STENCIL_STAGES 2
#define STENCIL_TYPE float
#define STENCIL_FIELDS e[3], h[3]
#define STENCIL_REGIONAL of_e[2], of_h[2], spectrum[2] /* CPML's memory; real and imaginary */
#define STENCIL_CONSTANTS permittivity
#define STENCIL_SIDES "symmetric"
#define STENCIL_X_FACES e[1], e[2], h[0]
#define STENCIL_Y_FACES e[0], e[2], h[1]
#define STENCIL_Z_FACES e[0], e[1], h[2]
#define STENCIL_BOUNDARY
#define STENCIL_TIME_STEP 0.5
#define STENCIL_PARAMETERS                                                                         \
  (wavelength, 30, "of the source's strongest frequency, and of the spectrum"),                    \
      (damping, 2, "the rate of loss at the far end of an absorbing layer")
#define STENCIL_INTEGERS                                                                           \
  (layer, 12, "the thickness of those layers; 0: none"), (plane, 20, "the spectrum's z")
#define STENCIL_SIGNAL
#include <ferry/stencil.h>
#include <math.h>

#define HERE(field) AT(field, 0, 0, 0)
#define ALONG(field, axis, n)                                                                      \
  AT(field, (n) * ((axis) == 0), (n) * ((axis) == 1), (n) * ((axis) == 2))

static void regions(const point *p, region_values *where) {
  for (int k = 0; k < 2; k++) {
    where->of_e[k] = where->of_h[k] = STENCIL_LAYERS(2, p->layer, p->layer);
    where->spectrum[k] = STENCIL_PLANES(2, p->plane, 1);
  }
}

/* A slope along z as CPML stretches it in a layer, which is by its memory. */
static real stretched(const point *p, int ahead, real slope, real memory, real *next) {
  int z = (int)p->z, layer = (int)p->layer;
  int halves =
      z < layer ? 2 * (layer - 1 - z) + 1 - ahead : 2 * (z - (int)p->nz + layer) + 1 + ahead;
  real depth = (real)halves / (real)(2 * layer), loss = p->damping * p->dt * depth * depth * depth;
  *next = (memory - loss * slope) / (1 + loss);
  return slope + *next;
}

static void advance_h(const point *p, next_values *next) {
  real slope[3][3];
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++)
      slope[a][b] = a == b ? 0 : HERE(e[a]) - ALONG (e[a], b, -1);
  for (int a = 0; a < 2 && STENCIL_IN_REGION(of_e[0]); a++)
    slope[a][2] = stretched(p, 0, slope[a][2], HERE(of_e[a]), &next->of_e[a]);
  for (int a = 0; a < 3; a++) {
    int b = (a + 1) % 3, c = (a + 2) % 3;
    next->h[a] = HERE(h[a]) - p->dt * (slope[c][b] - slope[b][c]);
  }
  if (STENCIL_IN_REGION(spectrum[0])) {
    double turns = p->time / p->wavelength;
    real phase = (real)(2 * M_PI * (turns - floor(turns)));
    next->spectrum[0] = HERE(spectrum[0]) + p->dt * HERE(e[0]) * cosf(phase);
    next->spectrum[1] = HERE(spectrum[1]) - p->dt * HERE(e[0]) * sinf(phase);
  }
}

static void advance_e(const point *p, next_values *next) {
  real slope[3][3], rate = p->dt / HERE(permittivity);
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++)
      slope[a][b] = a == b ? 0 : ALONG (h[a], b, 1) - HERE(h[a]);
  for (int a = 0; a < 2 && STENCIL_IN_REGION(of_h[0]); a++)
    slope[a][2] = stretched(p, 1, slope[a][2], HERE(of_h[a]), &next->of_h[a]);
  for (int a = 0; a < 3; a++) {
    int b = (a + 1) % 3, c = (a + 2) % 3;
    next->e[a] = HERE(e[a]) + rate * (slope[c][b] - slope[b][c]);
  }
}

static void update(const point *p, next_values *next) {
  if (p->stage == 0)
    advance_h(p, next);
  else
    advance_e(p, next);
}

/* A conductor has no field along it. */
static void boundary(const point *p, int side, boundary_values *given) {
  (void)p;
  given->e[(side / 2 + 1) % 3] = given->e[(side / 2 + 2) % 3] = 0;
}

static void start(const point *p, start_values *first) {
  (void)p;
  first->permittivity = 1;
}

/* Ricker's wavelet, which peaks after one and a half periods. */
static double signal_at(const point *p) {
  double phase = M_PI * (p->time / p->wavelength - 1.5);
  return p->dt * (1 - 2 * phase * phase) * exp(-phase * phase);
}
