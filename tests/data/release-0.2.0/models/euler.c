/* WENO5 + Rusanov, SSP-RK3, reflecting walls, dt from the global maximum at every step.
 * Needs its own main() only because nothing else can change a parameter. */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 3
#define STENCIL_STAGES 3
#define STENCIL_FIELDS r, mx, my, e, r0, mx0, my0, e0
#define STENCIL_PARAMETERS (dt, 0, "over dx")
#define STENCIL_TOTALS (speed, MAX), (mass, SUM)
#include <ferry/stencil.h>
#include <math.h>
#define SQ(a) ((a) * (a))
static inline real weno(real a, real b, real c, real d, real e) {
  real w0 = .1 / SQ(1e-6 + 13. / 12 * SQ(a - 2 * b + c) + SQ(a - 4 * b + 3 * c) / 4),
       w1 = .6 / SQ(1e-6 + 13. / 12 * SQ(b - 2 * c + d) + SQ(b - d) / 4),
       w2 = .3 / SQ(1e-6 + 13. / 12 * SQ(c - 2 * d + e) + SQ(3 * c - 4 * d + e) / 4);
  return (w0 * (2 * a - 7 * b + 11 * c) + w1 * (-b + 5 * c + 2 * d) + w2 * (2 * c + 5 * d - e)) /
         (6 * (w0 + w1 + w2));
}
static inline real flux(const real q[4], real f[4]) {
  real u = q[1] / q[0], pr = .4 * (q[3] - (SQ(q[1]) + SQ(q[2])) / (2 * q[0]));
  f[0] = q[1];
  f[1] = q[1] * u + pr;
  f[2] = q[2] * u;
  f[3] = (q[3] + pr) * u;
  return fabs(u) + sqrt(1.4 * pr / q[0]);
}
static inline void divergence(real q[4][7], real out[4]) { /* both faces: each is computed twice */
  for (int s = 0; s < 2; s++) {
    real L[4], R[4], fl[4], fr[4];
    for (int c = 0; c < 4; c++) {
      real *v = q[c] + s;
      L[c] = weno(v[0], v[1], v[2], v[3], v[4]);
      R[c] = weno(v[5], v[4], v[3], v[2], v[1]);
    }
    real a = fmax(flux(L, fl), flux(R, fr));
    for (int c = 0; c < 4; c++)
      out[c] += (s ? -.5 : .5) * (fl[c] + fr[c] - a * (R[c] - L[c]));
  }
}
static void update(const point *p, next_values *next) {
  real X[4][7], Y[4][7], dx[4] = {0}, dy[4] = {0};
  for (int k = -3; k <= 3; k++) { /* a mirror changes no sign, so do it here */
    real sx = p->x + k < 0 || p->x + k >= p->nx ? -1 : 1,
         sy = p->y + k < 0 || p->y + k >= p->ny ? -1 : 1;
    X[0][k + 3] = AT(r, k, 0);
    X[1][k + 3] = sx * AT(mx, k, 0);
    X[2][k + 3] = AT(my, k, 0);
    X[3][k + 3] = AT(e, k, 0);
    Y[0][k + 3] = AT(r, 0, k);
    Y[1][k + 3] = sy * AT(my, 0, k);
    Y[2][k + 3] = AT(mx, 0, k);
    Y[3][k + 3] = AT(e, 0, k);
  }
  divergence(X, dx);
  divergence(Y, dy);
  real w = p->stage == 0 ? 0 : p->stage == 1 ? .75 : 1. / 3;
#define RK(f, d)                                                                                   \
  if (p->stage == 0)                                                                               \
    next->f##0 = AT(f, 0, 0);                                                                      \
  next->f = w * AT(f##0, 0, 0) + (1 - w) * (AT(f, 0, 0) + p->dt * (d));
  RK(r, dx[0] + dy[0]) RK(mx, dx[1] + dy[2]) RK(my, dx[2] + dy[1]) RK(e, dx[3] + dy[3])
}
static void start(const point *p,
                  start_values *first) { /* Sod on a thin strip; an implosion on a square */
  bool high = p->nx == p->ny ? p->x + p->y >= p->nx / 2 : p->x < p->nx / 2;
  first->r = high ? 1 : .125;
  first->e = high ? 2.5 : .25;
}
static void measure(const point *p, total_values *t) {
  real f[4], a[4] = {AT(r, 0, 0), AT(mx, 0, 0), AT(my, 0, 0), AT(e, 0, 0)},
             b[4] = {a[0], a[2], a[1], a[3]};
  t->speed = flux(a, f) + flux(b, f);
  t->mass = a[0];
}
static bool finished(const point *p, const total_values *t) {
  return false;
}
int main(int argc, char **argv) {
  int64_t nx, ny, n = 0;
  double end, t = 0, dt = 0, totals[2], in_totals = 0;
  bool check = false;
  const char *output;
  const ferry_option options[] = {
      {"--nx", "N", "cells", .count = &nx, .preset = "200"},
      {"--ny", "N", "cells", .count = &ny, .preset = "10"},
      {"--end", "T", "time", .real = &end, .preset = "0.2"},
      {"--check", NULL, "compare", .flag = &check},
      {"--output", "FILE", "density", .text = &output, .preset = "out/rho.npy"},
      {0}};
  ferry_program program = {"euler", "WENO5.", .options = options};
  ferry_job *job;
  ferry_error error = {0};
  if (!ferry_job_start(&job, &program, argc, argv, &error))
    return ferry_job_finish(job, &error);
  ferry_stepper_options o = {.grid.size = {nx, ny}, .parameters = &dt, .check = check};
  ferry_grid_parse(&o.grid, 2, "symmetric", NULL, &error);
  ferry_stepper *s = ferry_stepper_create(job, &stencil, &o, &error);
  for (; !error.status && t < end * nx - 1e-9; t += dt, n++) {
    double t0 = MPI_Wtime();
    ferry_stepper_totals(s, totals, &error);
    in_totals += MPI_Wtime() - t0;
    dt = fmin(0.8 / totals[0], end * nx - t);
    ferry_stepper_advance(s, 1, NULL, NULL, &error);
  }
  if (s && ferry_field_write(ferry_stepper_field(s, 0), output, NULL, &error)) {
    const ferry_stepper_facts *f = ferry_stepper_describe(s);
    ferry_job_notice(
        job, "%ld steps, mass %.15g; %s; steps %.3g s, halos %.3g, check %.3g, totals %.3g",
        (long)n, totals[1], f->kernel, f->seconds, f->halo_seconds, f->check_seconds, in_totals);
  }
  ferry_stepper_destroy(s);
  return ferry_job_finish(job, &error);
}
