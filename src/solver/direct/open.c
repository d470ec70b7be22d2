/* Free space by the method of James (1977). A first solve holds u at 0 on the points just beyond
 * the grid. What flows into those, put back there as sources, gives the values that they have in
 * free space. The solve proper then takes these as Dirichlet values.
 *
 * Each term of the Green's function is a product over the axes. So it takes the sources of all
 * sides to one side's plane, and then spreads them along that plane's two axes in turn. */
#include "direct.h"

#include <stdlib.h>

enum { TILE = 8 };

/* A side's axes are its two others, in order. Its plane has one more point at each of their ends.
 */
typedef struct {
  int normal, along[2];
  int64_t count[2], plane[2];
  int64_t first[2], own[2]; /* this rank's part */
  int terms;                /* that are taken at once */
} side_shape;

struct open_sides {
  green_terms green;
  side_shape shapes[SIDES];
  double *weights, *factors[AXES]; /* [term][reach + distance], for distances of either sign */
  double *sources[SIDES];          /* of whole sides, one after another */
  int64_t source_count;
  double *planes[2], *sums;
  void *values[SIDES];
  double *on_host; /* for other ranks' sources */
};

static int64_t reach_along(const ferry_poisson *s, int axis) {
  return s->domain->decomposition.axes[axis].points + 2 * (int64_t)TILE;
}

static side_shape shape_of(const ferry_poisson *s, int side, int terms) {
  side_shape shape = {side / 2, {side / 2 == 0, side / 2 == 2 ? 1 : 2}};
  ferry_box box = side_box(s, side);
  for (int k = 0; k < 2; k++) {
    int a = shape.along[k];
    shape.count[k] = s->domain->decomposition.axes[a].points;
    shape.plane[k] = shape.count[k] + (a < s->axes ? 2 : 0);
    shape.first[k] = box.low[a];
    shape.own[k] = box_is_empty(box) ? 0 : box_size(box, a);
  }
  int64_t room = greater(box_points(s->domain->subdomain) / 4, 1 << 20);
  shape.terms = (int)clamped(room / (shape.plane[0] * shape.plane[1]), 1, terms);
  return shape;
}

void plan_open_sides(direct *d, ferry_error *error) {
  const ferry_poisson *s = d->solver;
  open_sides *o = d->open = ferry_allocate(1, sizeof *o, error);
  if (!o)
    return;
  o->green = green_terms_of(s);
  for (int side = 0; side < 2 * s->axes; side++) {
    o->shapes[side] = shape_of(s, side, o->green.count);
    o->source_count += o->shapes[side].count[0] * o->shapes[side].count[1];
  }
  if (ferry_job_ranks(s->job) > 1)
    o->on_host = ferry_allocate(o->source_count, sizeof(double), error);
}

static double *take_doubles(layout *m, int64_t count) {
  return take_bytes(m, count * (int64_t)sizeof(double));
}

void lay_out_open_sides(direct *d, layout *m) {
  const ferry_poisson *s = d->solver;
  open_sides *o = d->open;
  o->weights = take_doubles(m, o->green.count);
  for (int a = 0; a < s->axes; a++)
    o->factors[a] = take_doubles(m, o->green.count * (2 * reach_along(s, a) + 1));
  double *sources = take_doubles(m, o->source_count + 1);
  int64_t planes = 0, sums = 0;
  for (int side = 0; side < 2 * s->axes; side++) {
    const side_shape *shape = &o->shapes[side];
    int64_t own = shape->own[0] * shape->own[1];
    o->sources[side] = sources;
    sources = sources ? sources + shape->count[0] * shape->count[1] : NULL;
    o->values[side] = take_doubles(m, own);
    planes = greater(planes, own ? shape->terms * shape->plane[0] * shape->plane[1] : 0);
    sums = greater(sums, own);
  }
  o->planes[0] = take_doubles(m, planes);
  o->planes[1] = take_doubles(m, planes);
  o->sums = take_doubles(m, sums);
}

void set_up_open_sides(direct *d, ferry_error *error) {
  const ferry_poisson *s = d->solver;
  const open_sides *o = d->open;
  ferry_queue_put(s->queue, o->weights, o->green.weights, o->green.count * (int64_t)sizeof(double),
                  error);
  for (int a = 0; a < s->axes; a++) {
    int64_t reach = reach_along(s, a), width = 2 * reach + 1;
    double *table = ferry_allocate(o->green.count * width, sizeof *table, error);
    for (int term = 0; table && term < o->green.count; term++) {
      double *middle = table + term * width + reach;
      green_factors(o->green.times[term], s->equation.axis[a].coupling, reach + 1, middle);
      for (int64_t k = 1; k <= reach; k++)
        middle[-k] = middle[k];
    }
    if (table)
      ferry_queue_put(s->queue, o->factors[a], table,
                      o->green.count * width * (int64_t)sizeof *table, error);
    free(table);
  }
}

