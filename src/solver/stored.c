/* Coefficients that vary, on their way into the equation's fields. b is the scratch field. */
#include "state.h"

#include <stdlib.h>

typedef struct {
  const equation *equation;
  const void *given; /* k at the points or before them; or the mask */
  int axis, seam;    /* the second: the last point of a periodic axis */
  bool on_faces, cells;
  ferry_bc kinds[2];
  double factor, transfer[2]; /* scaled: 1 over h*h, and a Robin side's H over h */
  link_units units;
} coefficient_task;

/* Without overflow. */
INLINE double harmonic_mean(double a, double b) {
  double least = fmin(a, b);
  return least > 0 ? least * (2 / (1 + least / fmax(a, b))) : 0;
}

/* Between the centres of two cells, each has its part of the way. */
INLINE double mean_across(const coefficient_task *t, point_metric own, double here, double next) {
  double part = own.width * own.closeness[1]; /* of 2 */
  if (!t->cells || part == 1 || here == next)
    return harmonic_mean(here, next);
  return harmonic_mean(here / part, next / (2 - part));
}

enum { LARGEST, SEAM_CHANGED, FACE_TOTALS };

/* Puts the faces' k where the links will be. Points on a side have no face there. */
INLINE void face_run(const coefficient_task *t, run r, double *totals) {
  const equation e = *t->equation;
  const equation_axis axis = t->equation->axis[t->axis];
  ALONG (r) {
    int64_t at = offset_of(&e, r), link = link_index(&e, t->axis, at);
    int index = index_along(r, t->axis);
    look_ahead(r, t->given, e.type, at, stride_along(&e, r));
    double here = value_at(t->given, e.type, at),
           next = value_at(t->given, e.type, at + axis.stride);
    bool has_sides = t->cells || !t->on_faces;
    double face = t->on_faces          ? next
                  : index == axis.last ? here
                                       : mean_across(t, metric_at(&axis, index), here, next);
    if (index == t->seam && face != value_at(e.stored, e.type, link))
      totals[SEAM_CHANGED] = 1;
    store_at(e.stored, e.type, link, index != axis.last || has_sides ? face : 1);
    if (index == axis.first)
      store_at(e.stored, e.type, link - axis.stride, has_sides ? here : 1);
    if (index != axis.last || t->cells)
      totals[LARGEST] = fmax(totals[LARGEST], face);
    if (index == axis.first && t->cells)
      totals[LARGEST] = fmax(totals[LARGEST], here);
  }
}

DEFINE_KERNEL(find_faces, coefficient_task, face_run, ">>")

INLINE double volume_at(const equation *e, run r) {
  return 1 / (weight_along(&e->axis[0], r.x) * weight_along(&e->axis[1], r.y) *
              weight_along(&e->axis[2], r.z));
}

INLINE void link_side(const coefficient_task *t, const equation *e, int end, int64_t link,
                      double area, double closeness, bool is_masked) {
  double k = value_at(e->stored, e->type, link);
  ferry_bc kind = end ? t->kinds[1] : t->kinds[0];
  bool is_closed = kind == FERRY_BC_DIRICHLET && !t->cells ? is_masked : k == 0;
  double value = area * side_link(kind, t->cells, k * t->factor * closeness,
                                  end ? t->transfer[1] : t->transfer[0]);
  store_at(e->stored, e->type, link, is_closed ? -0.0 : value);
}

INLINE void link_run(const coefficient_task *t, run r, double *totals) {
  const equation e = *t->equation;
  const equation_axis axis = t->equation->axis[t->axis];
  ALONG (r) {
    int64_t at = offset_of(&e, r), link = link_index(&e, t->axis, at);
    int index = index_along(r, t->axis);
    look_ahead(r, e.stored, e.type, link, stride_along(&e, r));
    double area = volume_at(&e, r) * weight_along(&axis, index) * stretch_at(&e, r, t->axis);
    point_metric metric = metric_at(&axis, index);
    bool is_masked =
        (index == axis.first || index == axis.last) && value_at(t->given, e.type, at) != 0;
    if (index == axis.first)
      link_side(t, &e, 0, link - axis.stride, area, metric.closeness[0], is_masked);
    if (index == axis.last)
      link_side(t, &e, 1, link, area, metric.closeness[1], is_masked);
    else
      store_at(e.stored, e.type, link,
               value_at(e.stored, e.type, link) * t->factor * (area * metric.closeness[1]));
  }
  (void)totals;
}

