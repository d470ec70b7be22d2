/* Implicit diffusion,   du/dt = div grad u,   in a unit cube whose sides are held at 0. The arrays
 * are the program's own, and stay on the device. A Crank-Nicolson step, stable for any dt, is
 *
 *   middle - (dt / 2) div grad middle = u,   and then   u = 2 middle - u.
 *
 * The slowest mode, sin(pi x) sin(pi y) sin(pi z), should decay as exp(-3 pi^2 t).
 *
 *   ./diffusion --n 128 --time 0.05 --steps 50
 */
#include <ferry/poisson.h>
#include <ferry/report.h>
#include <math.h>
#include <stdlib.h>

static const double PI = 3.14159265358979323846;

typedef struct {
  int64_t n, steps;
  double time, within;
} settings;

static void fill_with_mode(double *u, ferry_box share, int64_t n) {
  double angle = PI / (double)n;
  for (int64_t k = share.low[2]; k < share.high[2]; k++)
    for (int64_t j = share.low[1]; j < share.high[1]; j++)
      for (int64_t i = share.low[0]; i < share.high[0]; i++)
        *u++ = sin(angle * ((double)i + 0.5)) * sin(angle * ((double)j + 0.5)) *
               sin(angle * ((double)k + 0.5));
}

/* Both arrays are on the device. Returns the iterations that it took. */
static int64_t step(ferry_poisson *solver, double *u, double *middle, int64_t count,
                    ferry_error *error) {
  ferry_poisson_problem problem = {.source = {FERRY_ON_DEVICE, u},
                                   .initial = {FERRY_ON_DEVICE, u},
                                   .solution = {FERRY_ON_DEVICE, middle}};
  ferry_poisson_result result = ferry_poisson_solve(solver, &problem, error);
  if (!result.converged)
    ferry_error_set(error, FERRY_STOPPED, "%s", result.remark); /* an earlier error stays */
#pragma omp target teams distribute parallel for is_device_ptr(u, middle)
  for (int64_t i = 0; i < count; i++)
    u[i] = 2 * middle[i] - u[i];
  return result.iterations;
}

static void compare(const ferry_job *job, const settings *s, const double *u, const double *mode,
                    int64_t count, int64_t iterations, ferry_error *error) {
  double known = exp(-3 * PI * PI * s->time), overlap = 0, squares = 0, misses = 0;
  for (int64_t i = 0; i < count; i++) {
    overlap += u[i] * mode[i];
    squares += mode[i] * mode[i];
    misses += pow(u[i] / known - mode[i], 2);
  }
  squares = ferry_job_sum(job, squares);
  double distance = sqrt(ferry_job_sum(job, misses) / squares);
  ferry_report *report = ferry_report_create(job);
  ferry_report_row(report, "diffusion");
  ferry_report_real(report, "amplitude", ferry_job_sum(job, overlap) / squares);
  ferry_report_real(report, "known", known);
  ferry_report_real(report, "error", distance);
  ferry_report_count(report, "iterations", iterations);
  ferry_report_finish(report, error);
  if (!(distance <= s->within))
    ferry_error_set(error, FERRY_WRONG_RESULT, "the error is %g, not within %g", distance,
                    s->within);
}

static void simulate(const ferry_job *job, ferry_poisson *solver, const settings *s,
                     ferry_error *error) {
  ferry_box share = *ferry_grid_describe(ferry_poisson_describe(solver)->grid)->share;
  int64_t count = 1, iterations = 0;
  for (int axis = 0; axis < 3; axis++)
    count *= share.high[axis] - share.low[axis];
  double *u = calloc((size_t)count, sizeof *u), *spare = calloc((size_t)count, sizeof *spare);
  if (!u || !spare)
    ferry_error_set(error, FERRY_CANNOT_RUN, "out of memory");

  double dt = s->time / (double)s->steps;
  ferry_poisson_coefficients coefficients = {.k = {{FERRY_NUMBER, .number = dt / 2}},
                                             .shift = {FERRY_NUMBER, .number = 1}};
  if (ferry_poisson_set_coefficients(solver, &coefficients, error) && u && spare) {
    fill_with_mode(u, share, s->n);
#pragma omp target data map(tofrom : u[0 : count]) map(alloc : spare[0 : count])
#pragma omp target data use_device_ptr(u, spare)
    for (int64_t k = 0; k < s->steps && !error->status; k++)
      iterations += step(solver, u, spare, count, error);

    fill_with_mode(spare, share, s->n);
    if (!error->status)
      compare(job, s, u, spare, count, iterations, error);
  }
  free(u);
  free(spare);
}

int main(int argc, char **argv) {
  settings s = {.within = INFINITY};
  const ferry_option options[] = {
      {"--n", "N", "cells along each axis", .count = &s.n, .preset = "64", .least = 4},
      {"--time", "T", "when to stop", .real = &s.time, .preset = "0.05"},
      {"--steps", "K", "time steps", .count = &s.steps, .preset = "50", .least = 1},
      {"--within", "E", "exit 1 if the relative error is larger", .real = &s.within},
      {0}};
  ferry_program program = {"diffusion", "Lets a cube cool, by implicit steps.", .options = options,
                           .one_device_per_rank = true};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error)) {
    ferry_poisson_options cube = {.size = {s.n, s.n, s.n}, .cells = true};
    ferry_poisson *solver = ferry_poisson_create(job, &cube, &error);
    if (solver)
      simulate(job, solver, &s, &error);
    ferry_poisson_destroy(solver);
  }
  return ferry_job_finish(job, &error);
}