void release_open_sides(direct *d) {
  if (d->open)
    free(d->open->on_host);
  free(d->open);
  d->open = NULL;
}

typedef struct {
  const equation *equation;
  const void *u;
  double *sources; /* from the subdomain's first point */
  int64_t stride[AXES];
  double coupling;
} source_task;

INLINE void source_run(const source_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r)
    t->sources[r.x * t->stride[0] + r.y * t->stride[1] + r.z * t->stride[2]] =
        t->coupling * value_at(t->u, e.type, offset_of(&e, r));
  (void)totals;
}

DEFINE_KERNEL(find_sources, source_task, source_run, "")

static void gather_sources(direct *d, const void *u, ferry_error *error) {
  ferry_poisson *s = d->solver;
  const open_sides *o = d->open;
  int64_t bytes = o->source_count * (int64_t)sizeof(double);
  if (o->on_host)
    ferry_zero(s->queue, o->sources[0], rounded_up(bytes, 16));
  for (int side = 0; side < 2 * s->axes; side++) {
    const side_shape *shape = &o->shapes[side];
    source_task task = {s->equation_on_device, u,
                        o->sources[side] + shape->first[0] + shape->first[1] * shape->count[0],
                        .coupling = s->equation.axis[side / 2].coupling};
    task.stride[shape->along[0]] = 1;
    task.stride[shape->along[1]] = shape->count[0];
    find_sources(over_box(s, side_box(s, side)), &task, NULL);
  }
  if (o->on_host) {
    ferry_queue_fetch(s->queue, o->on_host, o->sources[0], bytes, error);
    ferry_job_combine(s->job, o->on_host, (int)o->source_count, MPI_DOUBLE, MPI_SUM);
    ferry_queue_put(s->queue, o->sources[0], o->on_host, bytes, error);
  }
}

/* Some terms' factors along an axis, from the distance 0 of the first. */
typedef struct {
  const double *middle;
  int64_t width;
} factor_table;

/* The two sides across one of the plane's axes. */
typedef struct {
  const double *sources[2];
  int64_t along_normal, along_other;
} side_pair;

typedef struct {
  factor_table factors;
  const double *facing[2];
  side_pair beside[2];
  int64_t count[2], plane[2], depth, place; /* the last two: along the normal */
  double *to;
  int terms;
} projection;

/* The inside of the plane faces two sides, and each point of its rim lies in line with a row of one
 * of the others. */
INLINE void project(const projection *t) {
  FERRY_FOR_EACH (item, t->terms * t->plane[0] * t->plane[1]) {
    int64_t p = item % t->plane[0] - 1, row = item / t->plane[0];
    int64_t q = row % t->plane[1] - (t->plane[1] > t->count[1]);
    const double *factors = t->factors.middle + row / t->plane[1] * t->factors.width - t->place;
    bool has_p = p >= 0 && p < t->count[0], has_q = q >= 0 && q < t->count[1];
    double sum = 0;
    if (has_p && has_q) {
      sum = factors[-1] * t->facing[0][p + q * t->count[0]] +
            factors[t->depth] * t->facing[1][p + q * t->count[0]];
    } else if (has_p || has_q) {
      side_pair pair = has_q ? t->beside[0] : t->beside[1];
      const double *line = ((has_q ? p : q) < 0 ? pair.sources[0] : pair.sources[1]) +
                           (has_q ? q : p) * pair.along_other;
      for (run rest = {.count = (int)t->depth}; rest.count > 0;) {
        int64_t done = t->depth - rest.count;
        batch weights = batch_at(rest, factors, FERRY_F64, done, 1);
        batch sources =
            batch_at(rest, line, FERRY_F64, done * pair.along_normal, pair.along_normal);
        ALONG_BATCH(rest, k)
        sum += weights.values[k] * sources.values[k];
      }
    }
    t->to[item] = sum;
  }
}

FERRY_KERNEL(projector, projection, project)

/* From [term][length][across] to [term][across][count]. */
typedef struct {
  factor_table factors; /* for the first value of each */
  const double *from;
  double *to;
  int64_t length, across, count;
  int terms;
} spreading;

