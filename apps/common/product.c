#include "product.h"

#include "base/base.h"
#include "common.h"
#include "device/vendor/gpu.h"
#include "ferry/buffer.h"
#include "kernels/kernels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A call that fails leaves c filled with NaN, and so fails the check. */
static void product_cublas(const product *p) {
  ferry_cublas_start(p->blas, NULL, p->single, p->m, p->n, p->k, p->on_device.a, p->depth,
                     p->on_device.b, p->on_device.c, p->pitch);
  ferry_gpu_wait(p->device->id);
}

static const struct {
  const char *name;
  void (*f64)(const product *), (*f32)(const product *);
} kernels[] = {{"cpu", product_cpu_f64, product_cpu_f32},
               {"one-team", product_one_team_f64, product_one_team_f32},
               {"many-teams", product_many_teams_f64, product_many_teams_f32},
               {"tiled", product_tiled_f64, product_tiled_f32},
               {"cublas", product_cublas, product_cublas}};

const char *product_name(product_kernel kernel) {
  return kernels[kernel].name;
}

product product_of_size(const ferry_device *device, bool single, int64_t m, int64_t n, int64_t k) {
  return (product){.device = device,
                   .single = single,
                   .m = m,
                   .n = n,
                   .k = k,
                   .depth = (k + 15) / 16 * 16,
                   .pitch = (n + 3) / 4 * 4};
}

static int64_t bytes_of(const product *p, int64_t rows, int64_t columns) {
  return rows * columns * (p->single ? 4 : 8);
}

double product_bytes(const product *p) {
  double m = (double)p->m, depth = (double)p->depth, pitch = (double)p->pitch;
  return (m * depth + depth * pitch + m * pitch) * (p->single ? 4 : 8);
}

bool product_allocate(product *p, ferry_error *error) {
  int64_t a = bytes_of(p, p->m, p->depth), b = bytes_of(p, p->depth, p->pitch);
  int64_t c = bytes_of(p, p->m, p->pitch);
  return (p->on_host.a = ferry_allocate(a, 1, error)) &&
         (p->on_host.b = ferry_allocate(b, 1, error)) &&
         (p->on_host.c = ferry_allocate(c, 1, error)) &&
         (p->on_device.a = ferry_device_alloc(p->device, a, error)) &&
         (p->on_device.b = ferry_device_alloc(p->device, b, error)) &&
         (p->on_device.c = ferry_device_alloc(p->device, c, error));
}

void product_destroy(product *p) {
  ferry_cublas_close(p->blas);
  free(p->on_host.a);
  free(p->on_host.b);
  free(p->on_host.c);
  ferry_device_free(p->device, p->on_device.a);
  ferry_device_free(p->device, p->on_device.b);
  ferry_device_free(p->device, p->on_device.c);
}

static void randomise(const product *p, void *matrix, int64_t rows, int64_t columns, int64_t pitch,
                      uint64_t seed) {
#pragma omp parallel for
  for (int64_t i = 0; i < rows; i++)
    for (int64_t j = 0; j < columns; j++) {
      double value = 2 * noise_fraction(seed, i * columns + j) - 1;
      if (p->single)
        ((float *)matrix)[i * pitch + j] = (float)value;
      else
        ((double *)matrix)[i * pitch + j] = value;
    }
}

void product_randomise(product *p) {
  randomise(p, p->on_host.a, p->m, p->k, p->depth, 1);
  randomise(p, p->on_host.b, p->k, p->n, p->pitch, 2);
  p->random = true;
}

bool product_can_run(product *p, product_kernel kernel) {
  if (kernel == PRODUCT_CUBLAS && !p->blas && p->device->kind == FERRY_GPU)
    p->blas = ferry_cublas_open(p->device->id);
  return kernel == PRODUCT_CUBLAS     ? p->blas != NULL
         : kernel == PRODUCT_ONE_TEAM ? p->m * p->n <= ONE_TEAM_ELEMENTS
                                      : true;
}

typedef struct {
  const product *p;
  void (*kernel)(const product *);
} product_run;

static void run_kernel(void *context) {
  const product_run *run = context;
  run->kernel(run->p);
}

static bool copy_in(const product *p, ferry_error *error) {
  const matrices *to = &p->on_device, *from = &p->on_host;
  return ferry_copy_to_device(p->device, to->a, from->a, bytes_of(p, p->m, p->depth), error) &&
         ferry_copy_to_device(p->device, to->b, from->b, bytes_of(p, p->depth, p->pitch), error) &&
         ferry_copy_to_device(p->device, to->c, from->c, bytes_of(p, p->m, p->pitch), error);
}

bool product_measure(const product *p, product_kernel kernel, int64_t repeats,
                     product_result *result, ferry_error *error) {
  bool on_device = kernel != PRODUCT_CPU;
  int64_t c_bytes = bytes_of(p, p->m, p->pitch);
  *result = (product_result){no_timing(), NAN, NAN};
  memset(p->on_host.c, 0xff, (size_t)c_bytes); /* NaN, in both precisions */
  if (on_device && !copy_in(p, error))
    return false;

  product_run run = {p, p->single ? kernels[kernel].f32 : kernels[kernel].f64};
  result->timing = measure_time((timed_work){run_kernel, &run}, repeats);
  result->flops = 2 * (double)p->m * (double)p->n * (double)p->k / result->timing.median;
  if (on_device && !ferry_copy_from_device(p->device, p->on_host.c, p->on_device.c, c_bytes, error))
    return false;

  result->error = product_error(p, error);
  return result->error <= product_tolerance(p) ||
         ferry_fail(error, FERRY_WRONG_RESULT,
                    "the %s product for %s has an error of %.3g, where rounding explains %.3g.%s",
                    product_name(kernel), label_of(p->device).text, result->error,
                    product_tolerance(p),
                    p->random || isfinite(result->error) ? "" : " Did it overflow?");
}
