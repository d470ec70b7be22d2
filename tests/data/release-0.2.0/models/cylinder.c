/* D2Q9 BGK, Schaefer-Turek 2D-1 (Re 20; Cd 5.5795). Fields hold post-collision values (pull).
 * nx = 22 d + 2, ny = 4.1 d + 2: the frozen outer layer is the wall, inlet and outlet. */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 1
#define STENCIL_FIELDS f0, f1, f2, f3, f4, f5, f6, f7, f8
#define STENCIL_CONSTANTS solid
#define STENCIL_PARAMETERS (d, 10, "diameter"), (umax, 0.09, "inflow peak"), (re, 20, "Reynolds")
#define STENCIL_TOTALS (cd, SUM), (cl, SUM)
#include <ferry/stencil.h>
/* i, cx, cy, opposite, weight: fields cannot be indexed, so every loop over i is a macro */
#define EACH(X)                                                                                    \
  X(0, 0, 0, 0, 4. / 9)                                                                            \
  X(1, 1, 0, 3, 1. / 9)                                                                            \
  X(2, 0, 1, 4, 1. / 9)                                                                            \
  X(3, -1, 0, 1, 1. / 9)                                                                           \
  X(4, 0, -1, 2, 1. / 9) X(5, 1, 1, 7, 1. / 36) X(6, -1, 1, 8, 1. / 36) X(7, -1, -1, 5, 1. / 36)   \
      X(8, 1, -1, 6, 1. / 36)
static real inflow(const point *p, real y) {
  real s = (y - 0.5) / (p->ny - 2);
  return 4 * p->umax * s * (1 - s);
}
static real eq(real w, real cu, real rho, real uu) {
  return w * (rho + 3 * cu + 4.5 * cu * cu - 1.5 * uu);
}
static void update(const point *p, next_values *next) {
  real f[9], rho = 0, u = 0, v = 0, u0 = 0, v0 = 0;
#define OWN(i, cx, cy, o, w)                                                                       \
  u0 += cx * AT(f##i, 0, 0);                                                                       \
  v0 += cy * AT(f##i, 0, 0);
  EACH(OWN)
#define PULL(i, cx, cy, o, w)                                                                      \
  f[i] = AT(solid, -(cx), -(cy)) ? AT(f##o, 0, 0) : AT(f##i, -(cx), -(cy));                        \
  if (cx > 0 && p->x == 1)                                                                         \
    f[i] = AT(f##o, 0, 0) + 6 * w * inflow(p, p->y - 0.5 * cy);                                    \
  if (cx < 0 && p->x == p->nx - 2) {                                                               \
    real cu = cx * u0 + cy * v0;                                                                   \
    f[i] = -AT(f##o, 0, 0) + 2 * w * (1 + 4.5 * cu * cu - 1.5 * (u0 * u0 + v0 * v0));              \
  }                                                                                                \
  rho += f[i];                                                                                     \
  u += cx * f[i];                                                                                  \
  v += cy * f[i];
  EACH(PULL)
  real omega = 1 / (0.5 + 2 * p->umax * p->d / p->re), uu = u * u + v * v;
#define COLLIDE(i, cx, cy, o, w)                                                                   \
  next->f##i = AT(solid, 0, 0) ? w : f[i] + omega * (eq(w, cx * u + cy * v, rho, uu) - f[i]);
  EACH(COLLIDE)
}
static void start(const point *p, start_values *first) {
  real x = p->x - 0.5 - 2 * p->d, y = p->y - 0.5 - 2 * p->d;
  first->solid = p->y == 0 || p->y == p->ny - 1 ? 1 : 4 * (x * x + y * y) < p->d * p->d ? 2 : 0;
  real u = first->solid ? 0 : inflow(p, p->y);
#define INIT(i, cx, cy, o, w) first->f##i = eq(w, cx * u, 1, u * u);
  EACH(INIT)
}
static void measure(const point *p, total_values *t) {
  real fx = 0, fy = 0, mean = 2 * p->umax / 3;
#define HIT(i, cx, cy, o, w)                                                                       \
  if (!AT(solid, 0, 0) && AT(solid, cx, cy) == 2) {                                                \
    fx += 2 * cx * AT(f##i, 0, 0);                                                                 \
    fy += 2 * cy * AT(f##i, 0, 0);                                                                 \
  }
  EACH(HIT)
  t->cd = 2 * fx / (mean * mean * p->d);
  t->cl = 2 * fy / (mean * mean * p->d);
}
static bool finished(const point *p, const total_values *t) {
  return false;
}
