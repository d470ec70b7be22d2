/* A capacitor: a wire at 1 V in a sleeve of dielectric, along the middle of an earthed square tube.
 * The potential obeys   -div(permittivity grad u) = 0,   and the flux through the tube is the
 * charge. The capacitance is per length, in units of the vacuum's permittivity.
 *
 *   ./capacitor --n 1024 --permittivity 4 --image u.png
 */
#include <ferry/poisson.h>
#include <ferry/report.h>
#include <math.h>

static const double WIRE = 0.1, SLEEVE = 0.25; /* radii; the tube's side is 1 */

typedef struct {
  int64_t n;
  double permittivity, within;
  const char *output, *image;
} settings;

typedef struct {
  int64_t n;
  double radius, inside, outside;
} disc;

/* Ferry asks for the cells that it needs, a box at a time. */
static void draw_disc(void *context, ferry_box box, void *values, ferry_error *error) {
  const disc *d = context;
  double *next = values, h = 1 / (double)d->n;
  for (int64_t j = box.low[1]; j < box.high[1]; j++)
    for (int64_t i = box.low[0]; i < box.high[0]; i++) {
      double x = ((double)i + 0.5) * h - 0.5, y = ((double)j + 0.5) * h - 0.5;
      *next++ = hypot(x, y) < d->radius ? d->inside : d->outside;
    }
  (void)error;
}

/* Two coaxial layers in series. From its middle, a square acts as a circle of its conformal radius;
 * for this sleeve, that is right to about 0.01%. */
static double known_capacitance(double permittivity) {
  double pi = acos(-1), tube = 4 * sqrt(pi) / pow(tgamma(0.25), 2);
  return 2 * pi / (log(SLEEVE / WIRE) / permittivity + log(tube / SLEEVE));
}

static void measure(const ferry_job *job, ferry_poisson *solver, const settings *s,
                    ferry_error *error) {
  disc wire = {.n = s->n, .radius = WIRE, .inside = 1, .outside = 0};
  disc sleeve = {.n = s->n, .radius = SLEEVE, .inside = s->permittivity, .outside = 1};
  ferry_values one_in_wire = {FERRY_BY_FUNCTION, &wire, .function = draw_disc};
  ferry_poisson_coefficients coefficients = {
      .k = {{FERRY_BY_FUNCTION, &sleeve, .function = draw_disc}}, .fixed = one_in_wire};
  ferry_poisson_set_coefficients(solver, &coefficients, error);

  ferry_poisson_problem problem = {.initial = one_in_wire}; /* fixed cells keep these values */
  ferry_poisson_result result = ferry_poisson_solve(solver, &problem, error);
  if (!result.converged)
    ferry_error_set(error, FERRY_STOPPED, "%s", result.remark); /* an earlier error stays */
  double in[4];
  ferry_picture picture = {.path = s->image};
  if (!ferry_poisson_fluxes(solver, in, error) ||
      !ferry_field_write(ferry_poisson_describe(solver)->solution, s->output,
                         s->image ? &picture : NULL, error))
    return;

  double capacitance = -(in[0] + in[1] + in[2] + in[3]), known = known_capacitance(s->permittivity);
  double distance = fabs(capacitance / known - 1);
  ferry_report *report = ferry_report_create(job);
  ferry_report_row(report, "capacitor");
  ferry_report_real(report, "capacitance", capacitance);
  ferry_report_real(report, "known", known);
  ferry_report_real(report, "error", distance);
  ferry_report_count(report, "iterations", result.iterations);
  ferry_report_finish(report, error);
  if (!(distance <= s->within))
    ferry_error_set(error, FERRY_WRONG_RESULT, "the error is %g, not within %g", distance,
                    s->within);
}

int main(int argc, char **argv) {
  settings s = {.within = INFINITY};
  const ferry_option options[] = {
      {"--n", "N", "cells along each axis", .count = &s.n, .preset = "512", .least = 8},
      {"--permittivity", "E", "of the sleeve, relative", .real = &s.permittivity, .preset = "4"},
      {"--within", "E", "exit 1 if the relative error is larger", .real = &s.within},
      {"--output", "FILE", "write the potential", .text = &s.output},
      {"--image", "FILE", "draw it", .text = &s.image},
      {0}};
  ferry_program program = {"capacitor", "Finds the capacitance of an insulated wire in a tube.",
                           .options = options, .one_device_per_rank = true};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error)) {
    ferry_poisson_options tube = {.size = {s.n, s.n}, .cells = true}; /* the sides are at 0 V */
    ferry_poisson *solver = ferry_poisson_create(job, &tube, &error);
    measure(job, solver, &s, &error);
    ferry_poisson_destroy(solver);
  }
  return ferry_job_finish(job, &error);
}
