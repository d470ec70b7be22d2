#include <ferry/chunks.h>
#include <ferry/report.h>

int main(int argc, char **argv) {
  int64_t n = 0;
  const ferry_option options[] = {{"--n", "N", "terms", .count = &n, .preset = "1e6"}, {0}};
  ferry_program program = {"sum", "Adds 0 to n-1.", .options = options, .one_device_per_rank = true};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error)) {
    ferry_range mine = ferry_job_share(job, n);
    int64_t sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int64_t i = mine.begin; i < mine.begin + mine.size; i++)
      sum += i;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT64_T, MPI_SUM, ferry_job_comm(job));

    ferry_report *report = ferry_report_create(job);
    ferry_report_row(report, "sum");
    ferry_report_count(report, "value", sum);
    ferry_report_finish(report, &error);
  }
  return ferry_job_finish(job, &error);
}
