#include "problem.h"

#include "built_in.h"
#include "checksum.h"
#include "field.h"
#include "files/files.h"
#include "job/job.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static const double most_points = 1e16; /* far beyond any machine, and safe from overflow */

static bool open_input(const char *option, const char *path, ferry_array_file **file,
                       ferry_error *error) {
  *file = path ? ferry_array_open(path, error) : NULL;
  if (!*file)
    return !path;
  const ferry_shape *shape = ferry_array_shape(*file);
  return (shape->axes == 2 && shape->size[0] >= 3 && shape->size[1] >= 3) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s %s has shape %s, but it must be (ny, nx), edges included, and at least "
                    "(3, 3).",
                    option, path, ferry_describe_shape(shape).text);
}

static bool take_shape(problem *p, ferry_error *error) {
  const settings *s = p->settings;
  const ferry_array_file *first = p->source ? p->source : p->initial;
  p->x.points = first ? ferry_array_columns(first) : s->nx;
  p->y.points = first ? ferry_array_rows(first) : s->ny;
  if (!first)
    return true;

  ferry_shape_text shape = ferry_describe_shape(ferry_array_shape(first));
  int64_t rows = p->initial ? ferry_array_rows(p->initial) : p->y.points;
  int64_t columns = p->initial ? ferry_array_columns(p->initial) : p->x.points;
  if (rows != p->y.points || columns != p->x.points)
    return ferry_fail(
        error, FERRY_BAD_INPUT,
        "--initial %s has shape %s, but --source %s has %s.\nArrays are (ny, nx)%s", s->initial,
        ferry_describe_shape(ferry_array_shape(p->initial)).text, s->source, shape.text,
        rows == p->x.points && columns == p->y.points ? "; was one of them transposed?"
                                                      : ", and both include the edges.");
  return ((!s->nx || s->nx == columns) && (!s->ny || s->ny == rows)) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s has shape %s, which is (ny, nx), and --nx or --ny says otherwise. With "
                    "files, leave them out.",
                    p->source ? s->source : s->initial, shape.text);
}

static bool check_scale(problem *p, ferry_error *error) {
  if ((double)p->x.points * (double)p->y.points > most_points)
    return ferry_fail(error, FERRY_CANNOT_RUN,
                      "a grid of %" PRId64 " x %" PRId64 " points is too large for any memory.",
                      p->x.points, p->y.points);
  p->spacing = p->settings->spacing ? p->settings->spacing : 1 / (double)axis_intervals(&p->x);
  return isnormal(p->spacing * p->spacing) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "--spacing %g cannot be squared in f64. Choose other units.", p->spacing);
}

bool problem_open(problem *p, const ferry_job *job, const settings *s, ferry_error *error) {
  *p = (problem){s, .x = {.low = s->sides[0], .high = s->sides[1]},
                 .y = {.low = s->sides[2], .high = s->sides[3]}};
  if (open_input("--source", s->source, &p->source, error) &&
      open_input("--initial", s->initial, &p->initial, error) && take_shape(p, error))
    check_scale(p, error);
  if (!ferry_job_agree(job, error))
    return false;

  int64_t sizes[] = {p->x.points, p->y.points, -p->x.points, -p->y.points};
  ferry_job_combine(job, sizes, 4, MPI_INT64_T, MPI_MAX);
  return (sizes[0] == -sizes[2] && sizes[1] == -sizes[3]) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "the ranks see grids of different shapes. Do all nodes share the same files?");
}

void problem_close(problem *p) {
  ferry_array_close(p->source);
  ferry_array_close(p->initial);
}

bool problem_is_built_in(const problem *p) {
  return !p->source && !p->initial;
}

bool problem_is_singular(const problem *p) {
  return axis_is_floating(&p->x) && axis_is_floating(&p->y);
}

ferry_shape problem_shape(const problem *p) {
  return (ferry_shape){2, {p->y.points, p->x.points}};
}

