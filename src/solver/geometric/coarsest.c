/* The coarsest of the uniform or stored levels, as a system for cholesky.c. */
#include "levels.h"

#include "solver/cholesky.h"

#include <stdlib.h>

enum { MOST_ENTRIES = 40000 /* in the envelope, about */ };

typedef struct {
  const level_fields *level;
  int number_step[AXES];
  float *stored; /* on the host */
} coarsest_solver;

static double longest_axis(const grid_axis *axes) {
  return (double)greater(axes[0].points, greater(axes[1].points, axes[2].points));
}

level_role finish_decomposition(grid_decomposition *decomposition) {
  double all = 1;
  for (grid_axis *axis = decomposition->axes; axis < decomposition->axes + AXES; axis++) {
    all *= (double)axis->points;
    if (axis->points == 1)
      axis->low = axis->high = FERRY_FIXED;
  }
  return all <= MOST_FACTORED && all * all / longest_axis(decomposition->axes) <= MOST_ENTRIES
             ? COARSEST
             : IN_STAGES;
}

/* The longest axis varies slowest, which keeps the envelope narrow. */
static void number_points(coarsest_solver *c) {
  const ferry_grid *grid = c->level->grid;
  int size[AXES], longest = 0, step = 1;
  for (int a = 0; a < AXES; a++) {
    size[a] = (int)box_size(grid->subdomain, a);
    longest = size[a] > size[longest] ? a : longest;
  }
  for (int k = 1; k <= AXES; step *= size[(longest + k++) % AXES])
    c->number_step[(longest + k) % AXES] = step;
}

static int index_of(const coarsest_solver *c, int number, int axis) {
  return number / c->number_step[axis] % (int)box_size(c->level->grid->subdomain, axis);
}

/* -1 beyond a side. */
static int neighbour_of(const coarsest_solver *c, int number, int offset) {
  int neighbour = 0;
  for (int a = 0; a < AXES; a++) {
    const grid_axis *axis = &c->level->grid->decomposition.axes[a];
    int index = index_of(c, number, a) + offset_along(offset, a), size = (int)axis->points;
    if ((index < 0 || index >= size) && axis->low != FERRY_PERIODIC)
      return -1;
    neighbour += (index + size) % size * c->number_step[a];
  }
  return neighbour;
}

static axis_row uniform_row(const coarsest_solver *c, int number, int axis) {
  const uniform_operator *op = &c->level->op.uniform;
  bool is_layer = axis == c->level->grid->axes - 1;
  return axis_row_at(axis == 0  ? &op->x
                     : is_layer ? &op->layer
                                : &op->row,
                     index_of(c, number, axis));
}

static double volume_of(const coarsest_solver *c, int number) {
  double volume = 1;
  for (int a = 0; a < AXES && volume > 0 && !c->level->op.is_stored; a++)
    volume *= uniform_row(c, number, a).volume;
  return volume;
}

/* To any offset but CENTRE, times the volume. */
static double link_of(const coarsest_solver *c, const unknown *u, int number, int offset) {
  const level_operator *op = &c->level->op;
  if (op->is_stored) {
    stored_operator on_host = {c->stored, op->stored.length, op->stored.present};
    const float *links = offset > CENTRE ? link_field(&on_host, offset) : NULL;
    return links ? links[u->at] : 0;
  }
  for (int a = 0, step = 1; a < AXES; a++, step *= 3)
    if (abs(offset - CENTRE) == step) {
      axis_row along = uniform_row(c, number, a);
      return u->volume * (offset < CENTRE ? along.low : along.high);
    }
  return 0;
}

static void assemble(small_system *system, const void *context) {
  const coarsest_solver *c = context;
  const level_operator *op = &c->level->op;
  const grid_part *part = c->level->grid->parts;
  for (int i = 0; i < system->count; i++) {
    unknown *u = &system->unknowns[i];
    u->volume = volume_of(c, i);
    u->at = part->origin;
    for (int a = 0; a < AXES; a++)
      u->at += index_of(c, i, a) * part->stride[a];
  }
  for (int i = 0; i < system->count; i++) {
    unknown *u = &system->unknowns[i];
    u->sum = op->is_stored ? c->stored[u->at] : u->volume * op->uniform.shift;
    for (int offset = 0; offset < OFFSETS; offset++) {
      double link = link_of(c, u, i, offset);
      int j = link != 0 ? neighbour_of(c, i, offset) : i;
      if (j != i && (j < 0 || system->unknowns[j].volume == 0))
        u->sum += link;
      else if (j != i && offset > CENTRE)
        link_unknowns(system, i, j, link);
    }
  }
}

/* Neighbours are up to two layers apart, and round a periodic axis one layer meets all. */
static factor factor_of(const hierarchy *h, layout *m) {
  const ferry_grid *grid = h->levels[h->count - 1].own.grid;
  int64_t count = box_points(grid->subdomain);
  int64_t layer = count / (int64_t)longest_axis(grid->decomposition.axes);
  return lay_out_factor(h->solver->queue->device, count, count * lesser(count, 3 * layer), m);
}

void coarsest_lay_out(hierarchy *h, layout *m) {
  h->coarsest = (char *)factor_of(h, m).rows;
}

void coarsest_set_up(hierarchy *h, ferry_error *error) {
  ferry_queue *queue = h->solver->queue;
  const level_fields *l = &h->levels[h->count - 1].own;
  factor f = factor_of(h, &(layout){h->coarsest});
  if (!f.count)
    return;
  int64_t stored =
      l->op.is_stored ? (1 + __builtin_popcount(l->op.stored.present)) * field_length(l->grid) : 0;
  coarsest_solver c = {l, .stored = ferry_allocate(stored, sizeof(float), error)};
  number_points(&c);
  if (stored && !error->status)
    ferry_queue_fetch(queue, c.stored, field_storage(l->grid, l->op.stored.fields, sizeof(float)),
                      stored * (int64_t)sizeof(float), error);
  if (!error->status)
    factorise(queue, &f, assemble, &c, error);
  free(c.stored);
}

void coarsest_solve(hierarchy *h, level *l) {
  solve_factored(h->solver->queue, factor_of(h, &(layout){h->coarsest}),
                 field_storage(l->own.grid, l->own.b, sizeof(float)),
                 field_storage(l->own.grid, l->own.x, sizeof(float)));
}
