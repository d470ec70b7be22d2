/* The source and the first guess on their way in: checked, scaled, and summed up. */
#include "state.h"

#include "base/hash.h"
#include "ferry/timer.h"

#include <float.h>
#include <inttypes.h>

typedef struct {
  const poisson_solver *solver;
  poisson_input input;
  bool is_source, with_checksums;
  double factor, less; /* a value is stored times the one, less the other */

  double magnitude;            /* the largest value that shapes the solution */
  uint64_t given_sum, sum;     /* of the source, or of the fixed values */
  double edge_mean;            /* this rank's part of it */
  double edges[2], guessed[2]; /* the most and minus the least, at edges and at unknowns */
} loader;

static void refuse_value(const loader *l, double value, int64_t x, int64_t y, ferry_error *error) {
  if (!isfinite(value))
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "%s has %s at row %" PRId64 ", column %" PRId64
                    " (counting from 0). Every value must be finite.",
                    l->input.name, isnan(value) ? "a NaN" : "an infinity", y, x);
  ferry_error_set(error, FERRY_BAD_INPUT,
                  "%s has %g at row %" PRId64 ", column %" PRId64 " (counting from 0), which %sis "
                  "too large for the precision. Choose other units%s.",
                  l->input.name, value, y, x, l->is_source ? "times h*h " : "",
                  l->solver->engine.kernels->type == FERRY_F32 ? ", or f64" : "");
}

static double rounded(const poisson_solver *s, double value) {
  return s->engine.kernels->type == FERRY_F32 ? (float)value : value;
}

static void widen(double *range, double value) {
  range[0] = value > range[0] ? value : range[0];
  range[1] = -value > range[1] ? -value : range[1];
}

/* The fixed points beside unknowns: not the corners between two fixed sides. */
static double edge_points(const level *l) {
  int64_t across = axis_unknowns(l->x), up = axis_unknowns(l->y);
  return (double)((l->x->points - across) * up + (l->y->points - up) * across);
}

/* `outside` counts the axes along which the point lies beyond the unknowns. */
static void note_guess(loader *l, double value, int64_t index, int outside) {
  double stored = rounded(l->solver, value);
  if (outside < 2)
    widen(outside ? l->edges : l->guessed, stored);
  if (outside == 1) {
    l->edge_mean += stored / edge_points(&l->solver->fine);
    l->magnitude = fmax(l->magnitude, fabs(stored ? stored : value));
  }
  /* Zeros add nothing, so that a file of them equals none. */
  if (outside && l->with_checksums && value != 0)
    l->given_sum += ferry_hash_at(index, ferry_bits_of(value));
  if (outside && l->with_checksums && stored != 0)
    l->sum += ferry_hash_at(index, ferry_bits_of(stored));
}

static void load_band(void *context, ferry_box band, void *values, ferry_error *error) {
  loader *l = context;
  l->input.produce(l->input.context, band, values, error);
  const level *fine = &l->solver->fine;
  rect unknowns = rect_shifted(fine->unknowns, fine->left, fine->bottom);
  double largest = l->solver->engine.kernels->largest, *value = values;
  for (int64_t y = band.low[1]; y < band.high[1] && !error->status; y++)
    for (int64_t x = band.low[0]; x < band.high[0]; x++, value++) {
      double size = fabs(l->factor * *value);
      int outside = (x < unknowns.x0 || x >= unknowns.x1) + (y < unknowns.y0 || y >= unknowns.y1);
      if (!(size <= largest)) {
        refuse_value(l, *value, x, y, error);
        return;
      }
      if (!l->is_source) {
        note_guess(l, *value, y * fine->x->points + x, outside);
      } else if (!outside && *value != 0) {
        size = size > 0 ? size : DBL_TRUE_MIN; /* too small to hold, but not nothing */
        l->magnitude = size > l->magnitude ? size : l->magnitude;
        if (l->with_checksums)
          l->sum += ferry_hash_at(y * fine->x->points + x, ferry_bits_of(*value));
      }
      *value = l->factor * *value - l->less;
    }
}

static bool fill(poisson_solver *s, loader *l, ferry_error *error) {
  double start = ferry_now();
  if (l->input.produce)
    ferry_field_fill(l->is_source ? &s->source : &s->solution, FERRY_F64, load_band, l, error);
  s->facts.load_seconds += ferry_now() - start;
  return !error->status;
}

