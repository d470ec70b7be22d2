#define STENCIL_AXES 1
#define STENCIL_RADIUS 1
#define STENCIL_FIELDS u
#define STENCIL_SIDES "periodic"
#define STENCIL_PARAMETERS (viscosity, 0.2, "in points squared per step")
#include <ferry/stencil.h>

static void update(const point *p, next_values *next) {
  real u = AT(u, 0), west = AT(u, -1), east = AT(u, 1);
  next->u = u - (east * east - west * west) / 4 + p->viscosity * (west - 2 * u + east);
}

static void start(const point *p, start_values *first) {
  first->u = p->x < p->nx / 2 ? 0.3 : 0.1;
}
