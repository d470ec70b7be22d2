/* Cholesky's method within the matrix's envelope. It works on the links and the row sums, as the
 * operator does, so a pivot is a sum and not a difference, and a region that nothing anchors ends
 * in a pivot of 0. That point is then held at 0.
 *
 * The host factorises, and the device solves. Substitution goes a row at a time, which is slow on a
 * GPU, so there it is done once for each column of the factor's inverse, and a cycle takes two
 * products. One with the matrix's own inverse would lose all digits where that is nearly singular.
 */
#include "levels.h"

#include <stdlib.h>

enum {
  MOST_POINTS = 1100,
  MOST_ENTRIES = 40000 /* in the envelope, about */
};

typedef struct {
  int64_t at;    /* in a field's storage */
  int last;      /* the last row whose envelope has its column */
  int first;     /* the first column of its envelope */
  double *links; /* by column; they become the factor's multipliers */
  double sum, sum_size, pivot, volume;
} unknown;

typedef struct {
  const level_fields *level;
  int count, number_step[AXES];
  float *stored; /* on the host */
  double *entries, *values;
  unknown *unknowns;
} coarsest_solver;

static double longest_axis(const grid_axis *axes) {
  return (double)greater(axes[0].points, greater(axes[1].points, axes[2].points));
}

level_role finish_division(grid_division *division) {
  double all = 1;
  for (grid_axis *axis = division->axes; axis < division->axes + AXES; axis++) {
    all *= (double)axis->points;
    if (axis->points == 1)
      axis->low = axis->high = FERRY_FIXED;
  }
  return all <= MOST_POINTS && all * all / longest_axis(division->axes) <= MOST_ENTRIES ? COARSEST
                                                                                        : IN_STAGES;
}

/* The longest axis varies slowest, which keeps the envelope narrow. */
static void number_points(coarsest_solver *c) {
  const ferry_grid *grid = c->level->grid;
  int size[AXES], longest = 0, step = 1;
  for (int a = 0; a < AXES; a++) {
    size[a] = (int)box_size(grid->share, a);
    longest = size[a] > size[longest] ? a : longest;
  }
  for (int k = 1; k <= AXES; step *= size[(longest + k++) % AXES])
    c->number_step[(longest + k) % AXES] = step;
  for (int i = 0; i < c->count; i++) {
    c->unknowns[i] = (unknown){.at = grid->parts[0].origin, .first = i};
    for (int a = 0; a < AXES; a++)
      c->unknowns[i].at += i / c->number_step[a] % size[a] * grid->parts[0].stride[a];
  }
}

static int index_of(const coarsest_solver *c, int number, int axis) {
  return number / c->number_step[axis] % (int)box_size(c->level->grid->share, axis);
}

/* -1 beyond a side. */
static int neighbour_of(const coarsest_solver *c, int number, int offset) {
  int neighbour = 0;
  for (int a = 0; a < AXES; a++) {
    const grid_axis *axis = &c->level->grid->division.axes[a];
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
static double link_of(const coarsest_solver *c, int number, int offset) {
  const level_operator *op = &c->level->op;
  if (op->is_stored) {
    stored_operator on_host = {c->stored, op->stored.length, op->stored.present};
    const float *links = offset > CENTRE ? link_field(&on_host, offset) : NULL;
    return links ? links[c->unknowns[number].at] : 0;
  }
  for (int a = 0, step = 1; a < AXES; a++, step *= 3)
    if (abs(offset - CENTRE) == step) {
      axis_row along = uniform_row(c, number, a);
      return c->unknowns[number].volume * (offset < CENTRE ? along.low : along.high);
    }
  return 0;
}

/* Until the rows have their room, it finds the envelope. */
static void assemble(coarsest_solver *c) {
  const level_operator *op = &c->level->op;
  for (int i = 0; i < c->count; i++) {
    unknown *u = &c->unknowns[i];
    u->sum = op->is_stored ? c->stored[u->at] : u->volume * op->uniform.shift;
    for (int offset = 0; offset < OFFSETS; offset++) {
      double link = link_of(c, i, offset);
      int j = link != 0 ? neighbour_of(c, i, offset) : i;
      unknown *later = &c->unknowns[greater(i, j)];
      if (j != i && (j < 0 || c->unknowns[j].volume == 0))
        u->sum += link;
      else if (j != i && offset > CENTRE && c->entries)
        later->links[lesser(i, j)] += link;
      else if (j != i)
        later->first = (int)lesser(later->first, lesser(i, j));
    }
    u->sum_size = fabs(u->sum);
  }
}

static double dot(const double *a, const double *b, int first, int end) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int k = first; k < end; k++)
    sum += a[k] * b[k];
  return sum;
}

/* A pivot that is lost in the rounding of its terms belongs to a point that others already stand
 * for. */
