/* A program with its own MPI runs a checked pipeline at all of its limits, and prints how many
 * elements the kernel saw in plain calls and in checking ones, and the last total. */
#include <ferry/pipeline.h>
#include <stdio.h>

enum { N = 1000, LAST = FERRY_MOST_ARRAYS - 1 };

static void kernel(ferry_slice *slice) {
  _Atomic long *elements = slice->context;
  double *x = slice->arrays[LAST];
  int64_t size = slice->size;
#pragma omp target teams distribute parallel for map(tofrom : x[0 : size])
  for (int64_t i = 0; i < size; i++)
    x[i] += 1;
  elements[slice->checking] += size;
  for (int k = 0; k < FERRY_MOST_TOTALS; k++)
    slice->totals[k] = (double)((k + 1) * size);
}

int main(int argc, char **argv) {
  static double values[FERRY_MOST_ARRAYS][N];
  static char names[FERRY_MOST_ARRAYS][2];
  _Atomic long elements[2] = {0};
  ferry_pipeline loop = {.kernel = kernel,
                         .n = N,
                         .context = elements,
                         .slice_size = 5,
                         .depth = FERRY_MOST_DEPTH,
                         .check = true};
  for (int k = 0; k < FERRY_MOST_ARRAYS; k++) {
    names[k][0] = (char)('a' + k);
    loop.arrays[k] =
        (ferry_pipeline_array){.name = names[k], .use = FERRY_IN_OUT, .data = values[k]};
    loop.totals[k % FERRY_MOST_TOTALS] = (ferry_pipeline_total){names[k], FERRY_SUM};
  }

  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  ferry_error error = {0};
  ferry_pipeline_result result;
  /* The tests give it no argument but --device host. */
  ferry_job *job =
      ferry_job_create(MPI_COMM_WORLD, &(ferry_job_options){.on_host = argc > 1}, &error);
  if (job && ferry_pipeline_run(job, &loop, &result, &error))
    printf("%ld %ld %g %g\n", (long)elements[0], (long)elements[1],
           result.totals[FERRY_MOST_TOTALS - 1], values[LAST][N - 1]);
  fputs(error.message, stderr);
  ferry_job_destroy(job);
  MPI_Finalize();
  return (int)error.status;
}
