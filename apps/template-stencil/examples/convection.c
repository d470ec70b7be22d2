/* Air in a unit square with a hot west wall and a cold east one, by Boussinesq's equations:
 *
 *   u_t + div (u u) = -grad p + Pr lap u + Ra Pr T up,   div u = 0,   T_t + div (u T) = lap T.
 *
 * The stencil moves all on without pressure. The solver then finds the p that takes the divergence
 * out, in the same fields on the device. A cell has T and p in its middle, u on its east face and v
 * on its north face. At Ra = 1e4, the steady Nusselt number is 2.243 (G. de Vahl Davis, Int. J.
 * Numer. Methods Fluids 3 (1983) 249-264).
 *
 *   make examples/convection && examples/convection --size 64 --output T.npy
 */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 1
#define STENCIL_STAGES 3
#define STENCIL_FIELDS u, v, T, source
#define STENCIL_CONSTANTS pressure /* which the solver changes between steps */
#define STENCIL_X_FACES u
#define STENCIL_Y_FACES v
#define STENCIL_SIDES "symmetric"
#define STENCIL_BOUNDARY
#define STENCIL_PARAMETERS (rayleigh, 0, "Ra"), (prandtl, 0, "Pr"), (dt, 0, "the time step")
#define STENCIL_TOTALS (nusselt, SUM), (most_u, MAX), (most_v, MAX)
#include <ferry/poisson.h>
#include <ferry/report.h>
#include <ferry/stencil.h>
#include <math.h>

enum { U, V, TEMPERATURE, SOURCE, PRESSURE };

static real projected_u(const point *p) {
  return AT(u, 0, 0) - p->dt * (real)p->nx * (AT(pressure, 1, 0) - AT(pressure, 0, 0));
}

static real projected_v(const point *p) {
  return AT(v, 0, 0) - p->dt * (real)p->nx * (AT(pressure, 0, 1) - AT(pressure, 0, 0));
}

/* The rate at which a value changes by diffusion, and by the flow through its volume's faces. Both
 * lists are for the west, east, south and north. */
static real rate(const point *p, real own, const real beside[4], const real flow[4],
                 real diffusivity) {
  real n = (real)p->nx, sum = 0;
  for (int k = 0; k < 4; k++)
    sum +=
        diffusivity * n * (beside[k] - own) + (k % 2 ? -flow[k] : flow[k]) * (own + beside[k]) / 2;
  return n * sum;
}

static void move_on(const point *p, next_values *next) {
  real u = AT(u, 0, 0), v = AT(v, 0, 0), T = AT(T, 0, 0);
  const real us[] = {AT(u, -1, 0), AT(u, 1, 0), AT(u, 0, -1), AT(u, 0, 1)};
  const real vs[] = {AT(v, -1, 0), AT(v, 1, 0), AT(v, 0, -1), AT(v, 0, 1)};
  const real Ts[] = {AT(T, -1, 0), AT(T, 1, 0), AT(T, 0, -1), AT(T, 0, 1)};
  const real round_u[] = {(us[0] + u) / 2, (u + us[1]) / 2, (vs[2] + AT(v, 1, -1)) / 2,
                          (v + vs[1]) / 2};
  const real round_v[] = {(us[0] + AT(u, -1, 1)) / 2, (u + us[3]) / 2, (vs[2] + v) / 2,
                          (v + vs[3]) / 2};
  const real round_T[] = {us[0], u, vs[2], v};
  real buoyancy = p->rayleigh * p->prandtl * (T + Ts[3]) / 2;
  next->u = u + p->dt * rate(p, u, us, round_u, p->prandtl);
  next->v = v + p->dt * (rate(p, v, vs, round_v, p->prandtl) + buoyancy);
  next->T = T + p->dt * rate(p, T, Ts, round_T, 1);
}

static void update(const point *p, next_values *next) {
  if (p->stage == 0) {
    next->u = projected_u(p);
    next->v = projected_v(p);
  } else if (p->stage == 1) {
    move_on(p, next);
  } else {
    real outflow = (AT(u, 0, 0) - AT(u, -1, 0)) + (AT(v, 0, 0) - AT(v, 0, -1));
    next->source = -outflow * (real)p->nx / p->dt;
  }
}

static void boundary(const point *p, int side, boundary_values *given) {
  given->u = given->v = 0;
  if (side == STENCIL_WEST || side == STENCIL_EAST)
    given->T = side == STENCIL_WEST ? 0.5 : -0.5;
  (void)p;
}

