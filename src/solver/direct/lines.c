/* A tridiagonal system for each mode, which may be periodic or singular.
 *
 * A line is cut into short segments. Eliminating all of a segment's points but its last leaves a
 * shorter line of the same kind, with one *knot* for each segment, and so on: for segments of
 * knots, for each rank, and for the whole. That gives a GPU many threads, and ranks exchange five
 * numbers for each mode. It works on links and leaks, so that no pivot is a difference, and a
 * singular line ends in an exact 0. */
#include "direct.h"

#include <stdlib.h>

enum { SEGMENT = 16, KNOT_SEGMENT = 8 };

/* A point with its link to the knot before it, and what it has handed to that. */
typedef struct {
  double link, leak, rhs, handed_leak, handed_rhs;
} knot;
enum { PARTS = sizeof(knot) / sizeof(double) };

/* A point is this, plus parts of the knot before it and of the next point. */
typedef struct {
  double value, of_before, of_next;
} elimination;

/* Eliminates `own`, which becomes the next. */
INLINE elimination absorb(knot *own, knot next) {
  double leak = own->leak + next.handed_leak, rhs = own->rhs + next.handed_rhs;
  double inverse = 1 / (own->link + leak + next.link);
  elimination e = {rhs * inverse, own->link * inverse, next.link * inverse};
  *own = (knot){own->link * e.of_next, next.leak + leak * e.of_next, next.rhs + rhs * e.of_next,
                own->handed_leak + leak * e.of_before, own->handed_rhs + rhs * e.of_before};
  return e;
}

/* Each knot has a row for each of its parts. Once it is solved, the first two rows have the value
 * of the knot before it, and its own. */
typedef struct {
  double *rows;
  int64_t stride, count;
} knot_table;

INLINE double *part_of(const knot_table *t, int64_t k, int part, int64_t mode) {
  return t->rows + (k * PARTS + part) * t->stride + mode;
}

INLINE knot load_knot(const knot_table *t, int64_t k, int64_t mode) {
  const double *p = part_of(t, k, 0, mode);
  return (knot){p[0], p[t->stride], p[2 * t->stride], p[3 * t->stride], p[4 * t->stride]};
}

INLINE void store_knot(const knot_table *t, int64_t k, int64_t mode, knot own) {
  const double parts[] = {own.link, own.leak, own.rhs, own.handed_leak, own.handed_rhs};
  UNROLLED (int part = 0; part < PARTS; part++)
    *part_of(t, k, part, mode) = parts[part];
}

typedef struct {
  work_view data;
  const line_point *points;
  const double *eigenvalues[2];
  knot_table knots;
  unsigned modes[2];
  int layers;
  ferry_type type;
} segment_task;

typedef struct {
  int64_t number, mode, at;
  const line_point *points;
  double eigenvalues[2];
  int count;
} segment;

INLINE segment segment_of(const segment_task *t, int64_t item) {
  unsigned row = (unsigned)item / t->modes[0], p = (unsigned)item % t->modes[0];
  unsigned number = row / t->modes[1], q = row % t->modes[1];
  int64_t first = (int64_t)number * SEGMENT;
  return (segment){number,
                   p + (int64_t)q * t->modes[0],
                   p + first * t->data.stride[1] + q * t->data.stride[2],
                   t->points + first,
                   {t->eigenvalues[0][p], t->eigenvalues[1][q]},
                   (int)lesser(SEGMENT, t->layers - first)};
}

/* The loads come first, so that they are all under way at once. */
INLINE void load_segment(const segment_task *t, const segment *g, double *values) {
  FERRY_PRAGMA(GCC unroll 16)
  for (int k = 0; k < SEGMENT; k++)
    values[k] =
        value_at(t->data.values, t->type, g->at + (k < g->count ? k : 0) * t->data.stride[1]);
}

INLINE knot point_of(const segment *g, int k, double value) {
  const line_point *p = &g->points[k];
  return (knot){p->link,
                p->leak + p->across[0] * g->eigenvalues[0] + p->across[1] * g->eigenvalues[1],
                p->weight * value};
}

