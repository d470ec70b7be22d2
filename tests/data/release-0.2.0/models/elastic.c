/* Velocity-stress, staggered, 4th order; free surface by stress imaging at z = 2; Cerjan sponge,
 * because CPML's 18 memory variables make 30 fields. dt = h = 1. */
#define STENCIL_AXES 3
#define STENCIL_RADIUS 2
#define STENCIL_STAGES 2
#ifndef STENCIL_TYPE
#define STENCIL_TYPE float
#endif
#define STENCIL_FIELDS vx, vy, vz, sxx, syy, szz, sxy, sxz, syz
#define STENCIL_CONSTANTS b, lam, mu
#define STENCIL_PARAMETERS                                                                         \
  (layer, 8, "sponge"), (damping, 0.002, "its strength"), (surface, 1, "0: none"),                 \
      (adjoint, 0, "1: stresses first")
#include <ferry/stencil.h>
#define C1 ((real)9 / 8)
#define C2 ((real)1 / 24)
#define V(f) AT(f, 0, 0, 0)
#define D(f, x, y, z, s)                                                                           \
  (C1 * (AT(f, s * x, s * y, s * z) - AT(f, (s - 1) * x, (s - 1) * y, (s - 1) * z)) -              \
   C2 * (AT(f, (s + 1) * x, (s + 1) * y, (s + 1) * z) -                                            \
         AT(f, (s - 2) * x, (s - 2) * y, (s - 2) * z)))
#define DX(f, s) D(f, 1, 0, 0, s)
#define DY(f, s) D(f, 0, 1, 0, s)
#define DZ(f, s) D(f, 0, 0, 1, s)
static real loss(const point *p, int gap) {
  real d = p->layer + 2 - gap;
  return d > 0 ? p->damping * d * d : 0;
}
static void update(const point *p, next_values *next) {
  int k = p->surface ? (int)p->z - 2 : 9; /* depth below the surface */
  real g = 1 - loss(p, p->x) - loss(p, p->nx - 1 - p->x) - loss(p, p->y) -
           loss(p, p->ny - 1 - p->y) - loss(p, p->nz - 1 - p->z) - (p->surface ? 0 : loss(p, p->z));
  if (p->stage == p->adjoint) {
    /* no odd mirror, so the images are written out */
#define IMAGE(f)                                                                                   \
  (k == 0   ? 2 * (C1 * V(f) - C2 * AT(f, 0, 0, 1))                                                \
   : k == 1 ? C1 * (V(f) - AT(f, 0, 0, -1)) - C2 * (AT(f, 0, 0, 1) + AT(f, 0, 0, -1))              \
            : DZ(f, 0))
    real zz =
        k == 0 ? C1 * AT(szz, 0, 0, 1) - C2 * (AT(szz, 0, 0, 2) + AT(szz, 0, 0, 1)) : DZ(szz, 1);
    next->vx = g * (V(vx) + V(b) * (DX(sxx, 1) + DY(sxy, 0) + IMAGE(sxz)));
    next->vy = g * (V(vy) + V(b) * (DX(sxy, 0) + DY(syy, 1) + IMAGE(syz)));
    next->vz = g * (V(vz) + V(b) * (DX(sxz, 0) + DY(syz, 0) + zz));
  } else {
    real l = V(lam), m = V(mu), ex = DX(vx, 0), ey = DY(vy, 0);
    real ez = k == 0   ? -l / (l + 2 * m) * (ex + ey)
              : k == 1 ? V(vz) - AT(vz, 0, 0, -1)
                       : DZ(vz, 0),
         tr = l * (ex + ey + ez);
    next->sxx = g * (V(sxx) + tr + 2 * m * ex);
    next->syy = g * (V(syy) + tr + 2 * m * ey);
    next->szz = k == 0 ? 0 : g * (V(szz) + tr + 2 * m * ez);
    next->sxy = g * (V(sxy) + m * (DY(vx, 1) + DX(vy, 1)));
    next->sxz = g * (V(sxz) + m * ((k == 0 ? AT(vx, 0, 0, 1) - V(vx) : DZ(vx, 1)) + DX(vz, 1)));
    next->syz = g * (V(syz) + m * ((k == 0 ? AT(vy, 0, 0, 1) - V(vy) : DZ(vy, 1)) + DY(vz, 1)));
  }
}
static void start(const point *p, start_values *first) {
  first->b = 1;
  first->lam = first->mu = 0.0625;
}
