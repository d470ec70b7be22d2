/* The profiles along three lines propose a product, and a kernel compares it with every row. */
#include "separation.h"

#include <stdlib.h>

enum { LONGEST_PROFILE = 1 << 22 };

static const char inseparable[] = "a k or a c that varies along more than one axis";

/* What passes for equal. A solve is further off by about as much, which a second one mends. */
static double slack_of(const ferry_poisson *s) {
  return s->is_stored && s->options.type == FERRY_F32 ? 16 * FLT_EPSILON : 1e-12;
}

static bool is_near(const ferry_poisson *s, double a, double b) {
  return fabs(a - b) <= slack_of(s) * fmax(a, b);
}

INLINE profile_point profile_at(const equation *e, run r, int axis) {
  equation_row row = row_at(e, r);
  profile_point p = {.shift = row.volume * row.shift};
  UNROLLED (int a = 0; a < AXES; a++) {
    p.across[a] = row.volume * (row.low[a] + row.high[a]);
    if (a == axis) {
      p.low = row.volume * fabs(row.low[a]);
      p.high = row.volume * fabs(row.high[a]);
      p.volume = 1 / weight_along(&e->axis[a], index_along(r, a));
    }
  }
  return p;
}

typedef struct {
  const equation *equation;
  profile_point *points;
  int start[AXES]; /* the number among them of the subdomain's first point along each axis */
  int axis;        /* that is read; or the line */
} profile_task;

INLINE void read_run(const profile_task *t, run r, double *totals) {
  const equation e = *t->equation;
  int start = t->axis == 0 ? t->start[0] : t->axis == 1 ? t->start[1] : t->start[2];
  ALONG (r)
    t->points[start + index_along(r, t->axis)] = profile_at(&e, r, t->axis);
  (void)totals;
}

DEFINE_KERNEL(read_profile, profile_task, read_run, "")

INLINE double mismatch(double found, double expected) {
  return found == expected ? 0 : fabs(found - expected) / fmax(found, expected);
}

INLINE void compare_run(const profile_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    equation_row row = row_at(&e, r);
    double shift = 1, links[AXES] = {1, 1, 1};
    UNROLLED (int a = 0; a < AXES; a++) {
      const profile_point *p = &t->points[t->start[a] + index_along(r, a)];
      shift *= a == t->axis ? p->shift : p->mass;
      UNROLLED (int other = 0; other < AXES; other++)
        links[other] *= other == a ? 1 : p->across[other];
    }
    totals[0] = fmax(totals[0], mismatch(row.volume * row.shift, shift));
    UNROLLED (int a = 0; a < AXES; a++) {
      const profile_point *p = &t->points[t->start[a] + index_along(r, a)];
      totals[0] = fmax(totals[0], mismatch(row.volume * row.low[a], p->low * links[a]));
      totals[0] = fmax(totals[0], mismatch(row.volume * row.high[a], p->high * links[a]));
    }
  }
}

DEFINE_KERNEL(compare_rows, profile_task, compare_run, ">")

static int count_points(const separation *p) {
  return p->axes[0].count + p->axes[1].count + p->axes[2].count;
}

static ferry_box unknown_box(const separation *p) {
  ferry_box box;
  for (int a = 0; a < AXES; a++) {
    box.low[a] = p->axes[a].first;
    box.high[a] = box.low[a] + p->axes[a].count;
  }
  return box;
}

static profile_task task_for(const ferry_poisson *s, profile_point *on_device, int axis) {
  const separation *p = s->separation;
  profile_task task = {s->equation_on_device, on_device, .axis = axis};
  for (int a = 0; a < AXES; a++)
    task.start[a] =
        (int)(p->axes[a].points - p->points + s->domain->subdomain.low[a] - p->axes[a].first);
  return task;
}

static void read_stored_profiles(ferry_poisson *s, profile_point *on_device, ferry_error *error) {
  separation *p = s->separation;
  for (int a = 0; a < AXES; a++) {
    ferry_box line = unknown_box(p);
    for (int other = 0; other < AXES; other++)
      line.high[other] = other == a ? line.high[other] : line.low[other] + 1;
    profile_task task = task_for(s, on_device, a);
    read_profile(over_box(s, box_intersection(line, s->domain->subdomain)), &task, NULL);
  }
  ferry_queue_fetch(s->queue, p->points, on_device, count_points(p) * (int64_t)sizeof *p->points,
                    error);
  ferry_job_combine(s->job, p->points, count_points(p) * (int)(sizeof *p->points / sizeof(double)),
                    MPI_DOUBLE, MPI_SUM);
}

static void read_constant_profiles(const ferry_poisson *s) {
  const axis_profile *axes = s->separation->axes;
  equation e = whole_equation(s);
  for (int a = 0; a < AXES; a++)
    for (int i = 0; i < axes[a].count; i++) {
      run r = {axes[0].first + (a == 0) * i, axes[1].first + (a == 1) * i,
               axes[2].first + (a == 2) * i};
      axes[a].points[i] = profile_at(&e, r, a);
    }
}