typedef struct {
  const problem *problem;
  const char *option, *path;
  const ferry_array_file *file;
  bool is_source;
  box unknowns; /* in the whole grid's coordinates */
  double largest_allowed, magnitude;
  uint64_t sum;
} loader;

static bool refuse_value(const loader *l, double value, int64_t x, int64_t y, ferry_error *error) {
  if (!isfinite(value))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s %s has %s at row %" PRId64 ", column %" PRId64
                      " (counting from 0). Every value must be finite.",
                      l->option, l->path, isnan(value) ? "a NaN" : "an infinity", y, x);
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "%s %s has %g at row %" PRId64 ", column %" PRId64 " (counting from 0), which "
                    "%sis too large for the precision. Choose other units%s.",
                    l->option, l->path, value, y, x, l->is_source ? "times h*h " : "",
                    l->largest_allowed < DBL_MAX ? ", or --precision f64" : "");
}

/* The stencil reads the source at the unknowns, and the first guess beside them: not its corners.
 */
static bool shapes_solution(const loader *l, int64_t x, int64_t y) {
  int outside =
      (x < l->unknowns.x0 || x >= l->unknowns.x1) + (y < l->unknowns.y0 || y >= l->unknowns.y1);
  return outside == (l->is_source ? 0 : 1);
}

static bool load_band(void *context, const band *rows, ferry_error *error) {
  loader *l = context;
  ferry_block block = rows->block;
  if (!(l->file ? ferry_array_read(l->file, block, FERRY_F64, rows->values, error)
                : built_in_source(l->problem, block, rows->values, error)))
    return false;

  double factor = l->is_source && l->file ? l->problem->spacing * l->problem->spacing : 1;
  double magnitude = l->magnitude;
  /* Zeros add nothing, so that a file of them equals none. */
  bool summing = l->file && (l->problem->settings->checkpoint || l->problem->settings->restart);
  for (int64_t j = 0; j < block.rows.size; j++)
    for (int64_t i = 0; i < block.columns.size; i++) {
      int64_t x = block.columns.begin + i, y = block.rows.begin + j;
      double *value = &rows->values[j * block.pitch + i], size = fabs(factor * *value);
      if (!(size <= l->largest_allowed))
        return refuse_value(l, *value, x, y, error);
      if (summing && *value != 0 && box_has(l->unknowns, x, y) == l->is_source)
        l->sum += checksum_term(y * l->problem->x.points + x, bits_of(*value));
      if (size == 0 && *value != 0 && shapes_solution(l, x, y))
        size = DBL_TRUE_MIN; /* too small to hold, but not nothing */
      *value *= factor;
      if (size > magnitude && shapes_solution(l, x, y))
        magnitude = size;
    }
  l->magnitude = magnitude;
  return true;
}

bool problem_load(const problem *p, const engine *e, const grid *g, void *field, void *source,
                  problem_traits *traits, ferry_error *error) {
  box unknowns = box_shifted(grid_unknowns(g), g->left, g->bottom);
  const settings *s = p->settings;
  loader f = {p, "--source", s->source, p->source, true, unknowns, e->kernels->largest};
  loader u = {p, "--initial", s->initial, p->initial, false, unknowns, e->kernels->largest};
  if (p->source || !p->initial)
    field_fill(e, g, source, load_band, &f, error);
  if (p->initial && !error->status)
    field_fill(e, g, field, load_band, &u, error);
  uint64_t sums[] = {f.sum, u.sum};
  ferry_job_combine(e->job, sums, 2, MPI_UINT64_T, MPI_SUM);
  double magnitude = ferry_job_max(e->job, fmax(f.magnitude, u.magnitude));
  *traits = (problem_traits){magnitude, problem_is_built_in(p) ? 1 : sums[0], sums[1]};
  bool exact_count = s->iterations_given && !s->tolerance;
  if (magnitude > 0 && magnitude < e->kernels->smallest && !exact_count)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "h*h*f and the edge values are at most %g, which is too small for the "
                    "precision. Choose other units.",
                    magnitude);
  return ferry_job_agree(e->job, error);
}
