/* Conserved noise on faces: each face's number is drawn twice, and the periodic wrap is by hand. */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 2
#define STENCIL_FIELDS c
#define STENCIL_SIDES "periodic"
#define STENCIL_PARAMETERS (dt, 0.01, "step"), (kt, 0.01, "temperature"), (seed, 1, "of the noise")
#define STENCIL_TOTALS (mass, SUM)
#include <ferry/random.h>
#include <ferry/stencil.h>
#define LAP(F, x, y) (F(x - 1, y) + F(x + 1, y) + F(x, y - 1) + F(x, y + 1) - 4 * F(x, y))
#define C(x, y) AT(c, x, y)
#define MU(x, y)                                                                                   \
  (C(x, y) * C(x, y) * C(x, y) - C(x, y) -                                                         \
   (C(x - 1, y) + C(x + 1, y) + C(x, y - 1) + C(x, y + 1) - 4 * C(x, y)))
static real kick(const point *p, int dx, int dy, int axis) {
  return ferry_random_normal(p->seed,
                             (p->x + dx + p->nx) % p->nx + (p->y + dy + p->ny) % p->ny * p->nx,
                             2 * p->step + axis);
}
static void update(const point *p, next_values *next) {
  next->c = C(0, 0) + p->dt * LAP(MU, 0, 0) +
            sqrt(2 * p->kt * p->dt) *
                (kick(p, 0, 0, 0) - kick(p, -1, 0, 0) + kick(p, 0, 0, 1) - kick(p, 0, -1, 1));
}
static void start(const point *p, start_values *first) {
  first->c = 0.1;
}
static void measure(const point *p, total_values *t) {
  t->mass = C(0, 0);
}
static bool finished(const point *p, const total_values *t) {
  return false;
}