static void start(const point *p, start_values *first) {
  first->T = 0.5 - ((real)p->x + 0.5) / (real)p->nx;
}

/* The mean heat flux from west to east, and the greatest speeds across the two middle lines. */
static void measure(const point *p, total_values *totals) {
  real flux = 1 + projected_u(p) * (AT(T, 0, 0) + AT(T, 1, 0)) / 2;
  totals->nusselt = flux / (real)(p->nx * p->ny);
  totals->most_u = p->x + 1 == p->nx / 2 ? projected_u(p) : 0;
  totals->most_v = p->y + 1 == p->ny / 2 ? projected_v(p) : 0;
}

static void take_steps(const ferry_job *job, ferry_stepper *stepper, int64_t steps,
                       ferry_error *error) {
  const ferry_grid_options *grid = ferry_grid_describe(ferry_stepper_describe(stepper)->grid);
  ferry_poisson_options options = {
      .size = {grid->size[0], grid->size[1]},
      .cells = true,
      .sides = {FERRY_BC_NEUMANN, FERRY_BC_NEUMANN, FERRY_BC_NEUMANN, FERRY_BC_NEUMANN},
      .share = grid->share};
  ferry_poisson *solver = ferry_poisson_create(job, &options, error);
  ferry_values pressure = {FERRY_IN_FIELD, ferry_stepper_field(stepper, PRESSURE)};
  ferry_poisson_problem problem = {.source = {FERRY_IN_FIELD, ferry_stepper_field(stepper, SOURCE)},
                                   .initial = pressure,
                                   .solution = pressure};
  for (int64_t k = 0; k < steps && ferry_stepper_advance(stepper, 1, NULL, NULL, error); k++) {
    ferry_poisson_result result = ferry_poisson_solve(solver, &problem, error);
    if (!result.converged)
      ferry_error_set(error, FERRY_STOPPED, "%s", result.remark); /* an earlier error stays */
  }
  ferry_poisson_destroy(solver);
}

static void report_totals(const ferry_job *job, ferry_stepper *stepper, ferry_error *error) {
  double totals[3];
  ferry_stepper_totals(stepper, totals, error);
  if (error->status)
    return;
  ferry_report *report = ferry_report_create(job);
  ferry_report_row(report, "cavity");
  ferry_report_count(report, "steps", ferry_stepper_describe(stepper)->step);
  for (int k = 0; k < 3; k++)
    ferry_report_real(report, stencil.totals[k], totals[k]);
  ferry_report_finish(report, error);
}

int main(int argc, char **argv) {
  int64_t size = 0;
  double rayleigh = 0, until = 0, prandtl = 0.71;
  const char *output = NULL;
  const ferry_option options[] = {
      {"--size", "N", "cells along each axis, an even number", .count = &size, .preset = "64",
       .least = 4},
      {"--rayleigh", "RA", "the Rayleigh number", .real = &rayleigh, .preset = "1e4"},
      {"--until", "T", "when to stop; the flow is steady by 0.4", .real = &until, .preset = "0.4"},
      {"--output", "FILE", "write the temperature", .text = &output},
      {0}};
  ferry_program program = {"convection", "Heats a cavity of air from one side.", .options = options,
                           .one_device_per_rank = true};
  ferry_job *job;
  ferry_error error = {0};
  if (!ferry_job_start(&job, &program, argc, argv, &error))
    return ferry_job_finish(job, &error);

  /* Diffusion and advection each limit an explicit step. */
  double steps = ceil(until / fmin(0.22 / (double)(size * size), 15 / rayleigh));
  if (size % 2 || !(rayleigh > 0 && steps > 0 && steps < 1e15))
    ferry_error_set(&error, FERRY_BAD_INPUT,
                    "give an even --size, and --rayleigh and --until above 0.");
  ferry_stepper_options wishes = {.grid.size = {size, size},
                                  .parameters = (double[]){rayleigh, prandtl, until / steps},
                                  .check = true};
  ferry_stepper *stepper = ferry_stepper_create(job, &stencil, &wishes, &error);
  if (stepper) {
    take_steps(job, stepper, (int64_t)steps, &error);
    ferry_field_write(ferry_stepper_field(stepper, TEMPERATURE), output, NULL, &error);
    report_totals(job, stepper, &error);
  }
  ferry_stepper_destroy(stepper);
  return ferry_job_finish(job, &error);
}
