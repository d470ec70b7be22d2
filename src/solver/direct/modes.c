/* The eigenvectors of one axis, on the host. Those of a stretched or Robin axis come from a
 * symmetric tridiagonal matrix: its eigenvalues by the QR algorithm, and then each vector by
 * inverse iteration, all in time n^2 (Golub and Van Loan, Matrix Computations, chapter 8). */
#include "separation.h"

#include "base/hash.h"

#include <stdlib.h>

static bool sample_waves(const axis_profile *axis, double *eigenvalues, double *vectors,
                         ferry_error *error) {
  int64_t n = axis->count, length = fft_length(axis);
  double(*turns)[2] = ferry_allocate(length, sizeof *turns, error);
  for (int64_t k = 0; turns && k < length; k++)
    sincos(2 * M_PI * (double)k / (double)length, &turns[k][1], &turns[k][0]);
  for (int m = 0; turns && m < n; m++) {
    wave w = axis_mode(axis, m);
    double size = 1 / sqrt(w.norm);
    eigenvalues[m] = w.eigenvalue;
    for (int i = 0; i < n; i++) {
      wave_place place = place_in_fft(axis, i);
      const double *turn = turns[w.frequency * place.position % length];
      vectors[m * n + i] = place.sign * size * (w.cosine * turn[0] - w.sine * turn[1]);
    }
  }
  free(turns);
  return !error->status;
}

/* Scaled so that its largest entry is 1. `beside[i]` joins i and i + 1, and the last is 0. */
typedef struct {
  int n;
  double *diagonal, *beside;
} tridiagonal;

static bool is_apart(const tridiagonal *t, int i) {
  return fabs(t->beside[i]) <= DBL_EPSILON / 4 * (fabs(t->diagonal[i]) + fabs(t->diagonal[i + 1]));
}

/* One step with Wilkinson's shift, which chases a bulge from `first` to `last`. */
static void chase(const tridiagonal *t, int first, int last) {
  double *d = t->diagonal, *e = t->beside, half = (d[last - 1] - d[last]) / 2;
  double shift =
      d[last] - e[last - 1] * e[last - 1] / (half + copysign(hypot(half, e[last - 1]), half));
  double x = d[first] - shift, bulge = e[first];
  for (int k = first; k < last; k++) {
    double r = sqrt(x * x + bulge * bulge), c = r > 0 ? x / r : 1, s = r > 0 ? bulge / r : 0;
    double turned = s * (d[k + 1] - d[k]) + 2 * c * e[k];
    if (k > first)
      e[k - 1] = r;
    d[k] += s * turned;
    d[k + 1] -= s * turned;
    x = e[k] = c * turned - e[k];
    bulge = k + 1 < last ? s * e[k + 1] : 0;
    e[k + 1] *= k + 1 < last ? c : 1;
  }
}

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Leaves them on the diagonal, in order. */
static void find_eigenvalues(const tridiagonal *t) {
  for (int last = t->n - 1, steps = 0; last > 0 && steps < 30 * t->n; steps++) {
    int first = last;
    while (first > 0 && !is_apart(t, first - 1))
      first--;
    if (first == last)
      last--;
    else
      chase(t, first, last);
  }
  qsort(t->diagonal, (size_t)t->n, sizeof(double), by_value);
}

/* x <- (T - shift)^-1 x, with row exchanges. `rows` gets the triangle. */
static void solve_shifted(const tridiagonal *t, double shift, double *x, double (*rows)[3]) {
  double own[2] = {t->diagonal[0] - shift, t->beside[0]};
  for (int i = 0; i < t->n; i++) {
    bool is_last = i + 1 == t->n;
    double upper[] = {own[0], own[1], 0, x[i]}, lower[] = {t->beside[i], 0, 0, 0};
    if (!is_last) {
      lower[1] = t->diagonal[i + 1] - shift;
      lower[2] = t->beside[i + 1];
      lower[3] = x[i + 1];
    }
    bool swaps = fabs(lower[0]) > fabs(upper[0]);
    const double *pivot = swaps ? lower : upper, *other = swaps ? upper : lower;
    double least = DBL_EPSILON * t->diagonal[i];
    double inverse = 1 / (fabs(pivot[0]) > least ? pivot[0] : copysign(least, pivot[0]));
    rows[i][1] = pivot[1] * inverse;
    rows[i][2] = pivot[2] * inverse;
    x[i] = pivot[3] * inverse;
    own[0] = other[1] - other[0] * rows[i][1];
    own[1] = other[2] - other[0] * rows[i][2];
    if (!is_last)
      x[i + 1] = other[3] - other[0] * x[i];
  }
  for (int i = t->n - 2; i >= 0; i--)
    x[i] -= rows[i][1] * x[i + 1] + (i + 2 < t->n ? rows[i][2] * x[i + 2] : 0);
}

