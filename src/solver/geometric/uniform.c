/* Levels for constant coefficients: each is a uniform grid over the same box, and need not be
 * nested. An axis that is coarsened becomes one of cells, with half the intervals rounded up.
 * Lengths are in units of the finest spacing. */
#include "levels.h"

#include <stdlib.h>

static bool is_periodic(const ferry_poisson *s, int a) {
  return s->options.sides[2 * (ptrdiff_t)a] == FERRY_BC_PERIODIC;
}

static double coupling_of(const ferry_poisson *s, int a, const uniform_span *span) {
  return s->equation.axis[a].coupling / (span->spacing * span->spacing);
}

/* A fine point lies at the coarse index numerator / denominator. */
typedef struct {
  int64_t below, remainder, denominator;
} position;

static position position_of(const uniform_span *fine, const uniform_span *coarse, int64_t index) {
  if (fine->points == coarse->points)
    return (position){index, 0, 1};
  int64_t intervals = fine->points - !fine->has_cells, denominator = 2 * intervals;
  int64_t numerator = (2 * index + fine->has_cells) * coarse->points - intervals;
  int64_t below = numerator / denominator - (numerator % denominator < 0);
  return (position){below, numerator - below * denominator, denominator};
}

/* The coarse points that lie before a fine one. */
static int64_t uniform_cut(const uniform_span *fine, const uniform_span *coarse, int64_t cut) {
  position at = position_of(fine, coarse, cut);
  return cut == fine->points ? coarse->points
                             : clamped(at.below + (at.remainder > 0), 0, coarse->points);
}

/* The sweeps smooth only along the axes that couple strongly, so only those are coarsened. A coarse
 * point goes to the rank that has the fine point at or just before it. */
static level_role coarsen(const hierarchy *h, level *fine, grid_decomposition *decomposition) {
  const ferry_poisson *s = h->solver;
  uniform_span *spans = fine->uniform.spans, *coarse = fine[1].uniform.spans;
  double strongest = 0;
  for (int a = 0; a < AXES; a++) {
    if (fine == h->levels)
      spans[a] = (uniform_span){points_along(fine, a), s->equation.axis[a].end_weight == 1, 1};
    if (spans[a].points > 1)
      strongest = fmax(strongest, coupling_of(s, a, &spans[a]));
  }
  for (int a = 0; a < AXES; a++) {
    int64_t intervals = spans[a].points - !spans[a].has_cells, cells = groups_of(intervals, 2);
    coarse[a] = spans[a];
    if (spans[a].points > 1 && coupling_of(s, a, &spans[a]) >= strongest / 2.01)
      coarse[a] = (uniform_span){cells, true, spans[a].spacing * (double)intervals / (double)cells};
    grid_axis *axis = &decomposition->axes[a];
    for (int64_t *cut = axis->cuts; cut <= axis->cuts + axis->ranks; cut++)
      *cut = uniform_cut(&spans[a], &coarse[a], *cut);
    axis->points = coarse[a].points;
  }
  return finish_decomposition(decomposition);
}

/* From an end point to the zero beyond it: the side, or the fixed point on it. */
static double leak_of(const ferry_poisson *s, int side, const uniform_span *span) {
  ferry_bc kind = s->options.sides[side];
  double coupling = coupling_of(s, side / 2, span);
  double transfer = s->options.robin[side] * s->unit / s->facts.spacing[side / 2] / span->spacing;
  return kind == FERRY_BC_DIRICHLET && !span->has_cells
             ? coupling
             : side_link(kind, span->has_cells, coupling, transfer);
}

/* `first` is the subdomain's first point. */
static uniform_axis axis_of(const ferry_poisson *s, int a, const uniform_span *span,
                            int64_t first) {
  uniform_axis axis = {0};
  if (a >= s->axes)
    return axis;
  axis.coupling = (float)coupling_of(s, a, span);
  int64_t ends[2] = {-LONGEST_AXIS, LONGEST_AXIS};
  for (int end = 0; end < 2 && !(is_periodic(s, a) && span->points > 1); end++) {
    int is_fixed = !span->has_cells && s->options.sides[2 * a + end] == FERRY_BC_DIRICHLET;
    ends[end] = (end ? span->points - 1 - is_fixed : is_fixed) - first;
    axis.leak[end] = (float)leak_of(s, 2 * a + end, span);
    axis.is_halved[end] = !span->has_cells && !is_fixed;
  }
  axis.first = (int)ends[0];
  axis.last = (int)ends[1];
  return axis;
}

static void set_operator(const ferry_poisson *s, const uniform_span *spans, level_fields *l) {
  const int64_t *first = l->grid->subdomain.low;
  int row = s->axes == 2 ? 2 : 1, layer = s->axes - 1;
  l->op.uniform = (uniform_operator){.x = axis_of(s, 0, &spans[0], first[0]),
                                     .row = axis_of(s, row, &spans[row], first[row]),
                                     .layer = axis_of(s, layer, &spans[layer], first[layer]),
                                     .shift = (float)s->equation.shift};
}

/* The sweeps damp the modes that the next level cannot see, and a few more. Coarse levels are
 * cheap, and a third sweep there saves an iteration. */