static void sum_up(poisson_solver *s, const loader *f, const loader *u) {
  poisson_facts *facts = &s->facts;
  const ferry_job *job = s->engine.job;
  uint64_t sums[] = {f->sum, u->given_sum, u->sum};
  ferry_job_combine(job, sums, 3, MPI_UINT64_T, MPI_SUM);
  facts->source_sum = f->input.produce == built_in_source ? 1 : sums[0];
  facts->given_edges_sum = sums[1];
  facts->edges_sum = sums[2];

  double most[] = {u->edges[0], u->edges[1], u->guessed[0], u->guessed[1],
                   fmax(f->magnitude, u->magnitude)};
  ferry_job_combine(job, most, 5, MPI_DOUBLE, MPI_MAX);
  double mean = ferry_job_sum(job, u->edge_mean);
  if (u->input.produce && !facts->singular) /* exact where all are equal */
    facts->edge_mean = rounded(s, fmin(fmax(mean, -most[1]), most[0]));
  facts->guess_is_uniform = most[2] <= -most[3];
  facts->magnitude = most[4];
  facts->scale = most[4] > 0 ? ldexp(1, (int)clamped(-ilogb(most[4]), -1000, 1000)) : 1;
  facts->underflows = most[4] > 0 && most[4] < s->engine.kernels->smallest;
}

typedef struct {
  double mean, rest; /* times the scale; the rest is a root mean square */
} balance;

static balance remove_source_mean(poisson_solver *s, ferry_error *error) {
  double mean = remove_mean(s, s->fine.source);
  mean += remove_mean(s, s->fine.source); /* what rounding left of a large mean */
  double weight = (double)axis_intervals(s->fine.x) * (double)axis_intervals(s->fine.y);
  return (balance){mean, poisson_measure(s, POISSON_ALL_ZERO, error).residual / sqrt(weight)};
}

/* With no fixed side, only a source of zero mean has a solution. */
static void balance_source(poisson_solver *s, loader f, ferry_error *error) {
  const engine *e = &s->engine;
  const poisson_facts *facts = &s->facts;
  balance b = remove_source_mean(s, error);
  double noise = 4 * facts->epsilon * fabs(b.mean), removed = b.mean;
  if (e->kernels->type == FERRY_F32 && fabs(b.mean) > 4 * b.rest) {
    f.less = b.mean / facts->scale; /* beside it, f32 would keep few digits of the rest */
    fill(s, &f, error);
    b = remove_source_mean(s, error);
    noise = 4 * facts->epsilon * fabs(b.mean) + 4 * DBL_EPSILON * fabs(removed);
    removed += b.mean;
  }
  if (b.rest <= noise) /* f was constant */
    e->kernels->set(e->device, s->fine.source, s->fine.pitch, s->fine.share, 0);
  if (fabs(removed) > fmax(1e-10, 8 * facts->epsilon) * b.rest)
    ferry_job_notice(e->job,
                     "with no Dirichlet side, f must have zero mean. Its mean, %.6g, was removed.",
                     removed / facts->scale / (facts->spacing * facts->spacing));
}

bool poisson_load(poisson_solver *s, poisson_input source, poisson_input guess, bool with_checksums,
                  ferry_error *error) {
  double start = ferry_now();
  loader f = {.solver = s,
              .input = source,
              .is_source = true,
              .with_checksums = with_checksums,
              .factor = s->facts.spacing * s->facts.spacing};
  loader u = {.solver = s,
              .input = guess,
              .with_checksums = with_checksums,
              .factor = 1,
              .edges = {-INFINITY, -INFINITY},
              .guessed = {-INFINITY, -INFINITY}};
  if (!source.produce && !guess.produce)
    f = (loader){.solver = s,
                 .input = {"the built-in source", built_in_source, &s->fine},
                 .is_source = true,
                 .factor = 1};
  if (!solver_allocate(s, error) || !fill(s, &f, error) || !fill(s, &u, error))
    return false;
  sum_up(s, &f, &u);
  if (s->facts.singular)
    balance_source(s, f, error);
  exchange(&s->engine, s->fine.halos, s->fine.source, s->fine.source, error);
  s->facts.set_up_seconds = ferry_now() - start - s->facts.load_seconds;
  return ferry_job_agree(s->engine.job, error);
}