static void eliminate(coarsest_solver *c, int k) {
  unknown *own = &c->unknowns[k], *end = c->unknowns + own->last + 1;
  for (int j = own->first; j < k; j++)
    c->values[j] = own->links[j] * c->unknowns[j].pivot;
  double pivot = own->sum, size = own->sum_size;
  for (unknown *u = own + 1; u < end; u++)
    if (u->first <= k) {
      u->links[k] += dot(u->links, c->values, (int)greater(u->first, own->first), k);
      pivot += u->links[k];
      size += fabs(u->links[k]);
    }
  own->pivot = pivot > 1e-5 * size ? pivot : 0;
  for (unknown *u = own + 1; u < end; u++)
    if (u->first <= k) {
      double link = u->links[k];
      u->links[k] = own->pivot > 0 ? link / pivot : 0;
      u->sum += own->pivot > 0 ? u->links[k] * own->sum : link;
      u->sum_size += own->pivot > 0 ? fabs(u->links[k]) * own->sum_size : fabs(link);
    }
}

static void factorise(coarsest_solver *c, ferry_error *error) {
  number_points(c);
  for (int i = 0; i < c->count; i++)
    c->unknowns[i].volume = volume_of(c, i);
  assemble(c);
  int64_t entries = c->count; /* a row's pointer is to its column 0 */
  for (int i = 0; i < c->count; i++) {
    entries += i - c->unknowns[i].first;
    for (int j = c->unknowns[i].first; j <= i; j++)
      c->unknowns[j].last = i;
  }
  if (!(c->entries = ferry_allocate(entries, sizeof *c->entries, error)))
    return;
  double *next = c->entries + c->count;
  for (int i = 0; i < c->count; next += i - c->unknowns[i].first, i++)
    c->unknowns[i].links = next - c->unknowns[i].first;
  assemble(c);
  for (int k = 0; k < c->count; k++)
    eliminate(c, k);
}

/* A row of the factor is entries[start + j], for first <= j < i. */
typedef struct {
  int at, first, start;
  double volume, pivot;
} factor_row;

typedef struct {
  factor_row *rows;
  double *entries;
  double *inverse; /* of the factor, and mirrored above the diagonal; NULL: solves substitute */
  double *halfway; /* between its two products */
  float *b, *x;    /* from the start of their storage */
  int64_t count;
} factor;

/* For the block's first thread. */
INLINE double block_dot(const double *entries, int64_t start, const double *values, int first,
                        int end) {
  double sum = 0;
  if (!FERRY_ON_GPU)
    return dot(entries + (start + first), values + first, 0, end - first);
  FERRY_FOR_THREADS (j, end - first)
    sum += entries[start + first + j] * values[first + j];
  return ferry_block_total('+', sum);
}

INLINE double over_pivot(const factor *f, int i, double value) {
  return f->rows[i].pivot > 0 ? value / f->rows[i].pivot : 0;
}

// NOLINTBEGIN(clang-analyzer-core.*): it does not see that the threads together set all values
/* The values before `first` are zero. */
INLINE void substitute_forward(const factor *f, double *values, int first) {
  for (int i = first; i < f->count; i++) {
    FERRY_BLOCK_BARRIER
    double sum = block_dot(f->entries, f->rows[i].start, values, f->rows[i].first, i);
    if (ferry_this_thread().index == 0)
      values[i] += sum;
  }
  FERRY_BLOCK_BARRIER
}

INLINE void invert(const factor *f) {
  FERRY_BLOCK_MEMORY double values[MOST_POINTS];
  FERRY_FOR_BLOCKS (column, f->count) {
    FERRY_FOR_THREADS (i, f->count)
      values[i] = i == column;
    substitute_forward(f, (double *)values, column);
    FERRY_FOR_THREADS (i, f->count) {
      if (i >= column)
        f->inverse[column * f->count + i] = f->inverse[i * f->count + column] = values[i];
    }
  }
}

FERRY_KERNEL(inverter, factor, invert)

INLINE void multiply_forward(const factor *f) {
  FERRY_FOR_BLOCKS (i, f->count) {
    double sum = 0;
    FERRY_PRAGMA(GCC unroll 4)
    FERRY_FOR_THREADS (j, i + 1)
      sum += f->inverse[i * f->count + j] * (f->rows[j].volume * f->b[f->rows[j].at]);
    sum = ferry_block_total('+', sum);
    if (ferry_this_thread().index == 0)
      f->halfway[i] = over_pivot(f, i, sum);
  }
}

FERRY_KERNEL(forward_multiplier, factor, multiply_forward)

INLINE void multiply_backward(const factor *f) {
  FERRY_FOR_BLOCKS (i, f->count) {
    double sum = block_dot(f->inverse, i * f->count, f->halfway, i, (int)f->count);
    if (ferry_this_thread().index == 0)
      f->x[f->rows[i].at] = (float)sum;
  }
}

