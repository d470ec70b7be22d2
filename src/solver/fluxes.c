/* What flows in through the sides, and from the fixed points. Behind a barrier, a flux is a large k
 * times a tiny difference of u, which the tolerance, or the last digit of u, may leave unresolved.
 *
 * By the maximum principle, no flux is further off than the sum of the residual's sizes. While that
 * is too much, the error of u is solved for in a field of its own, and its fluxes are added. */
#include "inflow.h"

#include "ferry/timer.h"

static const double flux_tolerance = 1e-3;
enum { MOST_CORRECTIONS = 4 };

typedef struct {
  const equation *equation;
  const void *u;
  void *b;
  double factor;      /* b becomes the residual times this, unless it is 0 */
  bool is_correction; /* b then has what has left the fixed points so far */
  side_kind side;
} flux_task;

INLINE void flux_run(const flux_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    equation_row point = row_at(&e, r);
    totals[0] += point.volume * inflow_at(&t->side, &e, &point, r, t->u, t->b,
                                          t->equation->axis[t->side.side / 2].stride);
  }
}

DEFINE_KERNEL(sum_side, flux_task, flux_run, "+")

/* A side's value, which is in b, all but cancels what flows out to that side. So that comes first,
 * without rounding. */
INLINE double careful_residual(const flux_task *t, const equation *e, equation_row point, run r) {
  double u = value_at(t->u, e->type, point.at), b = value_at(t->b, e->type, point.at);
  UNROLLED (int a = 0; a < AXES; a++) {
    if (a < e->axes && index_along(r, a) == e->axis[a].first) {
      b = __builtin_fma(-point.low[a], u, b);
      point.low[a] = 0;
    }
    if (a < e->axes && index_along(r, a) == e->axis[a].last) {
      b = __builtin_fma(-point.high[a], u, b);
      point.high[a] = 0;
    }
  }
  return b - outflow(e, &point, t->u, u);
}

/* To its neighbours. */
INLINE double from_fixed_point(const flux_task *t, const equation *e, equation_row point, run r) {
  UNROLLED (int a = 0; a < AXES; a++) {
    point.low[a] = index_along(r, a) == e->axis[a].first ? 0 : point.low[a];
    point.high[a] = index_along(r, a) == e->axis[a].last ? 0 : point.high[a];
  }
  point.shift = 0;
  return point.volume * outflow(e, &point, t->u, value_at(t->u, e->type, point.at));
}

enum { DOUBT, LARGEST, MOST_U, LEAST_U, GIVEN, TAKEN, FIXED, RESIDUAL_TOTALS };

INLINE void residual_run(const flux_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    equation_row point = row_at(&e, r);
    look_ahead(r, t->u, e.type, point.at + stride_along(&e, r), stride_along(&e, r));
    look_ahead(r, t->b, e.type, point.at, stride_along(&e, r));
    look_ahead_of_row(&e, r, point.at);
    double residual = point.is_unknown ? careful_residual(t, &e, point, r) : 0;
    double u = point.is_unknown ? value_at(t->u, e.type, point.at) : NAN;
    bool is_fixed = !point.is_unknown && !holding_sides(&e, r);
    double flow = is_fixed ? from_fixed_point(t, &e, point, r) : 0;
    flow += is_fixed && t->is_correction ? value_at(t->b, e.type, point.at) : 0;
    if (t->factor != 0)
      store_at(t->b, e.type, point.at, t->factor * (residual + flow));
    totals[GIVEN] += fmax(flow, 0);
    totals[TAKEN] += fmax(-flow, 0);
    totals[FIXED] += is_fixed && size_of_row(&e, &point, r) > 0;
    totals[DOUBT] += point.volume * fabs(residual);
    totals[LARGEST] = fmax(totals[LARGEST], fabs(residual));
    totals[MOST_U] = fmax(totals[MOST_U], u);
    totals[LEAST_U] = fmin(totals[LEAST_U], u);
  }
}

DEFINE_KERNEL(sum_residual, flux_task, residual_run, "+>><+++")

