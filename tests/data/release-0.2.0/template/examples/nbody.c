/* Gravity between all pairs of n bodies, with G = 1, in steps of the semi-implicit Euler method.
 * The velocities stay on the devices. Copy this file over kernel.c.
 *
 *   ./loop --input-bodies b0.npy --input-velocities v0.npy --steps 1000 \
 *          --output-bodies b.npy --output-velocities v.npy
 *
 * A row of b0.npy is x, y, z and the mass; v0.npy has shape (n, 3).
 */
#include "loop.h"

#include <ferry/random.h>
#include <string.h>

enum { BODIES, VELOCITIES, MOVED };
enum { MASS = 3 };

typedef double body[4], velocity[3];

/* Every slice needs all the bodies. Each writes its own into a total that is otherwise zero, so the
 * sum over slices and ranks is the next step's table. */
static void kernel(ferry_slice *slice) {
  const double dt = 0.01, softening = 0.05;
  const body *bodies = slice->arrays[BODIES];
  velocity *v = slice->arrays[VELOCITIES];
  body *moved = slice->arrays[MOVED];
  int64_t begin = slice->begin, size = slice->size, n = slice->n;

#pragma omp target teams distribute parallel for map(to : bodies[0 : n])                           \
    map(tofrom : v[0 : size], moved[0 : n])
  for (int64_t i = 0; i < size; i++) {
    const double *me = bodies[begin + i];
    double pull[3] = {0};
    for (int64_t j = 0; j < n; j++) {
      double gap[3] = {bodies[j][0] - me[0], bodies[j][1] - me[1], bodies[j][2] - me[2]};
      double squared = gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2] + softening * softening;
      double strength = bodies[j][MASS] / (squared * sqrt(squared));
      for (int d = 0; d < 3; d++)
        pull[d] += strength * gap[d];
    }
    for (int d = 0; d < 3; d++) {
      v[i][d] += dt * pull[d];
      moved[begin + i][d] = me[d] + dt * v[i][d];
    }
    moved[begin + i][MASS] = me[MASS];
  }
}

const ferry_pipeline loop = {
    .kernel = kernel,
    .n = 1000,
    .arrays = {[BODIES] = {"bodies", FERRY_TABLE, .element_size = sizeof(body)},
               [VELOCITIES] = {"velocities", FERRY_IN_OUT, .element_size = sizeof(velocity),
                               .resident = true},
               [MOVED] = {"moved", FERRY_TOTAL, .element_size = sizeof(body)}}};

static void set_sizes(ferry_pipeline *p) {
  p->arrays[BODIES].table_size = p->arrays[MOVED].table_size = p->n;
}

static bool move_bodies(const ferry_pipeline *p, const double *totals) {
  (void)totals;
  memcpy(p->arrays[BODIES].data, p->arrays[MOVED].data, (size_t)p->n * sizeof(body));
  return true;
}

const loop_hook_set loop_hooks = {.steps = 5, .set_sizes = set_sizes, .after_step = move_bodies};

/* A round cloud of equal masses. */
void make_up(int array, int64_t index, void *element) {
  double *values = element;
  for (int d = 0; d < 3; d++)
    values[d] = ferry_random_normal(array, index, d);
  if (array == BODIES)
    values[MASS] = 0.001;
}