DEFINE_KERNEL(make_links, coefficient_task, link_run, "")

INLINE void shift_run(const coefficient_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    equation_row point = row_at(&e, r);
    look_ahead_of_row(&e, r, point.at);
    double volume = point.volume * stretch_at(&e, r, NO_AXIS);
    double shift = value_at(e.stored, e.type, point.at) * t->factor * volume, all = shift;
    bool is_unknown = value_at(t->given, e.type, point.at) == 0;
    UNROLLED (int a = 0; a < AXES; a++) {
      all += point.low[a] + point.high[a];
      is_unknown &= is_unknown_along(&e.axis[a], index_along(r, a));
    }
    is_unknown &= all > 0;
    store_at(e.stored, e.type, point.at, is_unknown ? shift : -shift);
    totals[0] += is_unknown;
    totals[1] += is_unknown ? volume : 0;
  }
}

DEFINE_KERNEL(make_shifts, coefficient_task, shift_run, "++")

enum { STRENGTHS };
enum { ANCHORS = STRENGTHS + AXES, GAPS, ROUGH, CONTRAST, LINK_TOTALS };
enum { ROUGH_CONTRAST = 100 };

INLINE void survey_run(const coefficient_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    if (can_skip(&e, r))
      continue;
    equation_row point = row_at(&e, r);
    look_ahead_of_row(&e, r, point.at);
    bool is_anchored = point.shift > 0, has_gap = false;
    UNROLLED (int a = 0; a < AXES; a++) {
      int64_t stride = e.axis[a].stride;
      bool is_first = index_along(r, a) == e.axis[a].first;
      bool is_last = index_along(r, a) == e.axis[a].last;
      bool low_held = is_first || signbit(value_at(e.stored, e.type, point.at - stride));
      bool high_held = is_last || signbit(value_at(e.stored, e.type, point.at + stride));
      is_anchored |= (low_held && point.low[a] > 0) || (high_held && point.high[a] > 0);
      has_gap |= (!is_first && point.low[a] == 0) || (!is_last && point.high[a] == 0);
      totals[STRENGTHS + a] += point.is_unknown && !is_last ? point.high[a] : 0;
    }
    totals[ANCHORS] += point.is_unknown && is_anchored;
    totals[GAPS] += point.is_unknown && has_gap;
    link_range range = link_range_of(&point, &t->units);
    point.shift = 0;
    link_range faces = link_range_of(&point, &t->units);
    bool is_rough = faces.strongest > ROUGH_CONTRAST * faces.weakest;
    totals[ROUGH] += point.is_unknown && is_rough;
    if (point.is_unknown && range.strongest > totals[CONTRAST] * range.weakest)
      totals[CONTRAST] = range.strongest / range.weakest;
  }
}

DEFINE_KERNEL(survey_links, coefficient_task, survey_run, "++++++>")

static void *stored_field(const ferry_poisson *s, int index) {
  return (char *)s->fine.stored + index * s->equation.length * value_bytes(s->options.type);
}

static coefficient_task task_for(const ferry_poisson *s, const ferry_poisson_coefficients *given,
                                 int a) {
  double h = s->facts.spacing[a];
  const double *robin = s->options.robin + 2 * (ptrdiff_t)a;
  const ferry_bc *kinds = s->options.sides + 2 * (ptrdiff_t)a;
  return (coefficient_task){.equation = s->equation_on_device,
                            .given = s->fine.b,
                            .axis = a,
                            .seam = (int)(s->options.size[a] - 1 - s->domain->subdomain.low[a]),
                            .on_faces = given->on_faces,
                            .cells = s->options.cells,
                            .kinds = {kinds[0], kinds[1]},
                            .factor = s->unit / (h * h),
                            .transfer = {robin[0] * s->unit / h, robin[1] * s->unit / h}};
}