/* In the units of b. */
typedef struct {
  double fluxes[FLUXES];
  bool has_fixed_points; /* inside; one that a side holds counts for that side */
  int corrections;
  double unit;                    /* of the field that is in u now */
  double doubt, largest_residual; /* the first bounds the error of every flux */
  double range;                   /* of that field */
} flux_sums;

static void add_fluxes(ferry_poisson *s, flux_sums *sums) {
  double fluxes[SIDES], totals[RESIDUAL_TOTALS];
  flux_task task = {s->equation_on_device, s->fine.u, s->fine.b, 0, sums->corrections > 0};
  fill_halos(s, s->fine.u);
  for (int side = 0; side < 2 * s->axes; side++) {
    task.side = kind_of_side(s, side);
    sum_side(over_box(s, side_box(s, side)), &task, &fluxes[side]);
  }
  sum_residual(over_subdomain(s), &task, totals);
  ferry_job_combine(s->job, fluxes, 2 * s->axes, MPI_DOUBLE, MPI_SUM);
  for (int side = 0; side < 2 * s->axes; side++)
    sums->fluxes[side] += sums->unit * fluxes[side];
  sums->fluxes[FIXED_NET] = sums->unit * (totals[GIVEN] - totals[TAKEN]);
  sums->fluxes[FIXED_OUTWARD] = sums->unit * totals[GIVEN];
  sums->has_fixed_points = totals[FIXED] > 0;
  sums->doubt = sums->unit * totals[DOUBT];
  sums->largest_residual = totals[LARGEST];
  sums->range = fmax(totals[MOST_U] - totals[LEAST_U], 0);
}

/* The flux through any other side is the one that was given. */
static bool depends_on_u(const ferry_poisson *s, int side) {
  if (side >= 2 * s->axes)
    return side >= FIXED_NET;
  ferry_bc kind = s->options.sides[side];
  return kind == FERRY_BC_ROBIN      ? s->options.robin[side] > 0
         : kind == FERRY_BC_PERIODIC ? s->options.size[side / 2] > 1
                                     : kind != FERRY_BC_NEUMANN;
}

/* What the fixed points give and take often cancels, so only the larger counts. */
static double allowed_doubt(const ferry_poisson *s, const flux_sums *sums, double rounding) {
  double given = sums->fluxes[FIXED_OUTWARD];
  double least = sums->has_fixed_points ? fmax(given, given - sums->fluxes[FIXED_NET]) : INFINITY;
  for (int side = 0; side < 2 * s->axes; side++)
    if (depends_on_u(s, side))
      least = fmin(least, fabs(sums->fluxes[side]));
  return fmax(0.9 * flux_tolerance * least, rounding);
}

/* Makes the residual the source of a problem with no other data, and solves that. */
static void solve_for_error(ferry_poisson *s, flux_sums *sums, double allowed, ferry_error *error) {
  double factor = ldexp(1, (int)clamped(-ilogb(sums->largest_residual), -1000, 1000));
  double totals[RESIDUAL_TOTALS];
  flux_task task = {s->equation_on_device, s->fine.u, s->fine.b, factor, sums->corrections++ > 0};
  sum_residual(over_subdomain(s), &task, totals);
  sums->unit /= factor;
  double reduction = fmin(fmax(allowed / sums->doubt / 30, 1e-8), 1e-2);
  solve_correction(s, reduction, error);
}

/* The answer and b wait on the device meanwhile, or if there is no room, on the host. */
typedef struct {
  void *fields[2];
  char *copy;
  bool on_device;
} parked_answer;

static void move_answer(const ferry_poisson *s, const parked_answer *p, bool back,
                        ferry_error *error) {
  int size = value_bytes(s->options.type);
  int64_t bytes = field_length(s->fine.grid) * size;
  ferry_way way = p->on_device ? FERRY_WITHIN : back ? FERRY_INWARD : FERRY_OUTWARD;
  for (int k = 0; k < 2; k++) {
    void *field = field_storage(s->fine.grid, p->fields[k], size), *copy = p->copy + k * bytes;
    ferry_queue_copy(s->queue, way, back ? field : copy, back ? copy : field, bytes);
  }
  ferry_queue_wait(s->queue, error);
}

