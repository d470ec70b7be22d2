/* The operator, for a caller's own iteration. */
#include "state.h"

typedef struct {
  const equation *equation;
  const void *u;
  piece piece;
  double unit;
} product_task;

INLINE void product_run(const product_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    equation_row point = row_at(&e, r);
    look_ahead(r, t->u, e.type, point.at + stride_along(&e, r), stride_along(&e, r));
    look_ahead_of_row(&e, r, point.at);
    double flow = outflow(&e, &point, t->u, value_at(t->u, e.type, point.at));
    store_at(t->piece.view.values, e.type, piece_offset(&t->piece, r),
             point.is_unknown ? flow / (t->unit * stretch_at(&e, r, NO_AXIS)) : 0);
  }
  (void)totals;
}

DEFINE_KERNEL(write_product, product_task, product_run, "")

static void *operand_of(const ferry_poisson *s) {
  return take_fields(&(layout){s->fine.operand}, s->fine.grid, 1, value_bytes(s->options.type));
}

static void write_piece(void *solver, grid_view view, ferry_box box, ferry_error *error) {
  ferry_poisson *s = solver;
  product_task task = {s->equation_on_device, operand_of(s),
                       piece_of(s, &(ferry_values){0}, view, box), s->unit};
  write_product(over_box(s, box), &task, NULL);
  (void)error;
}

static bool check_operands(const ferry_poisson *s, const ferry_values *u,
                           const ferry_values *product, ferry_error *error) {
  if (!s->has_coefficients)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "after a failure, the coefficients must be set again.");
  if (is_open(s))
    return ferry_fail(
        error, FERRY_BAD_INPUT,
        "with open boundaries the operator cannot be applied: it needs u beyond the grid.");
  if (!u || !product || product->kind < FERRY_ON_HOST || product->kind > FERRY_IN_FIELD)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "applying the operator needs u, and an array or a field for the product.");
  return check_values(s, u, "u", s->domain->subdomain, error) &&
         check_values(s, product, "the product", s->domain->subdomain, error);
}

bool ferry_poisson_apply(ferry_poisson *s, const ferry_values *u, const ferry_values *product,
                         ferry_error *error) {
  KEEP_CALLERS_STATE;
  if (!s)
    return ferry_fail(error, FERRY_BAD_INPUT, "a solver is NULL.");
  check_operands(s, u, product, error);
  if (!ferry_job_settle(s->job, error) || (!s->is_set_up && !allocate_fine(s, error)))
    return false;
  if (!s->fine.operand)
    s->fine.operand = allocate_fields(s->queue, fine_bytes(s) / s->fine.count, error);
  if (!ferry_job_agree(s->job, error))
    return false;
  intake how = {.role = AS_GUESS, .name = "u", .field = operand_of(s), .factor = 1};
  take_in(s, u, s->domain->subdomain, how, error);
  fill_halos(s, how.field);
  if (ferry_job_agree(s->job, error))
    stream_values(s, product, s->domain->subdomain, false, write_piece, s, error);
  return ferry_job_settle(s->job, error);
}