INLINE void shorten_segments(const segment_task *t) {
  FERRY_FOR_EACH (item, t->knots.count * t->knots.stride) {
    segment g = segment_of(t, item);
    double values[SEGMENT];
    load_segment(t, &g, values);
    knot own = point_of(&g, 0, values[0]);
    FERRY_PRAGMA(GCC unroll 16)
    for (int k = 1; k < SEGMENT; k++)
      if (k < g.count)
        absorb(&own, point_of(&g, k, values[k]));
    store_knot(&t->knots, g.number, g.mode, own);
  }
}

FERRY_KERNEL(segment_shortener, segment_task, shorten_segments)

/* It eliminates again, which costs less than a trip through memory. */
INLINE void fill_segments(const segment_task *t) {
  FERRY_FOR_EACH (item, t->knots.count * t->knots.stride) {
    segment g = segment_of(t, item);
    double values[SEGMENT], of_next[SEGMENT];
    double before = *part_of(&t->knots, g.number, 0, g.mode),
           u = *part_of(&t->knots, g.number, 1, g.mode);
    load_segment(t, &g, values);
    knot own = point_of(&g, 0, values[0]);
    FERRY_PRAGMA(GCC unroll 16)
    for (int k = 0; k < SEGMENT; k++) {
      elimination e = {.of_next = 1};
      if (k + 1 < SEGMENT && k + 1 < g.count)
        e = absorb(&own, point_of(&g, k + 1, values[k + 1]));
      values[k] = e.value + e.of_before * before;
      of_next[k] = e.of_next;
    }
    FERRY_PRAGMA(GCC unroll 16)
    for (int k = SEGMENT - 1; k >= 0; k--) {
      u = values[k] + of_next[k] * u;
      if (k < g.count)
        store_at(t->data.values, t->type, g.at + k * t->data.stride[1], u);
    }
  }
}

FERRY_KERNEL_WITH(segment_filler, segment_task, fill_segments, FERRY_MOST_REGISTERS(128))

/* Without an outer table, the line is the whole, and both halves of the work are done at once. */
typedef struct {
  knot_table knots, outer;
  int64_t modes, span; /* the second: knots for each outer one; 0: all */
  bool is_back;
} knot_task;

INLINE knot shorten_knots(const knot_table *t, int64_t mode) {
  knot own = load_knot(t, 0, mode), next = load_knot(t, lesser(1, t->count - 1), mode);
  for (int64_t k = 1; k < t->count; k++) {
    knot later = load_knot(t, lesser(k + 1, t->count - 1), mode);
    elimination e = absorb(&own, next);
    *part_of(t, k - 1, 2, mode) = e.value;
    *part_of(t, k - 1, 3, mode) = e.of_before;
    *part_of(t, k - 1, 4, mode) = e.of_next;
    next = later;
  }
  return own;
}

INLINE void fill_knots(const knot_table *t, int64_t mode, double before, double u) {
  for (int64_t k = t->count - 1; k >= 0; k--) {
    *part_of(t, k, 1, mode) = u;
    u = k == 0 ? before
               : *part_of(t, k - 1, 2, mode) + *part_of(t, k - 1, 3, mode) * before +
                     *part_of(t, k - 1, 4, mode) * u;
    *part_of(t, k, 0, mode) = u;
  }
}

/* The knot before the first is the last. Unless the line is periodic, it has no link to that. */
INLINE void solve_knots(const knot_task *t) {
  int64_t span = t->span ? t->span : t->knots.count;
  FERRY_FOR_EACH (item, t->modes * groups_of(t->knots.count, span)) {
    int64_t number = item / t->modes, mode = item - number * t->modes;
    const knot_table knots = {part_of(&t->knots, number * span, 0, 0), t->knots.stride,
                              lesser(span, t->knots.count - number * span)};
    knot own = t->is_back ? load_knot(&t->outer, number, mode) : shorten_knots(&knots, mode);
    double leak = own.leak + own.handed_leak, u = leak > 0 ? (own.rhs + own.handed_rhs) / leak : 0;
    if (t->outer.rows && !t->is_back)
      store_knot(&t->outer, number, mode, own);
    else
      fill_knots(&knots, mode, t->is_back ? own.link : u, t->is_back ? own.leak : u);
  }
}

FERRY_KERNEL(knot_solver, knot_task, solve_knots)

