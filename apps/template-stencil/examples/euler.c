/* Compressible flow between reflecting walls: Euler's equations for an ideal gas, by WENO5,
 * Rusanov's flux and SSP-RK3, with the time step from the CFL condition.
 *
 * The grid is 1 wide, with square cells. It starts as Sod's shock tube, whose membrane can lean.
 *
 *   cp examples/euler.c stencil.c && make && ./stencil --lean 1 --until 0.6 --image density.png
 */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 3
#define STENCIL_STAGES 6    /* three times: the fluxes, and then the cells */
#define STENCIL_FIELDS q[4] /* density, momentum along x and y, and energy */
#define STENCIL_TEMPORARIES east[4], north[4], q_at_first[4]
#define STENCIL_SIDES "symmetric"
#define STENCIL_BOUNDARY
#define STENCIL_ADAPTIVE_STEP
#define STENCIL_PARAMETERS                                                                         \
  (gamma, 1.4, "the ratio of specific heats"), (cfl, 0.8, "the Courant number"),                   \
      (lean, 0, "how far the membrane moves along x for each cell along y")
#define STENCIL_TOTALS (mass, SUM), (energy, SUM)
#include <ferry/stencil.h>
#include <math.h>

static real square(real a) {
  return a * a;
}

/* The value on the face between c and d, from the side of c. */
static real weno(real a, real b, real c, real d, real e) {
  real rough_0 = square(1e-6 + 13.0 / 12 * square(a - 2 * b + c) + square(a - 4 * b + 3 * c) / 4);
  real rough_1 = square(1e-6 + 13.0 / 12 * square(b - 2 * c + d) + square(b - d) / 4);
  real rough_2 = square(1e-6 + 13.0 / 12 * square(c - 2 * d + e) + square(3 * c - 4 * d + e) / 4);
  real w0 = rough_1 * rough_2, w1 = 6 * rough_0 * rough_2, w2 = 3 * rough_0 * rough_1;
  return (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)) /
         (6 * (w0 + w1 + w2));
}

/* Returns the speed of the fastest wave along that axis. */
static real flux_of(const point *p, const real q[4], int axis, real flux[4]) {
  real volume = 1 / q[0], u = q[1 + axis] * volume;
  real pressure = (p->gamma - 1) * (q[3] - (q[1] * q[1] + q[2] * q[2]) * volume / 2);
  for (int k = 0; k < 4; k++)
    flux[k] = u * q[k];
  flux[1 + axis] += pressure;
  flux[3] += u * pressure;
  return fabs(u) + sqrt(p->gamma * pressure * volume);
}

static bool is_gas(const real q[4]) {
  return q[0] > 0 && 2 * q[0] * q[3] > q[1] * q[1] + q[2] * q[2];
}

/* Through the face after the cell that is `shift` along the axis. Between two close jumps, WENO may
 * overshoot to a negative density or pressure; the cells' own values then take its place. */
static void face_flux(const point *p, int axis, int shift, real flux[4]) {
  real v[4][6], left[4], right[4], from_left[4], from_right[4];
  for (int k = 0; k < 4; k++) {
    for (int n = 0; n < 6; n++)
      v[k][n] = axis == 0 ? AT(q[k], shift + n - 2, 0) : AT(q[k], 0, shift + n - 2);
    left[k] = weno(v[k][0], v[k][1], v[k][2], v[k][3], v[k][4]);
    right[k] = weno(v[k][5], v[k][4], v[k][3], v[k][2], v[k][1]);
  }
  bool has_overshot = !is_gas(left) || !is_gas(right);
  for (int k = 0; k < 4; k++) {
    left[k] = has_overshot ? v[k][2] : left[k];
    right[k] = has_overshot ? v[k][3] : right[k];
  }
  real speed = fmax(flux_of(p, left, axis, from_left), flux_of(p, right, axis, from_right));
  for (int k = 0; k < 4; k++)
    flux[k] = (from_left[k] + from_right[k] - speed * (right[k] - left[k])) / 2;
}

/* No cell has the faces on the west and south sides, so the cell beside each works it out. */
static void advance_cell(const point *p, next_values *next) {
  real west[4], south[4];
  for (int k = 0; k < 4; k++) {
    west[k] = AT(east[k], -1, 0);
    south[k] = AT(north[k], 0, -1);
  }
  if (p->x == 0)
    face_flux(p, 0, -1, west);
  if (p->y == 0)
    face_flux(p, 1, -1, south);
  real kept = p->stage == 1 ? 0 : p->stage == 3 ? 3.0 / 4 : 1.0 / 3;
  for (int k = 0; k < 4; k++) {
    real outflow = (AT(east[k], 0, 0) - west[k]) + (AT(north[k], 0, 0) - south[k]);
    real moved = AT(q[k], 0, 0) - p->dt * (real)p->nx * outflow;
    next->q[k] = p->stage == 1 ? moved : moved + kept * (AT(q_at_first[k], 0, 0) - moved);
  }
}

static void update(const point *p, next_values *next) {
  if (p->stage % 2) {
    advance_cell(p, next);
    return;
  }
  face_flux(p, 0, 0, next->east);
  face_flux(p, 1, 0, next->north);
  for (int k = 0; p->stage == 0 && k < 4; k++)
    next->q_at_first[k] = AT(q[k], 0, 0);
}

/* No gas crosses a wall. */
static void boundary(const point *p, int side, boundary_values *given) {
  (void)p;
  given->q[1 + side / 2] = 0;
}

static double time_step(const point *p) {
  real q[4], flux[4];
  for (int k = 0; k < 4; k++)
    q[k] = AT(q[k], 0, 0);
  return p->cfl / (real)p->nx / (flux_of(p, q, 0, flux) + flux_of(p, q, 1, flux));
}

static void start(const point *p, start_values *first) {
  bool is_dense = 2 * (real)p->x + p->lean * (real)(2 * p->y - p->ny) < (real)p->nx;
  first->q[0] = is_dense ? 1 : 0.125;
  first->q[3] = (is_dense ? 1 : 0.1) / (p->gamma - 1);
}

static void measure(const point *p, total_values *totals) {
  totals->mass = AT(q[0], 0, 0) / square((real)p->nx);
  totals->energy = AT(q[3], 0, 0) / square((real)p->nx);
}