static void set_sweep_weights(const ferry_poisson *s, level *l, bool is_finest) {
  double size = s->equation.shift, weakest = INFINITY;
  for (int a = 0; a < s->axes; a++) {
    double coupling = points_along(l, a) > 1 ? coupling_of(s, a, &l->uniform.spans[a]) : 0;
    size += 4 * coupling;
    if (points_along(l, a) > points_along(l + 1, a))
      weakest = fmin(weakest, 2 * coupling);
  }
  set_sweeps(l, is_finest ? 2 : 3, 0.85 * fmin((weakest + s->equation.shift) / size, 0.5));
}

typedef struct {
  const ferry_poisson *solver;
  int axis;
  const uniform_span *fine, *coarse;
} axis_pair;

/* Indices are those of the whole grids. Beyond the outermost coarse point, the line leads to the
 * value that the side's condition gives. */
static taps prolonging(const axis_pair *p, int64_t index) {
  const ferry_poisson *s = p->solver;
  position at = position_of(p->fine, p->coarse, index);
  double beyond = (double)at.remainder / (double)at.denominator, weights[2] = {1 - beyond, beyond};
  uniform_axis fine = axis_of(s, p->axis, p->fine, index);
  int end = at.below >= 0;
  if (fine.first > 0 || fine.last < 0) {
    weights[0] = weights[1] = 0;
  } else if (axis_of(s, p->axis, p->coarse, 0).first >= 0 && at.remainder &&
             (at.below < 0 || at.below == p->coarse->points - 1)) {
    double drop = leak_of(s, 2 * p->axis + end, p->coarse) / coupling_of(s, p->axis, p->coarse);
    weights[!end] = 1 - drop * weights[end];
    weights[end] = 0;
  }
  return (taps){(int)at.below, {(float)weights[0], (float)weights[1]}};
}

/* The transpose, for rows that are per unit of volume. The fine point at or before a coarse one is
 * the second of its four. */
static taps restricting(const axis_pair *p, int64_t index) {
  const ferry_poisson *s = p->solver;
  double ratio = p->coarse->spacing / p->fine->spacing;
  int64_t own = (int64_t)(((double)index + 0.5 * p->coarse->has_cells) * ratio) + 2;
  while (own >= p->fine->points || uniform_cut(p->fine, p->coarse, own) > index)
    own--;
  uniform_axis fine = axis_of(s, p->axis, p->fine, 0), coarse = axis_of(s, p->axis, p->coarse, 0);
  double volume = ratio * axis_row_at(&coarse, (int)index).volume;
  taps result = {(int)own - 1};
  for (int k = 0; k < 4 && volume > 0; k++) {
    taps from = prolonging(p, own - 1 + k);
    int64_t tap = index - from.first;
    if (tap == 0 || tap == 1)
      result.weights[k] =
          (float)(from.weights[tap] * axis_row_at(&fine, result.first + k).volume / volume);
  }
  return result;
}

static int64_t table_entries(const ferry_grid *grid, int a) {
  return rounded_up(box_size(grid->subdomain, a), LANES);
}

static int64_t table_bytes(hierarchy *h) {
  int64_t entries = 0;
  for (level *l = h->levels; l < h->levels + h->count - 1; l++)
    for (int a = 0; a < h->solver->axes; a++)
      entries += table_entries(l->own.grid, a) + table_entries(reached(l + 1)->grid, a);
  return entries * (int64_t)sizeof(taps);
}

/* For the points of `grid`, with indices from the subdomain of `other`. Returns how many it
 * takes. */
static int64_t fill_table(taps *table, const axis_pair *p,
                          taps (*entry)(const axis_pair *, int64_t), const ferry_grid *grid,
                          const ferry_grid *other) {
  for (int64_t k = 0; k < box_size(grid->subdomain, p->axis); k++) {
    table[k] = entry(p, grid->subdomain.low[p->axis] + k);
    table[k].first -= (int)other->subdomain.low[p->axis];
  }
  return table_entries(grid, p->axis);
}

static void lay_out(hierarchy *h, level *l, layout *m) {
  if (l == h->levels + h->count - 1) {
    h->tables = take_bytes(m, table_bytes(h));
    coarsest_lay_out(h, m);
  }
}

static void set_up(hierarchy *h, ferry_error *error) {
  const ferry_poisson *s = h->solver;
  for (level *l = h->levels; l < h->levels + h->count; l++) {
    set_operator(s, l->uniform.spans, &l->own);
    set_operator(s, l->uniform.spans, reached(l));
  }
  int64_t bytes = table_bytes(h), used = 0;
  taps *on_host = ferry_allocate(bytes, 1, error);
  if (!on_host)
    return;
  for (level *l = h->levels; l < h->levels + h->count - 1; l++) {
    set_sweep_weights(s, l, l == h->levels);
    const ferry_grid *fine = l->own.grid, *coarse = reached(l + 1)->grid;
    for (int a = 0; a < s->axes; a++) {
      axis_pair pair = {s, a, &l->uniform.spans[a], &l[1].uniform.spans[a]};
      l->uniform.prolonging[a] = h->tables + used;
      used += fill_table(on_host + used, &pair, prolonging, fine, coarse);
      l->uniform.restricting[a] = h->tables + used;
      used += fill_table(on_host + used, &pair, restricting, coarse, fine);
    }
  }
  ferry_queue_put(s->queue, h->tables, on_host, bytes, error);
  free(on_host);
  coarsest_set_up(h, error);
}

const level_kind uniform_levels = {.halo = 2,
                                   .coarsen = coarsen,
                                   .lay_out = lay_out,
                                   .set_up = set_up,
                                   .descend = descend_uniform,
                                   .ascend = ascend_uniform,
                                   .solve = coarsest_solve};
