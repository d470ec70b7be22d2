/* Levels for coefficients that vary: each halves one axis. Interpolation follows the coefficients,
 * and the coarse operator is the fine one between it and its transpose.
 *
 * A level halves its most strongly coupled axis, so the coarse ones follow jumps, inactive cells
 * and flat cells. Where the axes couple about equally, the levels right below the finest have no
 * sweeps. That saves a third of a cycle, and costs about one iteration in ten. */
#include "halving.h"

static int offset_step(int axis) {
  return axis == 0 ? 1 : axis == 1 ? 3 : 9;
}

static bool has_offset(unsigned present, int offset) {
  int onward = offset < CENTRE ? 2 * CENTRE - offset : offset;
  return onward == CENTRE || (present >> (onward - CENTRE - 1) & 1);
}

/* Every offset spreads along the halved axis, and none is left along one of a single point. The
 * link along x is always there. */
static unsigned coarser_links(unsigned present, int halved, const grid_axis *coarse) {
  unsigned links = 1;
  for (int offset = CENTRE + 1; offset < OFFSETS; offset++) {
    int middle = offset - offset_along(offset, halved) * offset_step(halved);
    bool is_present = has_offset(present, middle);
    for (int a = 0; a < AXES; a++)
      is_present &= coarse[a].points > 1 || offset_along(offset, a) == 0;
    links |= (unsigned)is_present << (offset - CENTRE - 1);
  }
  return links;
}

/* The axis that couples most strongly is halved. A near tie goes to the later one, which keeps rows
 * long and ranks alike. */
static level_role coarsen(const hierarchy *h, level *fine, grid_decomposition *decomposition) {
  if (fine == h->levels) {
    memcpy(fine->stored.strength, h->solver->strength, sizeof fine->stored.strength);
    fine->stored.present = finest_links(h->solver);
  }
  const double *strength = fine->stored.strength;
  int best = 0;
  for (int a = 1; a < AXES; a++)
    if (points_along(fine, a) > 1 &&
        (points_along(fine, best) == 1 || strength[a] >= 0.9 * strength[best]))
      best = a;
  grid_axis *axis = &decomposition->axes[best];
  for (int64_t *cut = axis->cuts; cut <= axis->cuts + axis->ranks; cut++)
    *cut = groups_of(*cut, 2);
  axis->points = groups_of(axis->points, 2);
  fine[1].stored = fine->stored;
  fine->stored.halved = best;
  fine[1].stored.strength[best] /= 4;
  fine[1].stored.present = coarser_links(fine->stored.present, best, decomposition->axes);
  return finish_decomposition(decomposition);
}

static void lay_out_operator(const level *l, level_fields *f, layout *m) {
  int fields = 1 + __builtin_popcount(l->stored.present);
  f->op.is_stored = true;
  f->op.stored = (stored_operator){take_fields(m, f->grid, fields, sizeof(float)),
                                   field_length(f->grid), l->stored.present};
}

static void lay_out(hierarchy *h, level *l, layout *m) {
  if (l == h->levels)
    lay_out_finest(h->solver, &l->own, m);
  else
    lay_out_operator(l, &l->own, m);
  if (l->spread.grid)
    lay_out_operator(l, &l->spread, m);
  if (l > h->levels)
    reached(l)->inverse = take_fields(m, reached(l)->grid, 1, sizeof(float));
  l->stored.weights = take_fields(m, l->own.grid, 1, sizeof(weight_pair));
  if (l == h->levels + h->count - 1)
    coarsest_lay_out(h, m);
}

typedef struct {
  level_operator op;
  halving halving;
  float *minus_diagonal, *onward;
} weights_task;

INLINE bool is_fixed(const stored_operator *op, int64_t at) {
  return op->marks_fixed && signbit(op->fields[at]);
}

/* A point between two coarse ones takes the weights that its own row gives, once that is summed
 * over the other axes. Where it has no link along the axis, a constant must still come through. */
