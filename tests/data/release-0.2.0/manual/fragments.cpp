#include <stdio.h>
#include <ferry/poisson.h>
#include <vector>

bool solve(ferry_poisson *solver, const std::vector<double> &f, std::vector<double> &u,
           ferry_error *error) {
  ferry_poisson_problem problem{};
  problem.source.kind = problem.solution.kind = FERRY_ON_HOST;
  problem.source.data = f.data();
  problem.solution.data = u.data();
  return ferry_poisson_solve(solver, &problem, error).converged;
}

void guest(MPI_Comm my_comm) {
  ferry_error error{};
  ferry_job_options options{};
  options.one_device_per_rank = true;
  ferry_job *job = ferry_job_create(my_comm, &options, &error);
  if (!job)
    fprintf(stderr, "%s\n", error.message);
  ferry_job_destroy(job);
}
