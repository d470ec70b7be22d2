/* Which axis is the line, how the others are transformed, and whether multigrid would be quicker.
 * The choice rests on estimates and not on timing, so that it is the same in every run. */
#include "separation.h"

#include "device/fft.h"

enum { LARGEST_MATRIX = 16384 };

/* Refinement then still gains three digits in each step. */
static const double worst_defect = 1e-3;

/* Nanoseconds: for a value that is copied, and one that goes through an FFT; for a multiplication
 * and addition by cuBLAS, and by the plain kernel; and for a point, in the rest of a direct solve,
 * on its way to a slab and back, and in a solve by each kind of multigrid. */
typedef struct {
  double copy, fft, blas, product;
  double rest, shuffle;
  double cycles, gradients, stored;
} rates;

static const rates of_gpu = {0.004, 0.005, 4e-5, 4e-4, 0.03, 1, 0.2, 0.32, 1.5};
static const rates of_cpu = {2, 3, 0, 0.2, 20, 10, 280, 250, 700};

/* For an entry of the eigenvectors, on the host. It is spread over some solves. */
static const double modes_cost = 80.0 / 10;

static bool on_gpu(const ferry_poisson *s) {
  return s->queue->device->kind == FERRY_GPU;
}

static const rates *rates_of(const ferry_poisson *s) {
  return on_gpu(s) ? &of_gpu : &of_cpu;
}

static bool has_fft(const ferry_poisson *s) {
  return s->separation->fft != ABSENT && ferry_fft_may_exist(s->queue->device);
}

static bool has_blas(const ferry_poisson *s) {
  return s->separation->blas != ABSENT && FERRY_NVPTX && on_gpu(s);
}

/* A large prime factor takes Bluestein's or Rader's way round. */
static double awkwardness(int64_t length) {
  int64_t largest = 1;
  for (int64_t factor = 2; factor <= 127; factor++)
    for (; length % factor == 0; length /= factor)
      largest = factor;
  return length > 1 ? 6 : largest > 13 ? 3 : 1;
}

/* About the precision times the ratio of the largest eigenvalue to the least gap. */
static double defect_of(const axis_profile *axis) {
  double largest = 0, resistance = 0, mass = 0;
  for (const profile_point *p = axis->points; !axis->is_even && p < axis->points + axis->count;
       p++) {
    largest = fmax(largest, (p->low + p->high) / p->mass);
    resistance += p > axis->points ? 1 / p->low : 0;
    mass += p->mass;
  }
  return DBL_EPSILON * largest * resistance * mass;
}

/* There and back. Sets `by_fft`, or returns infinity and an obstacle. */
static double transform_cost(const ferry_poisson *s, axis_profile *axis, const char **obstacle) {
  const rates *rate = rates_of(s);
  double n = axis->count, by_fft = INFINITY, by_matrix = INFINITY;
  if (axis->is_even && has_fft(s)) {
    double longer = (double)fft_length(axis) / n;
    by_fft = (1 + longer) * 2 * rate->copy + 2 * longer * rate->fft * awkwardness(fft_length(axis));
  }
  if (axis->is_layered || (axis->is_periodic && !axis->is_even))
    *obstacle = "more than one axis that is layered, or both periodic and stretched";
  else if (!(defect_of(axis) <= worst_defect))
    *obstacle = "more than one axis that is stretched so much";
  else if (n > LARGEST_MATRIX)
    *obstacle = "more than one axis of over 16,384 points for which there is no FFT";
  else
    by_matrix = 3 * rate->copy + 2 * n * (has_blas(s) ? rate->blas : rate->product) +
                modes_cost * (axis->is_even ? 0.1 : 1) * n * n * ferry_job_ranks(s->job) /
                    s->facts.unknowns;
  axis->by_fft = by_fft < by_matrix;
  return fmin(by_fft, by_matrix);
}

bool is_in_slabs(const ferry_grid *grid, int axis) {
  const grid_axis *axes = grid->decomposition.axes;
  return axes[(axis + 1) % AXES].ranks == 1 && axes[(axis + 2) % AXES].ranks == 1;
}

/* Slabs along a short line leave ranks idle. A line along x makes a GPU's accesses strided. */
static double cost_with_line(const ferry_poisson *s, int line, const double *costs) {
  const rates *rate = rates_of(s);
  double cost = rate->rest + (s->axes - 1 - line) * rate->copy;
  for (int a = 0; a < s->axes; a++)
    cost += a == line ? 0 : costs[a];
  double idleness = fmax(ferry_job_ranks(s->job) / (double)s->options.size[line], 1);
  return is_in_slabs(s->domain, line) ? cost : idleness * (cost + rate->shuffle);
}

void choose_transforms(ferry_poisson *s) {
  separation *p = s->separation;
  const char *obstacle = NULL;
  double costs[AXES] = {0};
  for (int a = 0; a < s->axes; a++)
    costs[a] = transform_cost(s, &p->axes[a], &obstacle);
  p->line = s->axes - 1;
  for (int a = 0; a < s->axes - 1; a++)
    p->line = cost_with_line(s, a, costs) < cost_with_line(s, p->line, costs) ? a : p->line;
  p->cost = cost_with_line(s, p->line, costs);
  p->obstacle = isinf(p->cost) ? obstacle : NULL;
  p->transformed[0] = p->line == 0;
  p->transformed[1] = AXES - p->line - p->transformed[0];
  for (int k = 0; k < 2; k++)
    p->defect = fmax(p->defect, defect_of(&p->axes[p->transformed[k]]));
}

bool direct_pays(const ferry_poisson *s) {
  const rates *rate = rates_of(s);
  const equation *e = &s->equation;
  bool is_plane = s->axes == 2 && !s->options.cells && e->shift == 0 &&
                  e->axis[0].coupling == e->axis[1].coupling;
  double rival = s->is_stored || e->is_stretched ? rate->stored
                 : is_plane                      ? rate->cycles
                                                 : rate->gradients;
  return !s->separation->obstacle && s->separation->cost < rival;
}

static bool blas_exists(const ferry_device *device) {
  ferry_cublas *blas = ferry_cublas_open(device->id);
  ferry_cublas_close(blas);
  return blas != NULL;
}

static bool confirm(const ferry_poisson *s, library_state *state,
                    bool (*exists)(const ferry_device *)) {
  if (*state == NOT_ASKED)
    *state = ferry_job_max(s->job, !exists(s->queue->device)) == 0 ? FOUND : ABSENT;
  return *state == FOUND;
}

bool confirm_libraries(ferry_poisson *s) {
  separation *p = s->separation;
  bool is_confirmed = true;
  for (int k = 0; k < s->axes - 1 && !p->obstacle; k++) {
    if (p->axes[p->transformed[k]].by_fft ? confirm(s, &p->fft, ferry_fft_exists)
                                          : !has_blas(s) || confirm(s, &p->blas, blas_exists))
      continue;
    choose_transforms(s);
    is_confirmed = false;
    k = -1;
  }
  return is_confirmed;
}
