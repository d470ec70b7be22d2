/* A main() of your own, which mixes steps with its own loop on the same field. It finds the slowest
 * mode of a cooling plate: ten steps of   u' = (u + west + east + south + north) / 5,   then
 * u = u / max u, and so on.
 *
 *   cp examples/own_main.c stencil.c && make && ./stencil --size 100 --steps 20000 --output u.npy
 */
#define STENCIL_AXES 2
#define STENCIL_RADIUS 1
#define STENCIL_FIELDS u
#include <ferry/stencil.h>
#include <omp.h>

static void update(const point *p, next_values *next) {
  next->u = 0.2 * (AT(u, 0, 0) + ((AT(u, -1, 0) + AT(u, 1, 0)) + (AT(u, 0, -1) + AT(u, 0, 1))));
}

static void start(const point *p, start_values *first) {
  first->u = p->x > 0 && p->x < p->nx - 1 && p->y > 0 && p->y < p->ny - 1;
}

/* Each advance may move the values, so it asks anew where they are. */
static void divide(const ferry_grid *grid, const ferry_field *field, double divisor) {
  for (int k = 0; k < ferry_grid_parts(grid); k++) {
    ferry_part part = ferry_grid_part(grid, k);
    int64_t nx = part.size[0], ny = part.size[1], stride = part.stride[1];
    double *u = ferry_field_f64(field, k);
    omp_set_default_device(part.device);
#pragma omp target teams distribute parallel for collapse(2) is_device_ptr(u)
    for (int64_t y = 0; y < ny; y++)
      for (int64_t x = 0; x < nx; x++)
        u[x + y * stride] /= divisor;
  }
}

static void find_mode(const ferry_job *job, ferry_stepper *stepper, int64_t steps,
                      const char *output, ferry_error *error) {
  ferry_field *u = ferry_stepper_field(stepper, 0);
  double most = 1;
  for (int64_t k = 0; k < steps && ferry_stepper_advance(stepper, 10, NULL, NULL, error); k += 10) {
    most = ferry_field_totals(u, error).most;
    divide(ferry_stepper_describe(stepper)->grid, u, most);
  }
  if (ferry_field_write(u, output, NULL, error))
    ferry_job_notice(job, "ten steps leave %.15g of the mode", most);
}

int main(int argc, char **argv) {
  int64_t size = 0, steps = 0;
  const char *sides = NULL, *output = NULL;
  const ferry_option options[] = {
      {"--size", "N", "points along each axis", .count = &size, .preset = "100", .least = 3},
      {"--steps", "K", "time steps, rounded up to tens", .count = &steps, .preset = "20000"},
      {"--bc", "KIND|W,E,S,N", "the sides", .text = &sides},
      {"--output", "FILE", "write the mode", .text = &output},
      {0}};
  ferry_program program = {"stencil", "Finds the slowest mode of a plate.", .options = options};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error)) {
    ferry_stepper_options wishes = {.grid.size = {size, size}, .check = true};
    ferry_grid_parse(&wishes.grid, 2, sides, NULL, &error);
    ferry_stepper *stepper = ferry_stepper_create(job, &stencil, &wishes, &error);
    if (stepper)
      find_mode(job, stepper, steps, output, &error);
    ferry_stepper_destroy(stepper);
  }
  return ferry_job_finish(job, &error);
}
