/* Incompressible flow in a unit square whose lid moves east at speed 1, by Chorin's projection.
 * Each step moves the velocity on without pressure, and then takes its divergence out:
 *
 *   -div grad p = -div u / dt,   and then   u = u - dt grad p.
 *
 * A cell has p in its middle, u on its west face and v on its south face. All are Ferry's fields,
 * and stay on the device. The east and north walls lie in the halos, which stay 0 there.
 *
 *   mpiexec -n 2 ./cavity --n 128
 */
#include <ferry/poisson.h>
#include <ferry/report.h>
#include <math.h>

enum { REYNOLDS = 100, STATIONS = 15 };

/* The steady u along x = 1/2 and v along y = 1/2, at so many 128ths of the way. From tables I and
 * II of U. Ghia, K. N. Ghia and C. T. Shin, J. Comput. Phys. 48 (1982) 387-411. */
static const struct {
  int place[STATIONS];
  double speed[STATIONS];
} GHIA[2] = {{{7, 8, 9, 13, 22, 36, 58, 64, 79, 94, 109, 122, 123, 124, 125},
              {-0.03717, -0.04192, -0.04775, -0.06434, -0.10150, -0.15662, -0.21090, -0.20581,
               -0.13641, 0.00332, 0.23151, 0.68717, 0.73722, 0.78871, 0.84123}},
             {{8, 9, 10, 12, 20, 29, 30, 64, 103, 110, 116, 121, 122, 123, 124},
              {0.09233, 0.10091, 0.10890, 0.12317, 0.16077, 0.17507, 0.17527, 0.05454, -0.24533,
               -0.22445, -0.16914, -0.10313, -0.08864, -0.07391, -0.05906}}};

enum { U, V, NEXT_U, NEXT_V, SOURCE, PRESSURE, FIELDS };

typedef struct {
  int64_t n, steps, iterations;
  double time, dt, tolerance, within;
  ferry_grid *grid;
  ferry_field *fields[FIELDS];
  ferry_poisson *solver;
} cavity;

static double *values_of(const cavity *c, int field) {
  return ferry_field_f64(c->fields[field], 0);
}

static void fill_halos(cavity *c, int first, int count, ferry_error *error) {
  ferry_halos_begin(&c->fields[first], count, error);
  ferry_halos_end(c->grid, error);
}

/* Advection and viscosity for the component along one axis; `other` is the one across it. */
static void predict(const cavity *c, int axis) {
  ferry_part part = ferry_grid_part(c->grid, 0);
  int64_t nx = part.size[0], ny = part.size[1], x0 = part.first[0], y0 = part.first[1], n = c->n;
  int64_t row = part.stride[1], along = part.stride[axis], across = part.stride[1 - axis];
  double *own = values_of(c, U + axis), *other = values_of(c, V - axis);
  double *next = values_of(c, NEXT_U + axis), lid = axis == 0 ? 1 : 0;
  double advection = c->dt * (double)n / 4, viscosity = c->dt * (double)(n * n) / REYNOLDS;
#pragma omp target teams distribute parallel for collapse(2) is_device_ptr(own, other, next)
  for (int64_t y = 0; y < ny; y++)
    for (int64_t x = 0; x < nx; x++) {
      int64_t i = x + y * row, face = axis ? y0 + y : x0 + x, lane = axis ? x0 + x : y0 + y;
      double w = own[i], behind = own[i - along], ahead = own[i + along];
      double below = lane == 0 ? -w : own[i - across]; /* no slip at the walls */
      double above = lane == n - 1 ? 2 * lid - w : own[i + across];
      double outflow = (w + ahead) * (w + ahead) - (w + behind) * (w + behind) +
                       (w + above) * (other[i + across] + other[i + across - along]) -
                       (w + below) * (other[i] + other[i - along]);
      double change = viscosity * (behind + ahead + below + above - 4 * w) - advection * outflow;
      next[i] = face == 0 ? 0 : w + change;
    }
}

static void take_divergence(const cavity *c) {
  ferry_part part = ferry_grid_part(c->grid, 0);
  int64_t nx = part.size[0], ny = part.size[1], row = part.stride[1];
  double *u = values_of(c, NEXT_U), *v = values_of(c, NEXT_V), *f = values_of(c, SOURCE);
  double scale = -(double)c->n / c->dt;
#pragma omp target teams distribute parallel for collapse(2) is_device_ptr(u, v, f)
  for (int64_t y = 0; y < ny; y++)
    for (int64_t x = 0; x < nx; x++) {
      int64_t i = x + y * row;
      f[i] = scale * ((u[i + 1] - u[i]) + (v[i + row] - v[i]));
    }
}

static void subtract_gradient(const cavity *c, int axis) {
  ferry_part part = ferry_grid_part(c->grid, 0);
  int64_t nx = part.size[0], ny = part.size[1], row = part.stride[1];
  int64_t along = part.stride[axis], first = part.first[axis];
  double *own = values_of(c, U + axis), *next = values_of(c, NEXT_U + axis);
  double *p = values_of(c, PRESSURE), scale = c->dt * (double)c->n;
#pragma omp target teams distribute parallel for collapse(2) is_device_ptr(own, next, p)
  for (int64_t y = 0; y < ny; y++)
    for (int64_t x = 0; x < nx; x++) {
      int64_t i = x + y * row, face = first + (axis ? y : x);
      own[i] = face == 0 ? 0 : next[i] - scale * (p[i] - p[i - along]);
    }
}