INLINE void weights_run(const weights_task *t, run r, double *totals) {
  const halving *h = &t->halving;
  const stored_operator *op = &t->op.stored;
  ALONG (r) {
    int64_t at = fine_at(h, r);
    if ((index_along(r, h->axis) + h->odd_start) % 2 == 0) {
      h->weights[at] = (weight_pair){is_fixed(op, at) ? 0 : WHOLE_WEIGHT};
      continue;
    }
    float low = 0, high = 0, sum = op->fields[at], diagonal = sum, onward = 0;
    const float *link = op->fields + at;
#pragma GCC unroll 13
    for (int offset = CENTRE + 1; offset < OFFSETS; offset++)
      if (op->present >> (offset - CENTRE - 1) & 1) {
        link += op->length;
        float forth = link[0], back = link[-offset_in_memory(&t->op, offset)];
        int along = offset_along(offset, h->axis);
        low += along > 0 ? back : along < 0 ? forth : 0;
        high += along > 0 ? forth : along < 0 ? back : 0;
        diagonal += forth + back;
        onward = offset_in_memory(&t->op, offset) == fine_step(h) && along ? forth : onward;
      }
    low = low > 0 ? low : 0;
    high = high > 0 ? high : 0;
    float links = low + high, kept = sum > 0 ? links / (links + sum) : 1;
    int whole = is_fixed(op, at) || diagonal == 0 ? 0 : (int)(kept * WHOLE_WEIGHT + 0.5F);
    int lower = h->wraps_onto_itself
                    ? whole
                    : (int)((links > 0 ? low / links : 0.5F) * (float)whole + 0.5F);
    h->weights[at] = (weight_pair){(uint16_t)lower, (uint16_t)(whole - lower)};
    t->minus_diagonal[at] = -diagonal;
    t->onward[at] = is_fixed(op, at + fine_step(h)) ? 0 : onward;
  }
  (void)totals;
}

DEFINE_KERNEL(find_weights, weights_task, weights_run, "")

/* Between a line along the halved axis and a neighbouring one, or itself. Both arrays are for -1, 0
 * and 1 along that axis. */
typedef struct {
  halving halving;
  const float *links[3], *onward; /* from a fine point; NULL if there is none. The second: to 2 */
  float *coarse_links[3];         /* NULL if they are not wanted */
  int64_t across;                 /* to the other line */
  int first, last;                /* of the coarse grid along the axis, unless it is periodic */
} product_task;

INLINE float link_at(const float *links, int64_t at) {
  return links ? links[at] : 0;
}

/* The weights of a coarse point in the three fine ones about it, and those that its neighbours have
 * in the outer two. */
typedef struct {
  float own[3], previous, next;
} hat;

INLINE hat hat_at(const halving *h, int64_t at, bool is_last) {
  weight_pair before = h->weights[at - fine_step(h)], after = h->weights[at + fine_step(h)];
  return (hat){
      {fraction(before.high), fraction(h->weights[at].low), is_last ? 0 : fraction(after.low)},
      fraction(before.low),
      fraction(is_last ? after.low : after.high)};
}

INLINE void product_run(const product_task *t, run r, double *totals) {
  const halving *h = &t->halving;
  const float *const *links = t->links;
  int64_t step = fine_step(h);
  ALONG (r) {
    int index = index_along(r, h->axis);
    int64_t at = fine_of_coarse(h, r), out = coarse_at(h, r);
    bool is_last = ends_fine_grid(h, index), wraps = h->wraps_onto_itself;
    hat p = hat_at(h, at, is_last), q = hat_at(h, at + t->across, is_last);
    float down = 0, beside = 0, up = 0;
    if (t->coarse_links[0] || wraps)
      down = (p.own[1] * link_at(links[0], at) + p.own[0] * link_at(links[1], at - step)) *
                 q.previous +
             (wraps ? 0 : p.own[0] * link_at(links[0], at - step));
    if (t->coarse_links[1])
      beside =
          (p.own[0] * link_at(links[1], at - step) + p.own[1] * link_at(links[0], at)) * q.own[0] +
          (p.own[0] * link_at(links[2], at - step) + p.own[1] * link_at(links[1], at) +
           p.own[2] * link_at(links[0], at + step)) *
              q.own[1] +
          (p.own[1] * link_at(links[2], at) + p.own[2] * link_at(links[1], at + step)) * q.own[2];
    if (t->coarse_links[2] || wraps)
      up = (p.own[1] * link_at(links[2], at) + p.own[2] * link_at(links[1], at + step)) * q.next +
           p.own[2] * link_at(t->onward, at + step);
    if (t->coarse_links[0])
      t->coarse_links[0][out] = index == t->first ? 0 : down;
    if (t->coarse_links[1])
      t->coarse_links[1][out] = wraps ? down + beside + up : beside;
    if (t->coarse_links[2])
      t->coarse_links[2][out] = index == t->last ? 0 : up;
  }
  (void)totals;
}

DEFINE_KERNEL(multiply_lines, product_task, product_run, "")

/* A link to an offset before CENTRE is stored at the neighbour. */
static const float *links_to(const level_operator *op, int offset) {
  if (offset == CENTRE || !has_offset(op->stored.present, offset))
    return NULL;
  return offset > CENTRE
             ? link_field(&op->stored, offset)
             : link_field(&op->stored, 2 * CENTRE - offset) + offset_in_memory(op, offset);
}