static void correct_fluxes(ferry_poisson *s, flux_sums *sums, double rounding, ferry_error *error) {
  int64_t bytes = 2 * field_length(s->fine.grid) * value_bytes(s->options.type);
  parked_answer parked = {{s->fine.u, s->fine.b},
                          ferry_device_alloc(s->queue->device, bytes, &(ferry_error){0})};
  parked.on_device = parked.copy != NULL;
  if (parked.on_device || (parked.copy = ferry_allocate_pages(bytes, error)))
    move_answer(s, &parked, false, error);
  if (ferry_job_agree(s->job, error)) {
    while (sums->corrections < MOST_CORRECTIONS && ferry_job_agree(s->job, error)) {
      double allowed = allowed_doubt(s, sums, rounding);
      if (!(sums->doubt > allowed))
        break;
      solve_for_error(s, sums, allowed, error);
      add_fluxes(s, sums);
    }
    s->fine.u = parked.fields[0];
    move_answer(s, &parked, true, error);
  }
  ferry_device host = ferry_host_device(s->job);
  ferry_device_free(parked.on_device ? s->queue->device : &host, parked.copy);
}

/* Sets s->fluxes. It keeps the problem, its answer and the result. */
static bool find_fluxes(ferry_poisson *s, ferry_error *error) {
  double start = ferry_now();
  const ferry_poisson_facts facts = s->facts;
  const ferry_poisson_result result = s->result;
  const ferry_poisson_problem problem = s->problem;
  flux_sums sums = {.unit = 1};
  add_fluxes(s, &sums);
  /* Like the fluxes, it does not change with a constant that is added to u. */
  double rounding = DBL_EPSILON * sums.range * sqrt(s->facts.unknowns) / 4;
  bool corrects = result.converged && !s->problem.exactly;
  if (corrects && sums.doubt > allowed_doubt(s, &sums, rounding))
    correct_fluxes(s, &sums, rounding, error);
  for (int side = 0; side < FLUXES; side++) {
    bool is_zero =
        corrects && depends_on_u(s, side) && fabs(sums.fluxes[side]) <= fmax(sums.doubt, rounding);
    s->fluxes[side] = is_zero ? 0 : as_flow(s, sums.fluxes[side]);
  }
  s->problem = problem;
  s->result = result;
  s->facts = facts;
  s->facts.flux_seconds += ferry_now() - start;
  return ferry_job_settle(s->job, error);
}

bool has_answer(const ferry_poisson *s, bool has_room, ferry_error *error) {
  if (!s || s->phase < ANSWERED || !has_room)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "fluxes need an array, and a solve that has ended since the coefficients were "
                    "set.");
  return s && ferry_job_settle(s->job, error) && has_room;
}

static bool has_fluxes(ferry_poisson *s, bool has_room, ferry_error *error) {
  KEEP_CALLERS_STATE;
  if (!has_answer(s, has_room, error))
    return false;
  if (s->phase == ANSWERED)
    s->phase = find_fluxes(s, error) ? HAS_FLUXES : NO_ANSWER;
  return s->phase == HAS_FLUXES;
}

bool ferry_poisson_fluxes(ferry_poisson *s, double *fluxes, ferry_error *error) {
  if (!has_fluxes(s, fluxes != NULL, error))
    return false;
  memcpy(fluxes, s->fluxes, 2 * (size_t)s->axes * sizeof *fluxes);
  return true;
}

bool ferry_poisson_fixed_fluxes(ferry_poisson *s, double *net, double *outward,
                                ferry_error *error) {
  if (!has_fluxes(s, net && outward, error))
    return false;
  *net = s->fluxes[FIXED_NET];
  *outward = s->fluxes[FIXED_OUTWARD];
  return true;
}
