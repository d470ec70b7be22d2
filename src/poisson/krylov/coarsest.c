/* Cholesky's method within the matrix's envelope. It works on the links and the row sums, as the
 * operator does, so a pivot is a sum and not a difference, and a region that nothing anchors ends
 * in a pivot of 0. That point is then held at 0. */
#include "state.h"

#include <stdlib.h>

enum {
  MOST_POINTS = 1100,
  MOST_ENTRIES = 40000
}; /* a solve then takes as long as a few launches */

typedef struct {
  int64_t at;    /* in a field's storage */
  int last;      /* the last row whose envelope has its column */
  int first;     /* the first column of its envelope */
  double *links; /* by column; they become the factor's multipliers */
  double sum, sum_size, pivot, volume;
} unknown;

struct coarsest_solver {
  const ferry_device *device;
  const level_fields *level;
  int count, number_step[AXES];
  float *field, *stored; /* on the host */
  double *entries, *values;
  unknown unknowns[];
};

bool is_small_enough(const int64_t *points) {
  double all = (double)points[0] * (double)points[1] * (double)points[2];
  double longest = (double)greater(points[0], greater(points[1], points[2]));
  return all <= MOST_POINTS && all * all / longest <= MOST_ENTRIES;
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

coarsest_solver *coarsest_create(const ferry_device *device, const level_fields *l,
                                 ferry_error *error) {
  int64_t count = box_points(l->grid->share), length = field_length(l->grid);
  coarsest_solver *c =
      count ? ferry_allocate(1, sizeof *c + (size_t)count * sizeof(unknown), error) : NULL;
  if (!c)
    return NULL;
  int64_t stored = l->op.is_stored ? (1 + __builtin_popcount(l->op.stored.present)) * length : 0;
  *c = (coarsest_solver){.device = device,
                         .level = l,
                         .count = (int)count,
                         .field = ferry_allocate(length, sizeof(float), error),
                         .stored = ferry_allocate(stored, sizeof(float), error),
                         .values = ferry_allocate(count, sizeof(double), error)};
  if (stored && !error->status)
    ferry_copy_from_device(device, c->stored, l->op.stored.fields - l->grid->parts[0].origin,
                           stored * (int64_t)sizeof(float), error);
  if (!error->status)
    factorise(c, error);
  return c;
}

void coarsest_destroy(coarsest_solver *c) {
  if (!c)
    return;
  free(c->field);
  free(c->stored);
  free(c->entries);
  free(c->values);
  free(c);
}

void coarsest_solve(const coarsest_solver *c, const level_fields *l, ferry_error *error) {
  if (!c)
    return;
  int64_t origin = l->grid->parts[0].origin, bytes = field_length(l->grid) * (int64_t)sizeof(float);
  double *values = c->values;
  ferry_copy_from_device(c->device, c->field, l->s - origin, bytes, error);
  for (int i = 0; i < c->count; i++) {
    const unknown *u = &c->unknowns[i];
    values[i] = u->volume * c->field[u->at] + dot(u->links, values, u->first, i);
  }
  for (int i = 0; i < c->count; i++)
    values[i] = c->unknowns[i].pivot > 0 ? values[i] / c->unknowns[i].pivot : 0;
  memset(c->field, 0, (size_t)bytes);
  for (int i = c->count - 1; i >= 0; i--) {
    const unknown *u = &c->unknowns[i];
    double value = values[i];
#pragma omp simd
    for (int j = u->first; j < i; j++)
      values[j] += u->links[j] * value;
    c->field[u->at] = (float)value;
  }
  ferry_copy_to_device(c->device, l->x - origin, c->field, bytes, error);
}
