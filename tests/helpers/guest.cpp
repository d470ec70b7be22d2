// A C++ plug-in without OpenMP of its own, which a host loads at run time.
#include <ferry/grid.h>

#include <memory>
#include <vector>

static_assert(FERRY_VERSION >= 200, "grids came with 0.2");

extern "C" double sum_on_a_grid(int n, bool on_host) {
  MPI_Init(nullptr, nullptr);
  double sum = -1;
  {
    ferry_error error{};
    ferry_job_options job_options{};
    job_options.on_host = on_host;
    std::unique_ptr<ferry_job, void (*)(ferry_job *)> job(
        ferry_job_create(MPI_COMM_SELF, &job_options, &error), ferry_job_destroy);
    ferry_grid_options options{};
    options.size[0] = n;
    ferry_grid *grid = job ? ferry_grid_create(job.get(), &options, &error) : nullptr;
    ferry_field *field = ferry_field_create(grid, FERRY_F64, &error);
    std::vector<double> values(n, 1.5);
    if (ferry_field_set(field, {values.data(), {}, nullptr}, &error))
      sum = ferry_field_totals(field, &error).sum;
    ferry_field_destroy(field);
    ferry_grid_destroy(grid);
  }
  MPI_Finalize();
  return sum;
}