static int64_t count_modes(const direct *d) {
  return d->lines.modes[0] * d->lines.modes[1];
}

/* Few threads to a team spread the modes of a plane problem over a whole GPU. */
static void launch_knots(ferry_queue *queue, knot_task task) {
  int64_t items = task.modes * (task.span ? task.outer.count : 1);
  ferry_teams teams = queue->device->kind == FERRY_GPU
                          ? ferry_device_teams(queue->device, groups_of(items, 32), 32)
                          : ferry_loop_teams(queue->device, items, task.modes * task.knots.count);
  if (task.modes && task.knots.count)
    ferry_queue_launch(queue, knot_solver, teams, &task, sizeof task);
}

static knot_table table_on(const ferry_grid *grid, double *rows) {
  return grid->part_count
             ? (knot_table){rows, grid->parts[0].stride[1], box_size(grid->subdomain, 1) / PARTS}
             : (knot_table){0};
}

static void solve_over_ranks(direct *d, knot_task own) {
  ferry_poisson *s = d->solver;
  const line_solver *l = &d->lines;
  own.outer = table_on(l->by_rank.grid, l->by_rank.knots);
  launch_knots(s->queue, own);
  exchange(s, (field_move){l->by_mode.inward, FERRY_F64, l->by_rank.knots, l->by_mode.knots});
  launch_knots(s->queue, (knot_task){table_on(l->by_mode.grid, l->by_mode.knots),
                                     .modes = box_size(l->by_mode.grid->subdomain, 0)});
  exchange(s, (field_move){l->by_rank.inward, FERRY_F64, l->by_mode.knots, l->by_rank.knots});
  own.is_back = true;
  launch_knots(s->queue, own);
}

/* A table of so many knots is shortened once more, into one that follows it in memory. */
static int64_t outer_knots(int64_t count) {
  return count > 2 * (int64_t)SEGMENT ? groups_of(count, KNOT_SEGMENT) : 0;
}

// NOLINTNEXTLINE(misc-no-recursion): the tables shrink quickly
static void solve_table(direct *d, knot_table knots) {
  ferry_queue *queue = d->solver->queue;
  knot_task task = {knots, .modes = knots.stride};
  if (outer_knots(knots.count)) {
    task.span = KNOT_SEGMENT;
    task.outer =
        (knot_table){part_of(&knots, knots.count, 0, 0), knots.stride, outer_knots(knots.count)};
    launch_knots(queue, task);
    solve_table(d, task.outer);
    task.is_back = true;
    launch_knots(queue, task);
  } else if (d->lines.by_rank.grid) {
    solve_over_ranks(d, task);
  } else {
    launch_knots(queue, task);
  }
}

void solve_lines(direct *d, work_view modes) {
  ferry_queue *queue = d->solver->queue;
  const line_solver *l = &d->lines;
  knot_table knots = {l->knots, count_modes(d), groups_of(d->layers, SEGMENT)};
  segment_task task = {modes,
                       l->points,
                       {d->along[0].eigenvalues, d->along[1].eigenvalues},
                       knots,
                       {(unsigned)l->modes[0], (unsigned)l->modes[1]},
                       d->layers,
                       d->solver->options.type};
  ferry_teams teams =
      ferry_loop_teams(queue->device, knots.count * knots.stride, d->layers * knots.stride);
  if (d->layers)
    ferry_queue_launch(queue, segment_shortener, teams, &task, sizeof task);
  solve_table(d, knots);
  if (d->layers)
    ferry_queue_launch(queue, segment_filler, teams, &task, sizeof task);
}