static void step(cavity *c, ferry_error *error) {
  fill_halos(c, U, 2, error);
  predict(c, 0);
  predict(c, 1);
  fill_halos(c, NEXT_U, 2, error);
  take_divergence(c);

  ferry_values pressure = {FERRY_IN_FIELD, c->fields[PRESSURE]}; /* the last is a good guess */
  ferry_poisson_problem problem = {.source = {FERRY_IN_FIELD, c->fields[SOURCE]},
                                   .initial = pressure,
                                   .solution = pressure,
                                   .tolerance = c->tolerance};
  ferry_poisson_result result = ferry_poisson_solve(c->solver, &problem, error);
  if (!result.converged)
    ferry_error_set(error, FERRY_STOPPED, "%s", result.remark); /* an earlier error stays */
  c->iterations += result.iterations;

  fill_halos(c, PRESSURE, 1, error);
  subtract_gradient(c, 0);
  subtract_gradient(c, 1);
}

typedef struct {
  int axis;
  double n, speed[STATIONS];
} profile;

/* Adds this box's terms of a bilinear interpolation at Ghia's places. From 22 cells on, all of
 * those lie between cells' middles. */
static void sample(void *context, ferry_box box, void *values, ferry_error *error) {
  profile *p = context;
  const double *next = values;
  for (int64_t y = box.low[1]; y < box.high[1]; y++)
    for (int64_t x = box.low[0]; x < box.high[0]; x++, next++) {
      double face = (double)(p->axis ? y : x), lane = (double)(p->axis ? x : y) + 0.5;
      double weight = 1 - fabs(face - p->n / 2);
      for (int k = 0; weight > 0 && k < STATIONS; k++)
        p->speed[k] +=
            *next * weight * fmax(0, 1 - fabs(lane - GHIA[p->axis].place[k] * p->n / 128));
    }
  (void)error;
}

static void compare(const ferry_job *job, const cavity *c, ferry_error *error) {
  ferry_report *report = ferry_report_create(job);
  double distance = 0;
  for (int axis = 0; axis < 2; axis++) {
    profile p = {.axis = axis, .n = (double)c->n};
    ferry_field_visit(c->fields[U + axis], FERRY_F64, sample, &p, error);
    ferry_job_combine(job, p.speed, STATIONS, MPI_DOUBLE, MPI_SUM);
    for (int k = 0; k < STATIONS; k++) {
      ferry_report_row(report, axis ? "v" : "u");
      ferry_report_real(report, "at", GHIA[axis].place[k] / 128.0);
      ferry_report_real(report, "speed", p.speed[k]);
      ferry_report_real(report, "ghia", GHIA[axis].speed[k]);
      distance = fmax(distance, fabs(p.speed[k] - GHIA[axis].speed[k]));
    }
  }
  ferry_report_remark(report, "%lld steps took %lld iterations. The largest difference is %.4f.",
                      (long long)c->steps, (long long)c->iterations, distance);
  ferry_report_finish(report, error);
  if (distance > c->within)
    ferry_error_set(error, FERRY_WRONG_RESULT, "a speed is %g from Ghia's, not within %g", distance,
                    c->within);
}

static void simulate(const ferry_job *job, cavity *c, ferry_error *error) {
  c->grid = ferry_grid_create(job, &(ferry_grid_options){.size = {c->n, c->n}, .halo = 1}, error);
  if (!c->grid)
    return;
  for (int k = 0; k < FIELDS; k++)
    c->fields[k] = ferry_field_create(c->grid, FERRY_F64, error);
  ferry_poisson_options options = {
      .size = {c->n, c->n},
      .cells = true,
      .sides = {FERRY_BC_NEUMANN, FERRY_BC_NEUMANN, FERRY_BC_NEUMANN, FERRY_BC_NEUMANN},
      .share = ferry_grid_describe(c->grid)->share};
  c->solver = ferry_poisson_create(job, &options, error);

  /* Viscosity and advection each limit an explicit step. */
  double longest = 0.9 * fmin(0.25 * REYNOLDS / pow((double)c->n, 2), 2.0 / REYNOLDS);
  double steps = ceil(c->time / longest);
  c->dt = c->time / steps;
  for (; (double)c->steps < steps && ferry_job_agree(job, error); c->steps++)
    step(c, error);
  if (ferry_job_agree(job, error))
    compare(job, c, error);

  ferry_poisson_destroy(c->solver);
  for (int k = 0; k < FIELDS; k++)
    ferry_field_destroy(c->fields[k]);
  ferry_grid_destroy(c->grid);
}

int main(int argc, char **argv) {
  cavity c = {.within = INFINITY};
  const ferry_option options[] = {
      {"--n", "N", "cells along each axis", .count = &c.n, .preset = "64", .least = 22},
      {"--time", "T", "when to stop; the flow is steady by 20", .real = &c.time, .preset = "20"},
      {"--tolerance", "T", "of each projection", .real = &c.tolerance, .preset = "1e-6"},
      {"--within", "D", "exit 1 if a speed is further from Ghia's", .real = &c.within},
      {0}};
  ferry_program program = {"cavity", "Drives a flow by its lid, at a Reynolds number of 100.",
                           .options = options, .one_device_per_rank = true};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error))
    simulate(job, &c, &error);
  return ferry_job_finish(job, &error);
}