static void interpolate_level(ferry_poisson *s, level *l) {
  level_fields *f = &l->own;
  weights_task task = {
      .op = f->op, .halving = halving_of(l), .minus_diagonal = f->x, .onward = f->spare};
  find_weights(over_level(s, f->grid, 1, 4, 1), &task, NULL);
  exchange(s, halos_of(f->halos, l->stored.weights));
  exchange(s, halos_of(f->halos, f->x));
  exchange(s, halos_of(f->halos, f->spare));
}

static void multiply_links(ferry_poisson *s, level *l) {
  const level_fields *fine = &l->own, *coarse = reached(l + 1);
  int axis = l->stored.halved, step = offset_step(axis);
  int64_t first = coarse->grid->subdomain.low[axis];
  for (int middle = 0; middle < OFFSETS; middle++) {
    product_task task = {.halving = halving_of(l),
                         .across = offset_in_memory(&fine->op, middle),
                         .first = is_periodic(l) ? INT32_MIN : (int)-first,
                         .last = is_periodic(l) ? INT32_MAX
                                                : (int)(points_along(l + 1, axis) - 1 - first)};
    bool is_wanted = false;
    for (int k = 0; k < 3 && offset_along(middle, axis) == 0; k++) {
      int offset = middle + (k - 1) * step;
      task.links[k] = offset == CENTRE ? fine->x : links_to(&fine->op, offset);
      task.coarse_links[k] = offset > CENTRE ? link_field(&coarse->op.stored, offset) : NULL;
      is_wanted |= task.coarse_links[k] != NULL;
    }
    task.onward = middle == CENTRE ? fine->spare : task.links[2];
    if (is_wanted)
      multiply_lines(over_level(s, coarse->grid, 1, 4, 1), &task, NULL);
  }
}

/* They are what the operator makes of a constant, and so exactly 0 wherever nothing leaks. */
static void find_row_sums(hierarchy *h, level *l) {
  ferry_poisson *s = h->solver;
  level_fields *f = &l->own, *coarse = reached(l + 1);
  fill_vector(s, coarse, coarse->x, 1);
  prolong_stored(h, l, (multiple){0}, halos_of(coarse->halos, coarse->x));
  fill_vector(s, f, f->b, 0);
  operator_task product = {.x = f->x, .s = f->b, .out = f->spare, .weight = -1};
  apply_operator(s, f, RESIDUAL, product, f->halos, NULL);
  exchange(s, halos_of(f->halos, f->spare));
  restrict_stored(h, l, f->spare, coarse->op.stored.fields, NULL);
}

static void complete_level(ferry_poisson *s, level *l) {
  level_fields *f = &l->own;
  const stored_operator *from = &reached(l)->op.stored, *to = &f->op.stored;
  for (int field = 0; field <= __builtin_popcount(to->present); field++)
    exchange(s, (field_move){l->gather ? l->gather : f->halos, FERRY_F32,
                             from->fields + field * from->length, to->fields + field * to->length});
  if (!l->sweeps)
    return;
  operator_task task = {.x = f->x, .out = l->scatter ? f->spare : f->inverse};
  apply_operator(s, f, INVERSE, task, NULL, NULL);
  exchange(s, (field_move){l->scatter, FERRY_F32, f->spare, l->spread.inverse});
}

/* Where the axes couple about equally, the finest level's sweeps serve until each has been halved.
 * That saves a third of a cycle's work. */
static bool is_smoothed_by_finest(const hierarchy *h, int n) {
  const double *strength = h->solver->strength;
  int axis = h->levels[n].stored.halved;
  bool is_smoothed = n > 0 && strength[axis] >= strength[h->levels[0].stored.halved] / 2;
  for (int finer = 0; finer < n; finer++)
    is_smoothed &= h->levels[finer].stored.halved != axis && !(finer && h->levels[finer].sweeps);
  return is_smoothed;
}

static void set_up(hierarchy *h, ferry_error *error) {
  round_finest(h->solver, &h->levels[0].own.op.stored);
  for (int n = 0; n < h->count - 1; n++)
    set_sweeps(h->levels + n, is_smoothed_by_finest(h, n) ? 0 : 2, 0.2);
  for (level *l = h->levels; l < h->levels + h->count - 1; l++) {
    interpolate_level(h->solver, l);
    multiply_links(h->solver, l);
    find_row_sums(h, l);
    complete_level(h->solver, l + 1);
  }
  coarsest_set_up(h, error);
}

const level_kind stored_levels = {.halo = 1,
                                  .coarsen = coarsen,
                                  .lay_out = lay_out,
                                  .set_up = set_up,
                                  .descend = descend_stored,
                                  .ascend = ascend_stored,
                                  .solve = coarsest_solve};