FERRY_KERNEL(backward_multiplier, factor, multiply_backward)

/* By one thread of a CPU. It goes back by the transpose's columns, which are the factor's rows. */
INLINE void solve(const factor *f) {
  FERRY_BLOCK_MEMORY double values[MOST_POINTS];
  for (int i = 0; i < f->count; i++)
    values[i] = f->rows[i].volume * f->b[f->rows[i].at];
  substitute_forward(f, (double *)values, 0);
  for (int i = 0; i < f->count; i++)
    values[i] = over_pivot(f, i, values[i]);
  for (int i = (int)f->count - 1; i >= 0; i--) {
    double value = values[i];
    for (int j = f->rows[i].first; j < i; j++)
      values[j] += f->entries[f->rows[i].start + j] * value;
    f->x[f->rows[i].at] = (float)value;
  }
}

FERRY_KERNEL(substituter, factor, solve)
// NOLINTEND(clang-analyzer-core.*)

/* Neighbours are up to two layers apart, and round a periodic axis one layer meets all. */
static factor lay_out_factor(const hierarchy *h, layout *m) {
  const level_fields *l = &h->levels[h->count - 1].own;
  int64_t count = box_points(l->grid->share);
  int64_t layer = count / (int64_t)longest_axis(l->grid->division.axes);
  factor f = {.rows = take_bytes(m, count * (int64_t)sizeof *f.rows), .count = count};
  f.entries = take_bytes(m, count * lesser(count, 3 * layer) * (int64_t)sizeof(double));
  if (h->solver->queue->device->kind != FERRY_HOST) {
    f.inverse = take_bytes(m, count * count * (int64_t)sizeof(double));
    f.halfway = take_bytes(m, count * (int64_t)sizeof(double));
  }
  return f;
}

void coarsest_lay_out(hierarchy *h, layout *m) {
  h->coarsest = (char *)lay_out_factor(h, m).rows;
}

/* Returns the bytes from the first row to the end of the entries. */
static int64_t write_factor(const coarsest_solver *c, const factor *f) {
  int used = 0;
  for (int i = 0; i < c->count; i++) {
    const unknown *u = &c->unknowns[i];
    f->rows[i] = (factor_row){(int)u->at, u->first, used - u->first, u->volume, u->pivot};
    for (int j = u->first; j < i; j++)
      f->entries[used++] = u->links[j];
  }
  return (char *)(f->entries + used) - (char *)f->rows;
}

void coarsest_set_up(hierarchy *h, ferry_error *error) {
  ferry_queue *queue = h->solver->queue;
  const level_fields *l = &h->levels[h->count - 1].own;
  layout size = {0};
  int count = (int)lay_out_factor(h, &size).count;
  if (!count)
    return;
  int64_t stored =
      l->op.is_stored ? (1 + __builtin_popcount(l->op.stored.present)) * field_length(l->grid) : 0;
  coarsest_solver c = {.level = l,
                       .count = count,
                       .stored = ferry_allocate(stored, sizeof(float), error),
                       .values = ferry_allocate(count, sizeof(double), error),
                       .unknowns = ferry_allocate(count, sizeof(unknown), error)};
  char *draft = ferry_allocate(size.bytes, 1, error);
  if (stored && !error->status)
    ferry_queue_fetch(queue, c.stored, field_storage(l->grid, l->op.stored.fields, sizeof(float)),
                      stored * (int64_t)sizeof(float), error);
  if (!error->status)
    factorise(&c, error);
  factor on_host = lay_out_factor(h, &(layout){draft}),
         f = lay_out_factor(h, &(layout){h->coarsest});
  if (!error->status && ferry_queue_put(queue, f.rows, draft, write_factor(&c, &on_host), error) &&
      f.inverse)
    ferry_queue_launch(queue, inverter, ferry_device_teams(queue->device, count, 32), &f, sizeof f);
  free(draft);
  free(c.stored);
  free(c.entries);
  free(c.values);
  free(c.unknowns);
}

void coarsest_solve(hierarchy *h, level *l) {
  ferry_queue *queue = h->solver->queue;
  factor f = lay_out_factor(h, &(layout){h->coarsest});
  f.b = field_storage(l->own.grid, l->own.b, sizeof(float));
  f.x = field_storage(l->own.grid, l->own.x, sizeof(float));
  bool on_gpu = queue->device->kind == FERRY_GPU;
  ferry_teams teams = ferry_device_teams(queue->device, on_gpu ? f.count : 1, TEAM);
  ferry_queue_launch(queue, f.inverse ? forward_multiplier : substituter, teams, &f, sizeof f);
  if (f.inverse)
    ferry_queue_launch(queue, backward_multiplier, teams, &f, sizeof f);
}
