/* The equation's axes, its unit, and its coefficients where they are constant. */
#include "state.h"

static int index_in_subdomain(const ferry_poisson *s, int axis, int64_t point) {
  return (int)clamped(point - s->domain->subdomain.low[axis], -LONGEST_AXIS, LONGEST_AXIS);
}

void describe_axes(ferry_poisson *s) {
  equation *e = &s->equation;
  *e = (equation){.axes = s->axes, .type = s->options.type, .axis[2].end_weight = 1};
  s->facts.unknowns = s->volume = 1;
  for (int a = 0, low = 0, high = 1; a < s->axes; a++, low += 2, high += 2) {
    int64_t points = s->options.size[a];
    bool periodic = s->options.sides[low] == FERRY_BC_PERIODIC;
    bool halved = !periodic && !s->options.cells && !is_open(s);
    int64_t first = periodic && points > 1 ? INT64_MIN / 2 : 0;
    int64_t last = periodic && points > 1 ? INT64_MAX / 2 : points - 1;
    e->axis[a] =
        (equation_axis){.first = index_in_subdomain(s, a, first),
                        .last = index_in_subdomain(s, a, last),
                        .first_unknown = index_in_subdomain(s, a, first + fixes_points(s, low)),
                        .last_unknown = index_in_subdomain(s, a, last - fixes_points(s, high)),
                        .end_weight = halved ? 2 : 1};
    if (s->metric.on_device[a])
      e->axis[a].metric = s->metric.on_device[a] + s->domain->subdomain.low[a];
    e->is_stretched |= s->metric.on_host[a] != NULL;
    int fixed = fixes_points(s, low) + fixes_points(s, high);
    s->facts.unknowns *= (double)(points - fixed);
    s->volume *= (double)(points - fixed) - (halved ? (2 - fixed) / 2.0 : 0);
  }
}

equation whole_equation(const ferry_poisson *s) {
  equation e = s->equation;
  for (int a = 0; a < s->axes; a++) {
    equation_axis *axis = &e.axis[a];
    int *indices[] = {&axis->first, &axis->last, &axis->first_unknown, &axis->last_unknown};
    for (int k = 0; k < 4; k++)
      *indices[k] += (int)s->domain->subdomain.low[a];
    axis->metric = s->metric.on_host[a];
  }
  return e;
}

/* For k = 1 and c = 0 it is h*h, to the bit. */
bool choose_unit(ferry_poisson *s, const double *k, double shift, ferry_error *error) {
  double unit = 1 / shift;
  bool is_empty = shift == 0;
  for (int a = 0; a < s->axes; a++) {
    unit = fmin(unit, s->facts.spacing[a] * s->facts.spacing[a] / k[a]);
    is_empty &= k[a] == 0;
  }
  s->unit = is_empty ? 1 : unit;
  return isnormal(s->unit) || ferry_fail(error, FERRY_BAD_INPUT,
                                         "k over h*h, or c, is too %s for f64. Choose other units.",
                                         s->unit < 1 ? "large" : "small");
}

bool describe_constants(ferry_poisson *s, const double *k, double shift, ferry_error *error) {
  describe_axes(s);
  if (!choose_unit(s, k, shift, error))
    return false;
  s->equation.shift = shift * s->unit;
  s->singular = shift == 0;
  s->has_gaps = false;
  s->weakest_link = 1;
  s->hardness = (hardness){0};
  for (int side = 0; side < 2 * s->axes; side++) {
    equation_axis *axis = &s->equation.axis[side / 2];
    double h = s->facts.spacing[side / 2];
    axis->coupling = s->unit / (h * h / k[side / 2]);
    const point_metric *metric = s->metric.on_host[side / 2];
    double width = metric ? metric[side % 2 ? s->options.size[side / 2] - 1 : 0].width : 1;
    axis->leak[side % 2] = side_link(s->options.sides[side], s->options.cells,
                                     axis->coupling / width, s->options.robin[side] * s->unit / h);
    s->singular &= !fixes_points(s, side) && axis->leak[side % 2] == 0;
  }
  return true;
}
