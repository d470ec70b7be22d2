// The problem of solve.py. Writes u to cpp.f64.
#include <ferry/poisson.h>

#include <fstream>
#include <iostream>
#include <vector>

static ferry_values on_host(const std::vector<double> &array) {
  ferry_values values{};
  values.kind = FERRY_ON_HOST;
  values.data = array.data();
  return values;
}

int main(int argc, char **argv) {
  const int nx = 14, ny = 11, nz = 9;
  std::vector<double> k, f, u(nx * ny * nz);
  for (int z = 0; z < nz; z++)
    for (int y = 0; y < ny; y++)
      for (int x = 0; x < nx; x++) {
        k.push_back(1 + (x + 2 * y + 3 * z) % 7);
        f.push_back((3 * x + y * z) % 5);
      }

  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  ferry_error error{};
  ferry_job_options place{};
  place.on_host = place.one_device_per_rank = true;
  ferry_job *job = ferry_job_create(MPI_COMM_WORLD, &place, &error);
  ferry_poisson_options options{{nx, ny, nz}, {0.1, 0.2, 0.3}, true};
  options.sides[2] = FERRY_BC_NEUMANN;
  ferry_poisson *solver = ferry_poisson_create(job, &options, &error);
  ferry_poisson_coefficients coefficients{{on_host(k)}};
  ferry_poisson_set_coefficients(solver, &coefficients, &error);
  ferry_poisson_problem problem{on_host(f)};
  problem.sides[0].kind = FERRY_NUMBER;
  problem.sides[0].number = 1;
  problem.solution = on_host(u);
  ferry_poisson_result result = ferry_poisson_solve(solver, &problem, &error);

  std::cerr << error.message << result.remark;
  std::ofstream("cpp.f64").write(reinterpret_cast<char *>(u.data()), u.size() * sizeof u[0]);
  ferry_poisson_destroy(solver);
  ferry_job_destroy(job);
  MPI_Finalize();
  return !result.converged;
}