/* A slab that has only held points has no knot. */
static void divide_by_rank(const direct *d, grid_decomposition *decomposition, ferry_error *error) {
  const separation *p = d->solver->separation;
  const grid_decomposition *slabs = &slab_grid(d)->decomposition;
  const axis_profile *line = &p->axes[p->line];
  grid_axis *rows = &decomposition->axes[1];
  rows->ranks = slabs->axes[p->line].ranks;
  rows->cuts = ferry_allocate(rows->ranks + 1, sizeof *rows->cuts, error);
  decomposition->cell_ranks = ferry_allocate(rows->ranks, sizeof *decomposition->cell_ranks, error);
  decomposition->has_cell = slabs->has_cell;
  decomposition->cell[1] = slabs->cell[p->line];
  for (int k = 0; k < rows->ranks && rows->cuts && decomposition->cell_ranks; k++) {
    int cell[AXES] = {0};
    cell[p->line] = k;
    ferry_box box = ferry_cell_box(slabs, cell);
    bool has_knot = lesser(box.high[p->line], line->first + line->count) >
                    greater(box.low[p->line], line->first);
    rows->points = rows->cuts[k + 1] = rows->cuts[k] + (has_knot ? PARTS : 0);
    decomposition->cell_ranks[k] = ferry_cell_rank(slabs, cell);
  }
}

void plan_lines(direct *d, ferry_error *error) {
  const ferry_poisson *s = d->solver;
  if (slab_grid(d)->decomposition.axes[s->separation->line].ranks == 1)
    return;
  const grid_axis whole = {1, FERRY_FIXED, FERRY_FIXED, .ranks = 1};
  grid_decomposition by_rank = {{whole, whole, whole}, .has_one_part = true}, by_mode = by_rank;
  divide_by_rank(d, &by_rank, error);
  by_mode.axes[0].points = by_rank.axes[0].points = count_modes(d);
  by_mode.axes[1].points = by_rank.axes[1].points;
  by_mode.axes[0].ranks = (int)lesser(ferry_job_ranks(s->job), count_modes(d));
  ferry_take_cell(&by_mode, ferry_job_rank(s->job));
  by_rank.has_cell &= !error->status;
  d->lines.by_rank.grid = ferry_grid_on(s->job, 2, &by_rank, 0, s->domain->paths, error);
  d->lines.by_mode.grid = ferry_grid_on(s->job, 2, &by_mode, 0, s->domain->paths, error);
}

void lay_out_lines(direct *d, layout *m) {
  line_solver *l = &d->lines;
  l->points = take_bytes(m, d->layers * (int64_t)sizeof *l->points);
  int64_t knots = 0;
  for (int64_t count = groups_of(d->layers, SEGMENT); count; count = outer_knots(count))
    knots += count;
  l->knots = take_bytes(m, knots * count_modes(d) * (int64_t)sizeof(knot));
  if (l->by_rank.grid) {
    l->by_rank.knots = take_fields(m, l->by_rank.grid, 1, sizeof(double));
    l->by_mode.knots = take_fields(m, l->by_mode.grid, 1, sizeof(double));
  }
}

static line_point line_point_at(const direct *d, int index) {
  const separation *p = d->solver->separation;
  const axis_profile *line = &p->axes[p->line];
  const profile_point *own = &line->points[index];
  bool is_first = !line->is_periodic && index == 0,
       is_last = !line->is_periodic && index == line->count - 1;
  double length = d->is_in_one_go ? (double)d->along[0].count * d->along[1].count : 1;
  return (line_point){is_first ? 0 : own->low,
                      own->shift + (is_first ? own->low : 0) + (is_last ? own->high : 0),
                      {own->across[p->transformed[0]], own->across[p->transformed[1]]},
                      own->volume / length};
}

void set_up_lines(direct *d, ferry_error *error) {
  line_solver *l = &d->lines;
  line_point *points = ferry_allocate(d->layers, sizeof *points, error);
  for (int k = 0; points && k < d->layers; k++)
    points[k] = line_point_at(d, d->first_layer + k);
  if (points)
    ferry_queue_put(d->solver->queue, l->points, points, d->layers * (int64_t)sizeof *points,
                    error);
  free(points);
  if (l->by_rank.grid) {
    l->by_mode.inward =
        ferry_exchange_create(l->by_rank.grid, l->by_mode.grid, sizeof(double), error);
    l->by_rank.inward =
        ferry_exchange_create(l->by_mode.grid, l->by_rank.grid, sizeof(double), error);
  }
}

void release_lines(direct *d) {
  line_solver *l = &d->lines;
  ferry_exchange_destroy(l->by_rank.inward);
  ferry_exchange_destroy(l->by_mode.inward);
  ferry_grid_destroy(l->by_rank.grid);
  ferry_grid_destroy(l->by_mode.grid);
  *l = (line_solver){0};
}
