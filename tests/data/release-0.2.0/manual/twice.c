#include <ferry/pipeline.h>
#include <stdlib.h>

static void twice(ferry_slice *slice) {
  double *x = slice->arrays[0];
  int64_t size = slice->size;
#pragma omp target teams distribute parallel for map(tofrom : x[0 : size])
  for (int64_t i = 0; i < size; i++)
    x[i] *= 2;
}

int main(int argc, char **argv) {
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &(ferry_program){.name = "twice"}, argc, argv, &error)) {
    int64_t n = 1000000;
    double *x = calloc(ferry_job_share(job, n).size + 1, sizeof *x);
    ferry_pipeline loop = {
        .kernel = twice, .n = n, .arrays = {{.name = "x", .use = FERRY_IN_OUT, .data = x}}};
    ferry_pipeline_run(job, &loop, NULL, &error);
    free(x);
  }
  return ferry_job_finish(job, &error);
}
