/* The sides' values on their way in. */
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
  side_terms terms;
} side_task;

enum { MAGNITUDE, FAULT, SIDE_TOTALS };

INLINE void apply_run(const side_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    equation_row point = row_at(&e, r);
    double link = outward(&point, t->side), value = piece_value(&t->piece, r);
    bool is_flux = t->kind == FERRY_BC_NEUMANN;
    double per_flux = t->per_flux * stretch_at(&e, r, t->side / 2);
    double term = value * (t->fixes_points ? 1 : is_flux ? per_flux : link);
    double before = t->fixes_points ? 0 : value_at(t->b, e.type, point.at);
    double sum = t->fixes_points ? term : term + before;
    if (t->terms.values) { /* a flux that is given keeps all its digits */
      int64_t at = side_term_index(&t->terms, r);
      store_at(t->terms.values, e.type, at, is_flux ? 0 : before);
      store_at(t->terms.values, e.type, at + 1, !is_flux ? sum : signbit(link) ? 0 : term);
    }
    if (!(fabs(sum) <= t->largest))
      totals[FAULT] = fmax(totals[FAULT], fault_mark(t->piece.low, t->piece.size, r));
    if (signbit(link))
      continue;
    store_at(t->fixes_points ? t->u : t->b, e.type, point.at, sum);
    if (point.is_unknown || t->fixes_points)
      totals[MAGNITUDE] = fmax(totals[MAGNITUDE], fabs(term));
  }
}

DEFINE_KERNEL(apply_piece, side_task, apply_run, ">>")

ferry_box side_box(const ferry_poisson *s, int side) {
  ferry_box layer = s->domain->subdomain;
  int a = side / 2;
  layer.low[a] = side % 2 ? s->options.size[a] - 1 : 0;
  layer.high[a] = layer.low[a] + 1;
  return box_intersection(layer, s->domain->subdomain);
}

/* Most Neumann sides never get values, and on a thin grid theirs would outweigh the fields. */
static int64_t bytes_of_terms(const ferry_poisson *s, int side) {
  ferry_bc kind = s->options.sides[side];
  bool has_terms = kind == FERRY_BC_NEUMANN ? s->problem.sides[side].kind != FERRY_NOT_GIVEN
                                            : kind != FERRY_BC_PERIODIC && !fixes_points(s, side);
  ferry_box layer = side_box(s, side);
  return has_terms && !box_is_empty(layer) ? 2 * box_points(layer) * value_bytes(s->options.type)
                                           : 0;
}

int64_t side_term_bytes(const ferry_poisson *s) {
  int64_t bytes = 0;
  for (int side = 0; side < 2 * s->axes; side++)
    bytes += bytes_of_terms(s, side);
  return bytes;
}

void allocate_side_terms(ferry_poisson *s, ferry_error *error) {
  for (int side = 0; side < 2 * s->axes; side++) {
    side_terms *terms = &s->side_terms[side];
    if (terms->values || !bytes_of_terms(s, side))
      continue;
    terms->values = ferry_device_alloc(s->queue->device, bytes_of_terms(s, side), error);
    for (int64_t a = 0, stride = 2; a < AXES; stride *= box_size(side_box(s, side), (int)a++))
      terms->stride[a] = a == side / 2 ? 0 : stride;
  }
}

void release_side_terms(ferry_poisson *s) {
  for (int side = 0; side < SIDES; side++)
    ferry_queue_free(s->queue, s->side_terms[side].values);
}

static side_task task_for(const ferry_poisson *s, int side) {
  ferry_bc kind = s->options.sides[side];
  return (side_task){.equation = s->equation_on_device,
                     .u = s->fine.u,
                     .b = s->fine.b,
                     .side = side,
                     .kind = kind,
                     .fixes_points = fixes_points(s, side),
                     .per_flux = s->unit / s->facts.spacing[side / 2] *
                                 s->equation.axis[side / 2].end_weight,
                     .largest = largest_of(s),
                     .terms = s->side_terms[side]};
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
  apply_piece(over_box(s, box), &task, totals);
  in->magnitude = fmax(in->magnitude, totals[MAGNITUDE]);
  if (totals[FAULT] > -INFINITY)
    refuse_piece(s, &task.piece, totals[FAULT], values->name ? values->name : side_name(in->side),
                 AS_GUESS, error);
}

double apply_sides(ferry_poisson *s, bool into_u, ferry_error *error) {
  side_stream in = {s};
  allocate_side_terms(s, error);
  for (in.side = 0; in.side < 2 * s->axes; in.side++) {
    const ferry_values *values = &s->problem.sides[in.side];
    if (values->kind != FERRY_NOT_GIVEN && fixes_points(s, in.side) == into_u)
      stream_values(s, values, side_box(s, in.side), true, apply, &in, error);
  }
  return in.magnitude;
}
