"""A simulation and a solve, as a user of an installed Ferry would write them."""
import ferry
import numpy as np

sim = ferry.Simulation("""
#define STENCIL_AXES 1
#define STENCIL_RADIUS 1
#define STENCIL_FIELDS u
#include <ferry/stencil.h>
static void update(const point *p, next_values *next) { next->u = AT(u, -1); }
static void start(const point *p, start_values *first) { first->u = p->x; }
""", shape=9, bc="periodic", flags="-O0")
sim.advance(4)
assert np.array_equal(sim["u"], np.roll(np.arange(9), 4))
assert round(ferry.solve(np.ones((65, 65)))[32, 32], 4) == 0.0737
