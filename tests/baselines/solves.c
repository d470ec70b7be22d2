/* The time of a further solve from C, on arrays that stay on the device: the peer of Python's.
 *
 *   baseline-solves N REPEATS      f = 1 on N x N points; prints JSON
 */
#include <ferry/buffer.h>
#include <ferry/poisson.h>
#include <ferry/timer.h>

#include <stdio.h>
#include <stdlib.h>

static int compare(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static void measure(const ferry_job *job, int64_t n, int64_t repeats, ferry_error *error) {
  const ferry_device *device = ferry_job_device(job, 0);
  int64_t bytes = n * n * (int64_t)sizeof(double);
  double *host = malloc(bytes), *seconds = calloc(repeats, sizeof *seconds);
  void *f = ferry_device_alloc(device, bytes, error), *u = ferry_device_alloc(device, bytes, error);
  ferry_poisson *solver =
      ferry_poisson_create(job, &(ferry_poisson_options){.size = {n, n}}, error);
  if (solver && host && seconds) {
    for (int64_t k = 0; k < n * n; k++)
      host[k] = 1;
    ferry_copy_to_device(device, f, host, bytes, error);
    ferry_poisson_problem problem = {.source = {FERRY_ON_DEVICE, f},
                                     .initial = {FERRY_NUMBER},
                                     .solution = {FERRY_ON_DEVICE, u}};
    ferry_poisson_result result = {0};
    for (int64_t k = 0; k < repeats; k++) {
      double start = ferry_now();
      result = ferry_poisson_solve(solver, &problem, error);
      seconds[k] = ferry_now() - start;
    }
    qsort(seconds, repeats, sizeof *seconds, compare);
    ferry_copy_from_device(device, host, u, bytes, error);
    printf("{\"seconds\": %.9g, \"iterations\": %lld, \"middle\": %.17g}\n", seconds[repeats / 2],
           (long long)result.iterations, host[n / 2 * n + n / 2]);
  }
  ferry_poisson_destroy(solver);
  ferry_device_free(device, f);
  ferry_device_free(device, u);
  free(host);
  free(seconds);
}

int main(int argc, char **argv) {
  int64_t n = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
  int64_t repeats = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
  if (n < 3 || n > 100000 || repeats < 1) {
    fprintf(stderr, "usage: %s N REPEATS\n", argv[0]);
    return FERRY_BAD_INPUT;
  }
  int level, first = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  ferry_error error = {0};
  ferry_job_options options = {.devices = &first, .device_count = 1};
  ferry_job *job = ferry_job_create(MPI_COMM_SELF, &options, &error);
  if (job)
    measure(job, n, repeats, &error);
  if (error.status)
    fprintf(stderr, "%s\n", error.message);
  ferry_job_destroy(job);
  MPI_Finalize();
  return (int)error.status;
}
