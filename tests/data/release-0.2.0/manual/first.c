#include <ferry/poisson.h>
#include <stdio.h>

int main(int argc, char **argv) {
  static double u[65][65];
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);

  ferry_error error = {0};
  ferry_job *job = ferry_job_create(MPI_COMM_SELF, NULL, &error);
  ferry_poisson_options options = {.size = {65, 65}};
  ferry_poisson *solver = ferry_poisson_create(job, &options, &error);
  ferry_poisson_problem problem = {.source = {FERRY_NUMBER, .number = 1},
                                   .solution = {FERRY_ON_HOST, u}};
  ferry_poisson_result result = ferry_poisson_solve(solver, &problem, &error);
  if (result.converged)
    printf("the middle is %.4f\n", u[32][32]);
  else
    fprintf(stderr, "%s\n", error.status ? error.message : result.remark);

  ferry_poisson_destroy(solver);
  ferry_job_destroy(job);
  MPI_Finalize();
  return !result.converged;
}