/* A tile of values at a time, since neighbours take nearly the same factors. */
INLINE void spread(const spreading *t) {
  int64_t tiles = groups_of(t->count, TILE);
  FERRY_FOR_EACH (item, t->terms * tiles * t->across) {
    int64_t line = item % t->across, first = item / t->across % tiles * TILE,
            term = item / t->across / tiles;
    const double *factors = t->factors.middle + term * t->factors.width + first;
    const double *from = t->from + term * t->length * t->across + line;
    double sums[TILE] = {0};
    for (int64_t k = 0; k < t->length; k += TILE)
      UNROLLED (int j = 0; j < TILE; j++) {
        double value = k + j < t->length ? from[(k + j) * t->across] : 0;
        UNROLLED (int i = 0; i < TILE; i++)
          sums[i] = FERRY_ON_GPU
                        ? __builtin_fma(factors[i - j - k], value, sums[i]) /* half the work */
                        : factors[i - j - k] * value + sums[i];
      }
    UNROLLED (int i = 0; i < TILE; i++)
      if (first + i < t->count)
        t->to[(term * t->across + line) * t->count + first + i] = sums[i];
  }
}

FERRY_KERNEL(spreader, spreading, spread)

typedef struct {
  const double *terms, *weights;
  double *sums;
  void *values;
  int64_t count;
  int term_count;
  bool is_first;
  ferry_type type;
} summing;

INLINE void sum_terms(const summing *t) {
  FERRY_FOR_EACH (k, t->count) {
    double sum = t->is_first ? 0 : t->sums[k];
    for (int term = 0; term < t->term_count; term++)
      sum += t->weights[term] * t->terms[term * t->count + k];
    t->sums[k] = sum;
    store_at(t->values, t->type, k, sum);
  }
}

FERRY_KERNEL(term_summer, summing, sum_terms)

#define LAUNCH(s, kernel, task, items, work)                                                       \
  ferry_queue_launch((s)->queue, kernel, ferry_loop_teams((s)->queue->device, items, work),        \
                     &(task), sizeof(task))

static factor_table factors_from(const direct *d, int axis, int term) {
  int64_t reach = reach_along(d->solver, axis);
  return (factor_table){d->open->factors[axis] + term * (2 * reach + 1) + reach, 2 * reach + 1};
}

static void project_terms(direct *d, int side, int first, int terms) {
  const ferry_poisson *s = d->solver;
  const open_sides *o = d->open;
  const side_shape *shape = &o->shapes[side];
  int64_t depth = s->options.size[shape->normal];
  projection task = {factors_from(d, shape->normal, first),
                     {o->sources[side & ~1], o->sources[side | 1]},
                     .count = {shape->count[0], shape->count[1]},
                     .plane = {shape->plane[0], shape->plane[1]},
                     .depth = depth,
                     .place = side % 2 ? depth : -1,
                     .to = o->planes[0],
                     .terms = terms};
  for (int k = 0; k < s->axes - 1; k++) {
    int low = 2 * shape->along[k];
    int64_t row = o->shapes[low].count[0];
    bool is_along_rows = o->shapes[low].along[0] == shape->normal;
    task.beside[k] = (side_pair){
        {o->sources[low], o->sources[low + 1]}, is_along_rows ? 1 : row, is_along_rows ? row : 1};
  }
  int64_t items = terms * shape->plane[0] * shape->plane[1];
  LAUNCH(s, projector, task, items, items);
}

static void add_terms(direct *d, int side, int first, int terms) {
  const ferry_poisson *s = d->solver;
  const open_sides *o = d->open;
  const side_shape *shape = &o->shapes[side];
  project_terms(d, side, first, terms);
  double *from = o->planes[0], *to = o->planes[1];
  for (int k = s->axes - 2; k >= 0; k--) {
    spreading task = {
        factors_from(d, shape->along[k], first),  from,          to,   shape->plane[k],
        k == 1 ? shape->plane[0] : shape->own[1], shape->own[k], terms};
    task.factors.middle += shape->first[k] + 1;
    int64_t items = terms * task.across * groups_of(task.count, TILE);
    LAUNCH(s, spreader, task, items, items * task.length);
    to = from;
    from = task.to;
  }
  summing task = {
      from,  o->weights + first, o->sums,        o->values[side], shape->own[0] * shape->own[1],
      terms, first == 0,         s->options.type};
  LAUNCH(s, term_summer, task, task.count, task.count * terms);
}

bool find_open_sides(ferry_poisson *s, ferry_error *error) {
  direct *d = s->state;
  const open_sides *o = d->open;
  solve_directly(d, s->fine.b, scratch_field(d));
  gather_sources(d, scratch_field(d), error);
  for (int side = 0; side < 2 * s->axes; side++) {
    const side_shape *shape = &o->shapes[side];
    for (int first = 0; shape->own[0] && first < o->green.count; first += shape->terms)
      add_terms(d, side, first, (int)lesser(shape->terms, o->green.count - first));
    s->problem.sides[side] = (ferry_values){FERRY_ON_DEVICE, o->values[side]};
  }
  apply_sides(s, false, error);
  return ferry_job_agree(s->job, error);
}
