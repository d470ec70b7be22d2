/* Cholesky's method within the matrix's envelope. It works on the links and the row sums, as the
 * operator does, so a pivot is a sum and not a difference, and a region that nothing anchors ends
 * in a pivot of 0. That point is then held at 0.
 *
 * The host factorises, and the device solves. Substitution goes a row at a time, which is slow on a
 * GPU, so there it is done once for each column of the factor's inverse, and a cycle takes two
 * products. One with the matrix's own inverse would lose all digits where that is nearly singular.
 */
#include "cholesky.h"

#include <stdlib.h>

void link_unknowns(small_system *system, int one, int other, double link) {
  unknown *later = &system->unknowns[greater(one, other)];
  if (system->entries)
    later->links[lesser(one, other)] += link;
  else
    later->first = (int)lesser(later->first, lesser(one, other));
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
static void eliminate(small_system *c, int k) {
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

static void factorise_on_host(small_system *c, system_assembler *assemble, const void *context,
                              ferry_error *error) {
  for (int i = 0; i < c->count; i++)
    c->unknowns[i].first = i;
  assemble(c, context);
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
  assemble(c, context);
  for (int k = 0; k < c->count; k++)
    c->unknowns[k].sum_size = fabs(c->unknowns[k].sum);
  for (int k = 0; k < c->count; k++)
    eliminate(c, k);
}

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
  FERRY_BLOCK_MEMORY double values[MOST_FACTORED];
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
  FERRY_BLOCK_MEMORY double values[MOST_FACTORED];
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

factor lay_out_factor(const ferry_device *device, int64_t count, int64_t entries, layout *m) {
  factor f = {.rows = take_bytes(m, count * (int64_t)sizeof *f.rows), .count = count};
  f.entries = take_bytes(m, entries * (int64_t)sizeof(double));
  if (device->kind != FERRY_HOST) {
    f.inverse = take_bytes(m, count * count * (int64_t)sizeof(double));
    f.halfway = take_bytes(m, count * (int64_t)sizeof(double));
  }
  return f;
}

static void upload_factor(ferry_queue *queue, const small_system *c, const factor *f,
                          ferry_error *error) {
  factor_row rows[MOST_FACTORED];
  const double *entries = c->entries + c->count;
  int used = 0;
  for (int i = 0; i < c->count; used += i - c->unknowns[i].first, i++) {
    const unknown *u = &c->unknowns[i];
    rows[i] = (factor_row){(int)u->at, u->first, used - u->first, u->volume, u->pivot};
  }
  ferry_queue_copy(queue, FERRY_INWARD, f->rows, rows, c->count * (int64_t)sizeof *rows);
  if (ferry_queue_put(queue, f->entries, entries, used * (int64_t)sizeof *entries, error) &&
      f->inverse)
    ferry_queue_launch(queue, inverter, ferry_device_teams(queue->device, c->count, 32), f,
                       sizeof *f);
}

void factorise(ferry_queue *queue, const factor *f, system_assembler *assemble, const void *context,
               ferry_error *error) {
  small_system c = {.count = (int)f->count,
                    .unknowns = ferry_allocate(f->count, sizeof(unknown), error),
                    .values = ferry_allocate(f->count, sizeof(double), error)};
  if (!error->status)
    factorise_on_host(&c, assemble, context, error);
  if (!error->status)
    upload_factor(queue, &c, f, error);
  free(c.entries);
  free(c.values);
  free(c.unknowns);
}

void solve_factored(ferry_queue *queue, factor f, const float *b, float *x) {
  f.b = b;
  f.x = x;
  bool on_gpu = queue->device->kind == FERRY_GPU;
  ferry_teams teams = ferry_device_teams(queue->device, on_gpu ? f.count : 1, TEAM);
  ferry_queue_launch(queue, f.inverse ? forward_multiplier : substituter, teams, &f, sizeof f);
  if (f.inverse)
    ferry_queue_launch(queue, backward_multiplier, teams, &f, sizeof f);
}
