/* The built-in problem. Its solution is a sum of two products of waves that fit the boundaries. */
#include "poisson.h"

#include <float.h>
#include <math.h>

enum { MODES = 2 };
static const double amplitudes[MODES] = {1, 0.5};

bool built_in_create(built_in *b, const settings *s, ferry_poisson_options *options,
                     ferry_error *error) {
  double unit = options->spacing[0];
  *b = (built_in){
      .axes = axes_of(options), .shift = s->inputs[SHIFT].number * (unit * unit), .unit = unit};
  for (int axis = 0; axis < b->axes; axis++) {
    const argument *given =
        &s->inputs[COEFFICIENT + (s->inputs[COEFFICIENT + axis].option ? axis : 0)];
    double k = given->option ? given->number : 1, h = options->spacing[axis] /= unit;
    if (k == 0)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s: the built-in problem needs a k above 0. Give a --source of your own.",
                        given->name);
    b->stiffness[axis] = k / (h * h);
    wave_axis *a = &b->along[axis];
    *a = (wave_axis){.cells = options->cells, .length = (double)intervals_along(options, axis)};
    for (int end = 0; end < 2; end++) {
      int side = 2 * axis + end;
      options->robin[side] *= unit;
      a->ends[end] = options->sides[side];
      a->robin[end] = options->robin[side] * h / k;
    }
  }
  return true;
}

/* The two smoothest waves that are not constant. */
static wave wave_along(const built_in *b, int axis, int mode, bool discrete) {
  return wave_of(&b->along[axis], mode + floats_along(&b->along[axis]), discrete);
}

/* What the equation multiplies a mode by. */
static double exact_factor(const built_in *b, int mode) {
  double factor = b->shift;
  for (int axis = 0; axis < b->axes; axis++)
    factor += b->stiffness[axis] * pow(wave_along(b, axis, mode, false).number, 2);
  return factor;
}

/* Adds the source, or else subtracts the solution. */
static void add_waves(const built_in *b, ferry_box box, bool source, double *values,
                      ferry_error *error) {
  int64_t width = box_extent(box, 0);
  double *across = allocate(width, sizeof *across, error);
  for (int mode = 0; across && mode < MODES; mode++) {
    double amplitude = amplitudes[mode] * (source ? exact_factor(b, mode) : -1), *row = values;
    wave waves[3] = {[2] = {.cosine = 1}};
    for (int axis = 0; axis < b->axes; axis++)
      waves[axis] = wave_along(b, axis, mode, false);
    for (int64_t i = 0; i < width; i++)
      across[i] = amplitude * wave_at(&b->along[0], waves[0], box.low[0] + i);
    for (int64_t z = box.low[2]; z < box.high[2]; z++)
      for (int64_t y = box.low[1]; y < box.high[1]; y++, row += width) {
        double up = wave_at(&b->along[1], waves[1], y) * wave_at(&b->along[2], waves[2], z);
        for (int64_t i = 0; i < width; i++)
          row[i] = (source && mode == 0 ? 0 : row[i]) + up * across[i];
      }
  }
  free(across);
}

void built_in_source(void *context, ferry_box box, void *values, ferry_error *error) {
  add_waves(context, box, true, values, error);
}

typedef struct {
  const built_in *problem;
  double largest, sum_of_squares, points;
} distance;

static void compare_band(void *context, ferry_box band, void *values, ferry_error *error) {
  distance *d = context;
  double *errors = values, largest = d->largest, sum = 0;
  int64_t count = box_values(band);
  add_waves(d->problem, band, false, errors, error);
  for (int64_t k = 0; k < count; k++) {
    largest = fabs(errors[k]) > largest ? fabs(errors[k]) : largest;
    sum += errors[k] * errors[k];
  }
  d->largest = largest;
  d->sum_of_squares += sum;
  d->points += (double)count;
}

static double eigenvalue_along(const built_in *b, int axis, wave w) {
  return b->stiffness[axis] * pow(2 * sin(w.number / 2), 2);
}

/* On fields of zero mean, if the problem is singular. */
static double least_eigenvalue(const built_in *b) {
  double least = b->shift, next = INFINITY;
  for (int axis = 0; axis < b->axes; axis++) {
    least += eigenvalue_along(b, axis, wave_of(&b->along[axis], 0, true));
    next = fmin(next, eigenvalue_along(b, axis, wave_of(&b->along[axis], 1, true)));
  }
  return least > 0 ? least : next;
}

/* The stencil has another eigenvalue for a mode, and beside a Robin side another wave too. */
static double stencil_error(const built_in *b, int mode) {
  double exact = exact_factor(b, mode), discrete = b->shift, apart = 0;
  for (int axis = 0; axis < b->axes; axis++) {
    wave smooth = wave_along(b, axis, mode, false), w = wave_along(b, axis, mode, true);
    discrete += eigenvalue_along(b, axis, w);
    apart += fabs(w.number - smooth.number) * b->along[axis].length +
             hypot(w.sine - smooth.sine, w.cosine - smooth.cosine);
  }
  return fabs(exact / discrete - 1) + apart * (1 + 3 * exact / least_eigenvalue(b));
}

/* Of root mean squares: the stencil's own error, plus the residual over the least eigenvalue. The
 * last factor allows for the smaller volumes of corners. */
static double error_bound(const built_in *b, double residual, double epsilon) {
  double bound = 0, source = 0;
  for (int mode = 0; mode < MODES; mode++) {
    bound += amplitudes[mode] * stencil_error(b, mode);
    source += amplitudes[mode] * exact_factor(b, mode);
  }
  double with_rounding = residual + 16 * epsilon; /* the source was rounded too */
  return 1.01 * bound + with_rounding * source / least_eigenvalue(b) * b->axes;
}

bool built_in_verify(run_state *run, ferry_error *error) {
  distance d = {&run->built_in};
  if (!ferry_field_visit(run->facts->solution, FERRY_F64, compare_band, &d, error))
    return false;
  run->error = ferry_job_max(run->job, d.largest);
  double bound = error_bound(&run->built_in, run->result.residual,
                             run->options.type == FERRY_F32 ? FLT_EPSILON : DBL_EPSILON);
  double points = ferry_job_sum(run->job, d.points);
  double typical = sqrt(ferry_job_sum(run->job, d.sum_of_squares) / points);
  return typical <= bound ||
         ferry_fail(error, FERRY_WRONG_RESULT,
                    "the result is %.3g from the known solution, and its residual allows %.3g. "
                    "Nothing was written.",
                    typical, bound);
}
