#include <ferry/grid.h>
#include <omp.h>

static void step(const ferry_grid *grid, const ferry_field *from, ferry_field *to) {
#ifndef __clang__ /* GCC 12 can hang after a `nowait` outside any parallel region */
#pragma omp parallel num_threads(1)
#endif
  for (int p = 0; p < ferry_grid_parts(grid); p++) { /* one part on each device */
    ferry_part part = ferry_grid_part(grid, p);
    int64_t nx = part.size[0], ny = part.size[1], nz = part.size[2];
    int64_t dy = part.stride[1], dz = part.stride[2];
    double *u = ferry_field_f64(from, p), *next = ferry_field_f64(to, p);
    omp_set_default_device(part.device);
#pragma omp target teams distribute parallel for collapse(3) is_device_ptr(u, next) nowait
    for (int64_t z = 0; z < nz; z++)
      for (int64_t y = 0; y < ny; y++)
        for (int64_t x = 0; x < nx; x++) {
          int64_t i = x + y * dy + z * dz;
          double around = u[i - 1] + u[i + 1] + u[i - dy] + u[i + dy] + u[i - dz] + u[i + dz];
          next[i] = u[i] + 0.125 * (around - 6 * u[i]);
        }
  }
#pragma omp taskwait
}

/* Afterwards *u is the new field, and *spare the old one. */
static void advance(ferry_grid *grid, ferry_field **u, ferry_field **spare, ferry_error *error) {
  ferry_field *from = *u, *to = *spare;
  ferry_halos_begin(&from, 1, error);
  ferry_halos_end(grid, error);
  step(grid, from, to);
  *u = to;
  *spare = from;
}

int main(int argc, char **argv) {
  int64_t steps = 0;
  const ferry_option options[] = {{"--steps", "K", "steps", .count = &steps, .preset = "100"}, {0}};
  ferry_program program = {"heat", "Takes u0.npy to u.npy.", .options = options};
  ferry_grid_options box = {.size = {40, 30, 20}, .halo = 1,
                            .sides = {FERRY_PERIODIC, FERRY_PERIODIC, FERRY_MIRRORED_AT_FACE,
                                      FERRY_MIRRORED_AT_FACE, FERRY_FIXED, FERRY_FIXED}};
  ferry_job *job;
  ferry_error error = {0};
  if (!ferry_job_start(&job, &program, argc, argv, &error))
    return ferry_job_finish(job, &error);

  ferry_grid *grid = ferry_grid_create(job, &box, &error);
  ferry_field *u = ferry_field_create(grid, FERRY_F64, &error);
  ferry_field *spare = ferry_field_create(grid, FERRY_F64, &error);
  ferry_field_read(u, "u0.npy", &error);
  for (int64_t k = 0; !error.status && k < steps; k++)
    advance(grid, &u, &spare, &error);
  ferry_totals totals = ferry_field_totals(u, &error);
  if (ferry_field_write(u, "u.npy", NULL, &error))
    ferry_job_notice(job, "heat %.15g, hottest %.15g", totals.sum, totals.most);

  ferry_field_destroy(u);
  ferry_field_destroy(spare);
  ferry_grid_destroy(grid);
  return ferry_job_finish(job, &error);
}