static double dot(const double *a, const double *b, int n) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

static void remove_part(double *x, const double *along, int n) {
  double amount = dot(x, along, n);
  for (int i = 0; i < n; i++)
    x[i] -= amount * along[i];
}

static void normalise(double *x, int n) {
  double factor = 1 / sqrt(dot(x, x, n));
  for (int i = 0; i < n; i++)
    x[i] *= factor;
}

/* A grid that is fine at both walls has pairs of eigenvalues that rounding cannot tell apart. */
static void find_vector(const tridiagonal *t, const double *eigenvalues, int m, double *vectors,
                        double (*rows)[3]) {
  int n = t->n, near = m;
  double *x = vectors + (int64_t)m * n;
  while (near > 0 && eigenvalues[m] - eigenvalues[near - 1] <= 1e-4 * eigenvalues[m] + 1e-13)
    near--;
  for (int i = 0; i < n; i++)
    x[i] = 0x1p-63 * (double)(int64_t)ferry_hash_at(i, (uint64_t)m);
  for (int round = 0; round < 2 + (near < m); round++) {
    solve_shifted(t, eigenvalues[m], x, rows);
    for (int other = 0; other < m; other = (int)greater(other + 1, near))
      remove_part(x, vectors + (int64_t)other * n, n);
    normalise(x, n);
  }
}

/* As a sum of squares, it keeps its digits however small it is. */
static double energy_of(const axis_profile *axis, const double *v) {
  const profile_point *p = axis->points;
  int last = axis->count - 1;
  double energy = p[0].low * v[0] * v[0] + p[last].high * v[last] * v[last];
  for (int i = 0; i < last; i++)
    energy += p[i].high * (v[i + 1] - v[i]) * (v[i + 1] - v[i]);
  return energy;
}

static void fill_matrix(const axis_profile *axis, const tridiagonal *t) {
  const profile_point *p = axis->points;
  double largest = DBL_MIN;
  for (int i = 0; i < t->n; i++)
    largest = fmax(largest, (p[i].low + p[i].high) / p[i].mass);
  for (int i = 0; i < t->n; i++) {
    t->diagonal[i] = (p[i].low + p[i].high) / p[i].mass / largest;
    t->beside[i] = i + 1 < t->n ? -p[i].high / sqrt(p[i].mass * p[i + 1].mass) / largest : 0;
  }
}

bool find_modes(const axis_profile *axis, double *eigenvalues, double *vectors,
                ferry_error *error) {
  if (axis->is_even)
    return sample_waves(axis, eigenvalues, vectors, error);
  const profile_point *p = axis->points;
  int64_t n = axis->count;
  double *room = ferry_allocate(5 * n, sizeof *room, error);
  if (!room)
    return false;
  tridiagonal spent = {axis->count, eigenvalues, room}, t = {axis->count, room + n, room};
  fill_matrix(axis, &spent);
  find_eigenvalues(&spent);
  fill_matrix(axis, &t);
  bool floats = p[0].low == 0 && p[n - 1].high == 0; /* the first mode is then just constant */
  for (int i = 0; floats && i < n; i++)
    vectors[i] = sqrt(p[i].mass);
  if (floats)
    normalise(vectors, axis->count);
  for (int m = floats; m < n; m++)
    find_vector(&t, eigenvalues, m, vectors, (double(*)[3])(room + 2 * n));
  for (int i = 0; i < n; i++)
    room[i] = 1 / sqrt(p[i].mass);
  for (int64_t m = 0; m < n; m++) {
    for (int i = 0; i < n; i++)
      vectors[m * n + i] *= room[i];
    eigenvalues[m] = floats && m == 0 ? 0 : energy_of(axis, vectors + m * n);
  }
  free(room);
  return true;
}
