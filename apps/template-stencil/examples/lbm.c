/* Slow flow through a porous solid, by the lattice Boltzmann method: D3Q19 with two relaxation
 * times, a body force along x, and bounce-back halfway to each solid point.
 *
 * Lengths are in points and times in steps. The total `permeability` is in points squared. Without
 * a mask, the solid is a square duct.
 *
 *   cp examples/lbm.c stencil.c && make && ./stencil --input-solid rock.tif --steps 1e5
 */
#define STENCIL_AXES 3
#define STENCIL_RADIUS 1
#define STENCIL_TYPE float
#define STENCIL_FIELDS f[19] /* after collision, less their weights, which keeps more digits */
#define STENCIL_MASKS solid
#define STENCIL_SIDES "periodic"
#define STENCIL_PARAMETERS (viscosity, 0.1, "kinematic"), (push, 1e-5, "the force per volume")
#define STENCIL_TOTALS (permeability, SUM), (porosity, SUM)
#include <ferry/stencil.h>

/* Directions i and i + 9 are opposite, and the last is at rest. */
#pragma omp declare target
static const int c[9][3] = {{1, 0, 0}, {0, 1, 0},  {0, 0, 1}, {1, 1, 0}, {1, -1, 0},
                            {1, 0, 1}, {1, 0, -1}, {0, 1, 1}, {0, 1, -1}};
#pragma omp end declare target

static real weight(int i) {
  return i < 3 ? 1.0f / 18 : 1.0f / 36;
}

/* What arrives at the point along each direction; from a solid, that is its own, turned round. A
 * GPU is quickest if the loads that most points need wait for no test. */
static void stream(const point *p, real f[19]) {
  bool from_solid[18], is_by_a_wall = false;
  for (int i = 0; i < 18; i++) {
    int sign = i < 9 ? -1 : 1, x = sign * c[i % 9][0], y = sign * c[i % 9][1],
        z = sign * c[i % 9][2];
    f[i] = AT(f[i], x, y, z);
    from_solid[i] = AT(solid, x, y, z);
    is_by_a_wall |= from_solid[i];
  }
  f[18] = AT(f[18], 0, 0, 0);
  for (int i = 0; is_by_a_wall && i < 18; i++)
    f[i] = from_solid[i] ? AT(f[(i + 9) % 18], 0, 0, 0) : f[i];
}

static void update(const point *p, next_values *next) {
  real f[19];
  stream(p, f);
  real density = f[18], u[3] = {p->push / 2, 0, 0};
  for (int i = 0; i < 9; i++) {
    density += f[i] + f[i + 9];
    for (int a = 0; a < 3; a++)
      if (c[i][a])
        u[a] += (real)c[i][a] * (f[i] - f[i + 9]);
  }

  /* With this pair of rates, a wall's place does not depend on the viscosity. */
  real even_rate = 1 / (0.5f + 3 * p->viscosity), odd_rate = 1 / (0.5f + 1 / (16 * p->viscosity));
  real still = density - 1.5f * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
  next->f[18] = f[18] + even_rate * (1.0f / 3 * still - f[18]);
  for (int i = 0; i < 9; i++) {
    real cu = 0;
    for (int a = 0; a < 3; a++)
      if (c[i][a])
        cu += (real)c[i][a] * u[a];
    real kick = (1 - odd_rate / 2) * 3 * weight(i) * (real)c[i][0] * p->push;
    real even = (f[i] + f[i + 9]) / 2, odd = (f[i] - f[i + 9]) / 2;
    even += even_rate * (weight(i) * (still + 4.5f * cu * cu) - even);
    odd += odd_rate * (3 * weight(i) * cu - odd) + kick;
    next->f[i] = even + odd;
    next->f[i + 9] = even - odd;
  }
  for (int i = 0; i < 19; i++)
    next->f[i] = AT(solid, 0, 0, 0) ? 0 : next->f[i];
}

static void start(const point *p, start_values *first) {
  if (!STENCIL_GIVEN(solid))
    first->solid = p->y == 0 || p->z == 0 ? 1 : 0;
}

/* Darcy's law: the mean velocity is the permeability times the force, over the viscosity. */
static void measure(const point *p, total_values *totals) {
  if (AT(solid, 0, 0, 0))
    return;
  double u = -p->push / 2, points = (double)(p->nx * p->ny * p->nz);
  for (int i = 0; i < 9; i++)
    u += (real)c[i][0] * (AT(f[i], 0, 0, 0) - AT(f[i + 9], 0, 0, 0));
  totals->permeability = u * p->viscosity / p->push / points;
  totals->porosity = 1 / points;
}
