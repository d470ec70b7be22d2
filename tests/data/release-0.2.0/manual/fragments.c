#include <ferry/poisson.h>
#include <ferry/stencil.h>
#include <stdio.h>

void warm_up(const ferry_job *job, ferry_box my_box, double *my_u, ferry_error *error) {
  double dt = 0.01;
  ferry_poisson_options options = {
      .size = {40, 30}, .cells = true, .share = &my_box,
      .sides = {FERRY_BC_DIRICHLET, FERRY_BC_NEUMANN, FERRY_BC_NEUMANN, FERRY_BC_NEUMANN}};
  ferry_poisson *solver = ferry_poisson_create(job, &options, error);
  ferry_poisson_coefficients implicit = {.k = {{FERRY_NUMBER, .number = dt}},
                                         .shift = {FERRY_NUMBER, .number = 1}};
  ferry_poisson_set_coefficients(solver, &implicit, error);

  ferry_values u = {FERRY_ON_HOST, my_u, .ghosts = {2, 2}};
  for (int step = 1; step <= 10 && !error->status; step++) {
    ferry_poisson_problem problem = {.source = u, .initial = u, .solution = u,
                                     .sides = {{FERRY_NUMBER, .number = 0.1 * step}}};
    ferry_poisson_result result = ferry_poisson_solve(solver, &problem, error);
    if (!result.converged)
      ferry_error_set(error, FERRY_STOPPED, "step %d: %s", step, result.remark);
  }
  ferry_poisson_destroy(solver);
}

ferry_box my_share(ferry_poisson *solver) {
  ferry_box share = *ferry_grid_describe(ferry_poisson_describe(solver)->grid)->share;
  return share;
}

void guest(MPI_Comm my_comm) {
  ferry_error error = {0};
  ferry_job *job = ferry_job_create(my_comm, &(ferry_job_options){.one_device_per_rank = true}, &error);
  if (!job)
    fprintf(stderr, "%s\n", error.message);    /* the same on every rank */
  /* ... grids, pipelines ... */
  ferry_job_destroy(job);                      /* MPI goes on */
}

void step_interior(ferry_grid *grid), step_rim(ferry_grid *grid);
void overlap(ferry_grid *grid, ferry_field *u, ferry_field *v, ferry_error error) {
  ferry_halos_begin((ferry_field *[]){u, v}, 2, &error);
  step_interior(grid);            /* with nowait, so that this thread is free for the messages */
  ferry_halos_end(grid, &error);
  step_rim(grid);
}

void step(const ferry_job *job, const ferry_stencil stencil, ferry_error error) {
  ferry_stepper_options options = {.grid.size = {400, 300}, .check = true};
  ferry_stepper *stepper = ferry_stepper_create(job, &stencil, &options, &error);
  if (stepper && ferry_stepper_advance(stepper, 1000, NULL, NULL, &error))
    ferry_field_write(ferry_stepper_field(stepper, 0), "u.npy", NULL, &error);
  ferry_stepper_destroy(stepper);
}