/* Returns the largest. */
static double load_faces(ferry_poisson *s, const ferry_poisson_coefficients *given, int a,
                         ferry_error *error) {
  const ferry_values one = {FERRY_NUMBER, .number = 1};
  const ferry_values *k = given->k[a].kind ? &given->k[a] : given->k[0].kind ? &given->k[0] : &one;
  intake how = {
      .role = AS_COEFFICIENT, .name = "the coefficient k", .field = s->fine.b, .factor = 1};
  coefficient_task task = task_for(s, given, a);
  bool has_seam = given->on_faces && task.kinds[0] == FERRY_BC_PERIODIC;
  double totals[FACE_TOTALS];
  if (a == 0 || given->k[1].kind || given->k[2].kind) {
    take_in(s, k, coefficient_box(s, given, a), how, error);
    if (has_seam) /* the last face as it is given, before the first replaces it */
      find_faces(over_subdomain(s), &task, totals);
    fill_halos(s, s->fine.b);
  }
  find_faces(over_subdomain(s), &task, totals);
  if (has_seam && totals[SEAM_CHANGED] > 0 && !s->has_solved)
    ferry_job_notice(s->job,
                     "warning: %c is periodic, so its first and last faces are one, but their k "
                     "differs. That of the first is used.",
                     "xyz"[a]);
  return fmax(totals[LARGEST], 0);
}

static void link_points(ferry_poisson *s, const ferry_poisson_coefficients *given) {
  for (int a = 0; a < s->axes; a++) {
    coefficient_task task = task_for(s, given, a);
    make_links(over_subdomain(s), &task, NULL);
    fill_halos(s, stored_field(s, 1 + a));
  }
  coefficient_task task = {s->equation_on_device, s->fine.b, .factor = s->unit,
                           .units = s->link_units};
  double sums[2], links[LINK_TOTALS];
  make_shifts(over_subdomain(s), &task, sums);
  fill_halos(s, stored_field(s, 0));
  survey_links(over_subdomain(s), &task, links);
  s->weakest_link = 1 / fmax(links[CONTRAST], 1);
  s->facts.unknowns = sums[0];
  s->volume = sums[1];
  s->singular = links[ANCHORS] == 0;
  s->has_gaps = links[GAPS] > 0;
  s->hardness = (hardness){links[GAPS] / fmax(sums[0], 1), links[ROUGH] / fmax(sums[0], 1)};
  memcpy(s->strength, links + STRENGTHS, sizeof s->strength);
}

bool store_coefficients(ferry_poisson *s, const ferry_poisson_coefficients *given,
                        ferry_error *error) {
  ferry_box subdomain = s->domain->subdomain;
  double largest[AXES + 1] = {0};
  for (int a = 0; a < s->axes; a++)
    largest[a] = load_faces(s, given, a, error);
  intake shift = {
      .role = AS_COEFFICIENT, .name = "the shift c", .field = s->fine.stored, .factor = 1};
  intake mask = {
      .role = AS_MASK, .name = "the mask of fixed points", .field = s->fine.b, .factor = 1};
  largest[AXES] = ferry_job_max(s->job, take_in(s, &given->shift, subdomain, shift, error));
  take_in(s, &given->fixed, subdomain, mask, error);
  if (!ferry_job_agree(s->job, error) || !choose_unit(s, largest, largest[AXES], error))
    return false;
  for (int a = 0; a < s->axes; a++) {
    double h = s->facts.spacing[a];
    s->link_units.along[a] = largest[a] > 0 ? fmin(h * h / largest[a] / s->unit, DBL_MAX) : 1;
  }
  link_points(s, given);
  return ferry_job_agree(s->job, error);
}
