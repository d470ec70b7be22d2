/* A whole program whose stages use arrays of fields in every way: in place, from afar, as
 * temporaries, with a history, and at one rare point. tests/test_stencil_fields.py has it in NumPy.
 */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 2
#define STENCIL_STAGES 3
#define STENCIL_FIELDS a[3], b, h[2]
#define STENCIL_TEMPORARIES flux[2], late
#define STENCIL_HISTORY h
#define STENCIL_CONSTANTS c[2][2]
#define STENCIL_INTEGERS (mistake, 0, "")
#define STENCIL_TOTALS (sum, SUM), (most, MAX)
#include "ferry/stencil.h"

static void update(const point *p, next_values *next) {
  bool is_rare = p->x == 5 && p->y == 4 && p->step == 3;
  if (p->stage == 0) {
    for (int k = 0; k < 2; k++)
      next->flux[k] = AT(c[k][1], 1, 0) * (AT(a[k], 2, 0) - AT(a[k], 0, -1)) + AT(flux[k], 1, 0);
    if (p->mistake != 1 || !is_rare)
      next->b = 0.5 * AT(b, 0, 0) + 0.25 * AT(a[2], 0, 0);
  } else if (p->stage == 1) {
    for (int k = 0; k < 2; k++)
      next->a[k] = AT(a[k], 0, 0) + 0.25 * (AT(flux[k], -1, 0) - AT(flux[k], 0, 0));
    next->a[1] += is_rare && p->mistake == 2 && !omp_is_initial_device();
    next->a[1] /= !is_rare || p->mistake != 3;
    if (is_rare)
      next->late = (real)(STENCIL_INDEX(-1, 2) % 5);
  } else {
    next->a[2] = 0.5 * AT(a[2], 1, 1) + 0.25 * AT(a[0], -1, 0) + AT(late, 0, 1);
    for (int k = 0; k < 2; k++)
      next->h[k] = 0.5 * AT(h_before[1 - k], 0, 1) + 0.125 * AT(b, 0, 0) + AT(c[1][0], 0, 0);
  }
}

static void start(const point *p, start_values *first) {
  first->a[1] = (real)p->x;
  first->h[1] = STENCIL_GIVEN(c) ? first->c[1][1] : (real)STENCIL_INDEX(-1, 2);
}

static void measure(const point *p, total_values *totals) {
  totals->sum = AT(a[0], 0, 0) + AT(flux[0], 0, 0);
  totals->most = AT(h[1], 1, 0);
}
