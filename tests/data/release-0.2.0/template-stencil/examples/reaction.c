/* Gray and Scott's reaction, in which v feeds on u and both diffuse:
 *
 *   u_t = du (u_xx + u_yy) - u v^2 + feed (1 - u)
 *   v_t = dv (v_xx + v_yy) + u v^2 - (feed + kill) v
 *
 *   cp examples/reaction.c stencil.c && make && ./stencil --steps 5000 --image u.png
 */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 1
#define STENCIL_TYPE float
#define STENCIL_FIELDS u, v
#define STENCIL_SIDES "periodic"
#define STENCIL_PARAMETERS                                                                         \
  (du, 0.16, "u's diffusivity"), (dv, 0.08, "v's diffusivity"),                                    \
      (feed, 0.035, "the rate at which u is supplied"), (kill, 0.06, "the rate at which v decays")
#include <ferry/stencil.h>

#define AROUND(f) ((AT(f, -1, 0) + AT(f, 1, 0)) + (AT(f, 0, -1) + AT(f, 0, 1)))

/* The terms in u and v are gathered: factors of parameters alone are worked out only once. */
static void update(const point *p, next_values *next) {
  real u = AT(u, 0, 0), v = AT(v, 0, 0), reaction = u * v * v;
  next->u = (1 - 4 * p->du - p->feed) * u + p->du * AROUND(u) - reaction + p->feed;
  next->v = (1 - 4 * p->dv - p->feed - p->kill) * v + p->dv * AROUND(v) + reaction;
}

/* Seeds of v in a scattered quarter of all squares of 8 x 8 points. */
static void start(const point *p, start_values *first) {
  uint32_t square = (uint32_t)(p->x / 8 * 7919 + p->y / 8 * 104729);
  bool seed = square * square * 2654435761U >> 30 == 0;
  first->u = seed ? 0.5f : 1;
  first->v = seed ? 0.25f : 0.001f;
}