/* Makes the links across relative, and finds the masses. */
static void find_masses(const ferry_poisson *s, axis_profile *axis, int a) {
  const profile_point first = axis->points[0];
  for (profile_point *p = axis->points; p < axis->points + axis->count; p++) {
    double masses[AXES + 1];
    int count = 0;
    for (int term = 0; term <= AXES; term++) {
      double own = term < AXES ? p->across[term] : p->shift;
      double unit = term < AXES ? first.across[term] : first.shift;
      if (term < AXES)
        p->across[term] = unit > 0 ? own / unit : 0;
      if (term != a && unit > 0)
        masses[count++] = own / unit;
      axis->is_layered |= term != a && (unit > 0) != (own > 0);
    }
    p->mass = count ? masses[0] : p->volume / first.volume;
    for (int k = 1; k < count; k++)
      axis->is_layered |= !is_near(s, masses[k], p->mass);
  }
}

static void classify(const ferry_poisson *s, axis_profile *axis) {
  const profile_point *first = axis->points, *last = first + axis->count - 1;
  double link = first->high;
  axis->is_even = axis->count > 1 && !axis->is_layered;
  for (const profile_point *p = first; p <= last; p++)
    axis->is_even &= is_near(s, p->mass / p->volume, 1 / first->volume) &&
                     ((p == last && !axis->is_periodic) || is_near(s, p->high, link));
  for (int end = 0; end < 2 && !axis->is_periodic; end++) {
    double leak = end ? last->high : first->low;
    bool is_halved = (end ? last : first)->volume < 1, is_far = is_near(s, leak, link);
    axis->is_odd[end] = leak > 0;
    axis->half_steps[end] = is_halved ? 0 : is_far ? 2 : 1;
    axis->is_even &= leak == 0 || (!is_halved && (is_far || is_near(s, leak, 2 * link)));
  }
}

static const char *lay_out_profiles(ferry_poisson *s, ferry_error *error) {
  separation *p = s->separation;
  double unknowns = 1;
  for (int a = 0; a < AXES; a++) {
    int64_t size = a < s->axes ? s->options.size[a] : 1;
    int first = a < s->axes && fixes_points(s, 2 * a);
    int64_t count = size - first - (a < s->axes && fixes_points(s, 2 * a + 1));
    if (count > LONGEST_PROFILE)
      return "more than 4,194,304 points along an axis";
    p->axes[a] = (axis_profile){first, (int)count,
                                .is_periodic = size > 1 && s->options.sides[2 * (ptrdiff_t)a] ==
                                                               FERRY_BC_PERIODIC};
    unknowns *= (double)count;
  }
  if (s->has_gaps || s->facts.unknowns != unknowns)
    return "inactive cells or fixed points";
  profile_point *next = p->points = ferry_allocate(count_points(p), sizeof *next, error);
  for (int a = 0; next && a < AXES; next += p->axes[a++].count)
    p->axes[a].points = next;
  return NULL;
}

static void compare_with_rows(ferry_poisson *s, profile_point *on_device, ferry_error *error) {
  separation *p = s->separation;
  profile_task task = task_for(s, on_device, p->line);
  double worst;
  ferry_queue_put(s->queue, on_device, p->points, count_points(p) * (int64_t)sizeof *p->points,
                  error);
  compare_rows(over_box(s, box_intersection(unknown_box(p), s->domain->subdomain)), &task, &worst);
  if (ferry_job_max(s->job, worst) > slack_of(s))
    p->obstacle = inseparable;
}

static void examine(ferry_poisson *s, profile_point *on_device, ferry_error *error) {
  separation *p = s->separation;
  if (s->is_stored)
    read_stored_profiles(s, on_device, error);
  else
    read_constant_profiles(s);
  int layered = 0;
  for (int a = 0; a < AXES; a++) {
    find_masses(s, &p->axes[a], a);
    classify(s, &p->axes[a]);
    layered += p->axes[a].is_layered;
  }
  if (layered > 1)
    p->obstacle = inseparable;
  else
    choose_transforms(s);
  if (!p->obstacle && s->is_stored)
    compare_with_rows(s, on_device, error);
}

bool separate(ferry_poisson *s, ferry_error *error) {
  ferry_poisson_method named = s->options.method;
  separation *p = s->separation =
      s->separation ? s->separation : ferry_allocate(1, sizeof *p, error);
  if (!ferry_job_agree(s->job, error) || !p)
    return false;
  free(p->points);
  *p = (separation){.fft = p->fft, .blas = p->blas, .defect = s->is_stored ? slack_of(s) : 0};
  p->obstacle = named && named != FERRY_METHOD_DIRECT ? "" : lay_out_profiles(s, error);
  if (p->obstacle)
    return true;
  profile_point *on_device =
      s->is_stored ? allocate_fields(s->queue, count_points(p) * (int64_t)sizeof *on_device, error)
                   : NULL;
  if (ferry_job_agree(s->job, error))
    examine(s, on_device, error);
  ferry_queue_free(s->queue, on_device);
  return ferry_job_agree(s->job, error);
}

void release_separation(ferry_poisson *s) {
  if (s->separation)
    free(s->separation->points);
  free(s->separation);
}
