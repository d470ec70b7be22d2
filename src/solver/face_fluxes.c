/* The flux through each face, from the rows of the equation. */
#include "inflow.h"

typedef struct {
  const equation *equation;
  const void *u, *b;
  piece piece;
  int axis, end; /* the second: of the subdomain, along it */
  double unit;
  side_kind side; /* that the faces lie on, unless its number is negative */
} face_task;

/* A face lies before its point, but for the subdomain's last. */
INLINE void face_run(const face_task *t, run r, double *totals) {
  const equation e = *t->equation;
  const equation_axis axis = t->equation->axis[t->axis];
  ALONG (r) {
    int is_after = index_along(r, t->axis) == t->end;
    run at = {r.x - (is_after && t->axis == 0), r.y - (is_after && t->axis == 1),
              r.z - (is_after && t->axis == 2)};
    equation_row point = row_at(&e, at);
    side_kind kind =
        t->side.side >= 0 ? t->side : (side_kind){2 * t->axis + is_after, .is_periodic = true};
    double inflow = inflow_at(&kind, &e, &point, at, t->u, t->b, axis.stride);
    double area = weight_along(&axis, index_along(at, t->axis)) * stretch_at(&e, at, t->axis);
    store_at(t->piece.view.values, e.type, piece_offset(&t->piece, r),
             0 + (is_after ? -inflow : inflow) / area * t->unit);
  }
  (void)totals;
}

DEFINE_KERNEL(write_faces, face_task, face_run, "")

typedef struct {
  ferry_poisson *solver;
  const ferry_values *values;
  int axis;
} face_stream;

static void write_piece(void *context, grid_view view, ferry_box box, ferry_error *error) {
  const face_stream *out = context;
  ferry_poisson *s = out->solver;
  int a = out->axis;
  face_task task = {.equation = s->equation_on_device,
                    .u = s->fine.u,
                    .b = s->fine.b,
                    .piece = piece_of(s, out->values, view, box),
                    .axis = a,
                    .end = (int)box_size(s->domain->subdomain, a),
                    .unit = s->facts.spacing[a] / s->unit};
  const int64_t cuts[] = {0, 1, s->options.size[a], s->options.size[a] + 1};
  for (int k = 0; k < 3; k++) { /* the low side, the inner faces, and the high side */
    ferry_box part = box;
    part.low[a] = greater(box.low[a], cuts[k]);
    part.high[a] = lesser(box.high[a], cuts[k + 1]);
    task.side = k == 1 ? (side_kind){-1} : kind_of_side(s, 2 * a + k / 2);
    write_faces(over_box(s, part), &task, NULL);
  }
  (void)error;
}

bool ferry_poisson_face_fluxes(ferry_poisson *s, int axis, const ferry_values *fluxes,
                               ferry_error *error) {
  KEEP_CALLERS_STATE;
  bool is_array = fluxes && (fluxes->kind == FERRY_ON_HOST || fluxes->kind == FERRY_ON_DEVICE);
  if (s && (axis < 0 || axis >= s->axes))
    ferry_error_set(error, FERRY_BAD_INPUT, "a grid of %d axes has no axis %d.", s->axes, axis);
  if (!has_answer(s, is_array, error) || !s)
    return false;
  ferry_box box = coefficient_box(s, &(ferry_poisson_coefficients){.on_faces = true}, axis);
  check_values(s, fluxes, "the fluxes", box, error);
  fill_halos(s, s->fine.u);
  stream_values(s, fluxes, box, false, write_piece, &(face_stream){s, fluxes, axis}, error);
  return ferry_job_settle(s->job, error);
}
