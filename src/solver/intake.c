#include "state.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
  const equation *equation;
  piece piece;
  intake how;
  double smallest, largest;
} intake_task;

enum { MAGNITUDE, FAULT, INTAKE_TOTALS };

INLINE void take_value(const intake_task *t, const equation *e, run r, double value, double stretch,
                       bool is_unknown, double *totals) {
  intake_role role = t->how.role;
  double size = fabs(t->how.factor * value) * stretch;
  if (role == AS_LEFTOVER && !(size >= t->smallest && size <= t->largest))
    value = size = 0;
  size = size > 0 || value == 0 || value != value ? size : DBL_TRUE_MIN; /* still not nothing */
  bool is_bad = role == AS_MASK ? value != value
                : role == AS_COEFFICIENT
                    ? value != 0 && !(value >= t->smallest && size <= t->largest)
                    : !(size <= t->largest);
  if (is_bad)
    totals[FAULT] = fmax(totals[FAULT], fault_mark(t->piece.low, t->piece.size, r));
  bool counts = role > AS_LEFTOVER || is_unknown == (role == AS_SOURCE);
  if (counts && ((role != AS_GUESS && role != AS_LEFTOVER) || size < t->smallest))
    totals[MAGNITUDE] = size > totals[MAGNITUDE] ? size : totals[MAGNITUDE];
  store_at(t->how.field, e->type, offset_of(e, r),
           role == AS_MASK          ? value != 0
           : role == AS_COEFFICIENT ? size
                                    : (t->how.factor * value - t->how.less) * stretch);
}

INLINE void take_batches(const intake_task *t, run r, double *totals) {
  const equation e = *t->equation;
  const section cells = section_of(&e, r);
  const grid_view *view = &t->piece.view;
  while (r.count > 0) {
    batch given;
    UNROLLED (int k = 0; k < BATCH; k++)
      given.values[k] = t->piece.number;
    if (view->values)
      given = batch_at(r, view->values, view->type, piece_offset(&t->piece, r),
                       r.up ? view->stride[1] : view->stride[2]);
    unsigned unknowns = t->how.role > AS_LEFTOVER ? 0 : unknowns_of_batch(&e, r);
    ALONG_BATCH(r, k)
    take_value(t, &e, r, given.values[k], t->how.role == AS_SOURCE ? cell_at(&cells, r).stretch : 1,
               unknowns >> k & 1, totals);
  }
}

/* Every solve takes a source, so that role has code of its own. */
INLINE void take_run(const intake_task *t, run r, double *totals) {
  intake_task of_source = *t;
  of_source.how.role = AS_SOURCE;
  if (t->how.role == AS_SOURCE)
    take_batches(&of_source, r, totals);
  else
    take_batches(t, r, totals);
}

DEFINE_KERNEL(take_piece, intake_task, take_run, ">>")

piece piece_of(const ferry_poisson *s, const ferry_values *values, grid_view view, ferry_box box) {
  piece p = {view, values->kind == FERRY_NUMBER ? values->number : 0};
  for (int a = 0; a < AXES; a++) {
    p.low[a] = (int)(box.low[a] - s->domain->subdomain.low[a]);
    p.size[a] = (int)box_size(box, a);
  }
  return p;
}

/* Returns the value, and writes " at row 3, column 4 (counting from 0)" for an array. */
static double locate(const ferry_poisson *s, const piece *p, double mark, char *place,
                     size_t room) {
  if (!p->view.values)
    return p->number;
  int64_t index[AXES], offset = 0, rest = (int64_t)-mark;
  for (int a = 0; a < AXES; rest /= p->size[a++]) {
    offset += rest % p->size[a] * p->view.stride[a];
    index[a] = rest % p->size[a] + p->low[a] + s->domain->subdomain.low[a];
  }
  int length = s->axes == 3 ? snprintf(place, room, " at plane %" PRId64 ",", index[2])
                            : snprintf(place, room, " at");
  snprintf(place + length, room - (size_t)length,
           " row %" PRId64 ", column %" PRId64 " (counting from 0)", index[1], index[0]);
  double value = 0;
  int size = value_bytes(p->view.type);
  ferry_queue_fetch(s->queue, &value, (char *)p->view.values + offset * size, size, NULL);
  float single;
  memcpy(&single, &value, sizeof single);
  return p->view.type == FERRY_F32 ? single : value;
}

void refuse_piece(const ferry_poisson *s, const piece *p, double mark, const char *name,
                  intake_role role, ferry_error *error) {
  char place[128] = "";
  double value = locate(s, p, mark, place, sizeof place);
  if (!isfinite(value))
    ferry_error_set(error, FERRY_BAD_INPUT, "%s has %s%s. Every value must be finite.", name,
                    isnan(value) ? "a NaN" : "an infinity", place);
  else if (role == AS_COEFFICIENT && value < 0)
    ferry_error_set(error, FERRY_BAD_INPUT, "%s has %g%s, but it must not be negative.", name,
                    value, place);
  else
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "%s has %g%s, which %sis too %s for the precision. Choose other units%s.", name,
                    value, place, role == AS_SOURCE ? "times h*h " : "",
                    role == AS_COEFFICIENT && value < 1 ? "small" : "large",
                    s->options.type == FERRY_F32 ? ", or f64" : "");
}

typedef struct {
  ferry_poisson *solver;
  const ferry_values *values;
  intake how;
  double magnitude;
} intake_stream;

static void take(void *context, grid_view view, ferry_box box, ferry_error *error) {
  intake_stream *in = context;
  ferry_poisson *s = in->solver;
  intake_task task = {.equation = s->equation_on_device,
                      .piece = piece_of(s, in->values, view, box),
                      .how = in->how,
                      .smallest = smallest_of(s),
                      .largest = largest_of(s)};
  double totals[INTAKE_TOTALS];
  take_piece(over_box(s, box), &task, totals);
  in->magnitude = fmax(in->magnitude, totals[MAGNITUDE]);
  if (totals[FAULT] > -INFINITY)
    refuse_piece(s, &task.piece, totals[FAULT], in->values->name ? in->values->name : in->how.name,
                 in->how.role, error);
}

double take_in(ferry_poisson *s, const ferry_values *values, ferry_box box, intake how,
               ferry_error *error) {
  intake_stream in = {s, values, how};
  stream_values(s, values, box, true, take, &in, error);
  return in.magnitude;
}
