/* The sides' values on their way in, and the fluxes through them. */
#include "state.h"

typedef struct {
  const equation *equation;
  void *u, *b;
  int side;
  ferry_bc kind;
  bool fixes_points;
  double per_flux; /* a flux's term in b, where the volume is 1 */
  double largest;
  piece piece;
} side_task;

enum { INFLOW, MAGNITUDE, FAULT, SIDE_TOTALS };

/* The row's coefficient for what lies beyond the side. */
INLINE double outward(const equation_row *r, int side) {
  double link = 0;
  UNROLLED(int a = 0; a < AXES; a++)
  link = side / 2 != a ? link : side % 2 ? r->high[a] : r->low[a];
  return link;
}

INLINE void apply_run(const side_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG(r) {
    equation_row point = row_at(&e, r);
    double link = outward(&point, t->side), value = piece_value(&t->piece, r);
    double term = value * (t->fixes_points ? 1 : t->kind == FERRY_BC_NEUMANN ? t->per_flux : link);
    double sum = t->fixes_points ? term : term + value_at(t->b, e.type, point.at);
    if (!(fabs(sum) <= t->largest))
      totals[FAULT] = fmax(totals[FAULT], fault_mark(t->piece.low, t->piece.size, r));
    if (signbit(link))
      continue;
    store_at(t->fixes_points ? t->u : t->b, e.type, point.at, sum);
    totals[INFLOW] += point.volume * term;
    if (point.is_unknown || t->fixes_points)
      totals[MAGNITUDE] = fmax(totals[MAGNITUDE], fabs(term));
  }
}

DEFINE_KERNEL(apply_piece, side_task, apply_run, SIDE_TOTALS, 1)

/* Through a side that fixes points flows what their own equations lack. Sides that meet share that.
 */
INLINE void flux_run(const side_task *t, run r, double *totals) {
  const equation e = *t->equation;
  int64_t beyond = (t->side % 2 ? 1 : -1) * t->equation->axis[t->side / 2].stride;
  ALONG(r) {
    equation_row point = row_at(&e, r);
    double u = value_at(t->u, e.type, point.at), inflow = -outward(&point, t->side) * u;
    int fixing = !is_unknown_along(&e.axis[0], r.x) + !is_unknown_along(&e.axis[1], r.y) +
                 !is_unknown_along(&e.axis[2], r.z);
    if (t->fixes_points)
      inflow = (outflow(&e, &point, t->u, u) - value_at(t->b, e.type, point.at)) / fixing;
    else if (t->kind == FERRY_BC_PERIODIC)
      inflow = outward(&point, t->side) * (value_at(t->u, e.type, point.at + beyond) - u);
    totals[INFLOW] += point.volume * inflow;
  }
}

DEFINE_KERNEL(sum_side, side_task, flux_run, 1, 1)

enum { UNBALANCED, INNER_SOURCES, BALANCE_TOTALS };

/* The residual's sum is what the fluxes and the sources lack of adding up to 0. */
INLINE void balance_run(const side_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG(r) {
    equation_row point = row_at(&e, r);
    double u = value_at(t->u, e.type, point.at), b = value_at(t->b, e.type, point.at);
    bool is_inner = r.x != e.axis[0].first && r.x != e.axis[0].last && r.y != e.axis[1].first &&
                    r.y != e.axis[1].last &&
                    (e.axes < 3 || (r.z != e.axis[2].first && r.z != e.axis[2].last));
    double volume = point.is_unknown ? point.volume : 0;
    totals[UNBALANCED] += volume * (b - outflow(&e, &point, t->u, u));
    totals[INNER_SOURCES] += is_inner ? volume * fabs(b - point.shift * u) : 0;
  }
}

DEFINE_KERNEL(sum_balance, side_task, balance_run, BALANCE_TOTALS, BALANCE_TOTALS)

ferry_box side_box(const ferry_poisson *s, int side) {
  ferry_box layer = s->division->share;
  int a = side / 2;
  layer.low[a] = side % 2 ? s->options.size[a] - 1 : 0;
  layer.high[a] = layer.low[a] + 1;
  return box_intersection(layer, s->division->share);
}

static side_task task_for(const ferry_poisson *s, int side) {
  ferry_bc kind = s->options.sides[side];
  return (side_task){.equation = s->equation_on_device,
                     .u = s->fine.u,
                     .b = s->fine.b,
                     .side = side,
                     .kind = kind,
                     .fixes_points = kind == FERRY_BC_DIRICHLET && !s->options.cells,
                     .per_flux = s->unit / s->facts.spacing[side / 2] *
                                 s->equation.axis[side / 2].end_weight,
                     .largest = largest_of(s)};
}

typedef struct {
  ferry_poisson *solver;
  int side;
  double magnitude;
} side_stream;

static void apply(void *context, grid_view view, ferry_box box, ferry_error *error) {
  side_stream *in = context;
  ferry_poisson *s = in->solver;
  const ferry_values *values = &s->problem.sides[in->side];
  side_task task = task_for(s, in->side);
  task.piece = piece_of(s, values, view, box);
  double totals[SIDE_TOTALS];
  apply_piece(&s->site, &task, tile_points(s, box), totals);
  s->data.given_inflow[in->side] += task.fixes_points ? 0 : totals[INFLOW];
  in->magnitude = fmax(in->magnitude, totals[MAGNITUDE]);
  if (totals[FAULT] > -INFINITY)
    refuse_piece(s, &task.piece, totals[FAULT], values->name ? values->name : side_name(in->side),
                 AS_GUESS, error);
}

double apply_sides(ferry_poisson *s, bool into_u, ferry_error *error) {
  side_stream in = {s};
  for (in.side = 0; in.side < 2 * s->axes; in.side++) {
    const ferry_values *values = &s->problem.sides[in.side];
    s->data.given_inflow[in.side] = 0;
    if (values->kind != FERRY_NOT_GIVEN && task_for(s, in.side).fixes_points == into_u)
      stream_values(s, values, side_box(s, in.side), true, apply, &in, error);
  }
  return in.magnitude;
}

static double as_flow(const ferry_poisson *s, double sum) {
  sum /= s->unit;
  for (int a = 0; a < s->axes; a++)
    sum *= s->facts.spacing[a];
  return sum;
}

/* Behind a barrier, a flux is a large k times a tiny difference of u, which the tolerance may leave
 * unresolved. */
static void check_balance(ferry_poisson *s, const double *fluxes) {
  double totals[BALANCE_TOTALS], largest = 0;
  side_task task = task_for(s, 0);
  sum_balance(&s->site, &task, tile_points(s, s->division->share), totals);
  ferry_job_combine(s->job, totals, BALANCE_TOTALS, MPI_DOUBLE, MPI_SUM);
  for (int side = 0; side < 2 * s->axes; side++)
    largest = fmax(largest, fabs(fluxes[side]));
  double lack = fabs(as_flow(s, totals[UNBALANCED]));
  s->doubts_fluxes = largest > 0 && lack > 1e-3 * fmax(largest, as_flow(s, totals[INNER_SOURCES]));
  if (s->doubts_fluxes)
    ferry_job_notice(s->job,
                     "warning: the fluxes, of up to %.3g, do not balance, and may be wrong by %.2g "
                     "or more. Ask for a smaller tolerance%s, or subtract a constant from all "
                     "given values of u.",
                     largest, lack, s->options.type == FERRY_F32 ? " in f64" : "");
}

bool sum_fluxes(ferry_poisson *s, double *fluxes, ferry_error *error) {
  double halo_seconds = s->facts.halo_seconds; /* which are the solves' alone */
  exchange(s, s->fine.halos, s->options.type, s->fine.u, s->fine.u, error);
  s->facts.halo_seconds = halo_seconds;
  for (int side = 0; side < 2 * s->axes; side++) {
    side_task task = task_for(s, side);
    sum_side(&s->site, &task, tile_points(s, side_box(s, side)), &fluxes[side]);
    fluxes[side] = as_flow(s, fluxes[side] + s->data.given_inflow[side]);
  }
  ferry_job_combine(s->job, fluxes, 2 * s->axes, MPI_DOUBLE, MPI_SUM);
  if (s->krylov && !s->singular && s->result.converged && !s->doubts_fluxes)
    check_balance(s, fluxes);
  return ferry_job_agree(s->job, error);
}
