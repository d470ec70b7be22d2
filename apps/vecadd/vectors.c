#include "vecadd.h"

#include "base/base.h"
#include "device/vendor/gpu.h"
#include "ferry/buffer.h"

#include <inttypes.h>
#include <stdlib.h>

float vectors_x(int64_t i) {
  return (float)(int)(1 + (noise_bits(1, i) >> 32) * 999 / 0x100000000U);
}

float vectors_y(int64_t i) {
  return (float)(int)(1 + (noise_bits(1, i) & 0xffffffffU) * 999 / 0x100000000U);
}

/* Each vector starts on a GPU's cache line. */
static int64_t padded(const vectors *v) {
  return (v->n + 31) / 32 * 32;
}

int64_t vectors_bytes(const vectors *v) {
  return (v->loop.multiply ? 3 : 2) * padded(v) * (int64_t)sizeof(float);
}

static bool is_managed_by_gpu(const vectors *v) {
  return v->memory == MANAGED && v->loop.device->kind == FERRY_GPU;
}

static float *allocate(const vectors *v, ferry_error *error) {
  const ferry_device *device = v->loop.device;
  if (v->memory == PINNED)
    return ferry_pinned_alloc(device, vectors_bytes(v), error);
  if (!is_managed_by_gpu(v)) /* a CPU's devices reach all of its memory */
    return ferry_allocate_pages(vectors_bytes(v), error);
  float *memory = ferry_managed_alloc(device->id, (size_t)vectors_bytes(v));
  if (!memory)
    ferry_error_set(error, FERRY_CANNOT_RUN,
                    "%s has no managed memory of %s to give. Use --memory pinned.",
                    label_of(device).text, ferry_bytes_text((double)vectors_bytes(v)).text);
  return memory;
}

static void fill(const vectors *v, bool x_too) {
#pragma omp parallel for
  for (int64_t i = 0; i < padded(v); i++) {
    v->out[i] = -1;
    v->y[i] = vectors_y(i);
    if (x_too)
      v->x[i] = vectors_x(i);
  }
}

bool vectors_allocate(vectors *v, ferry_error *error) {
  double bytes = (double)vectors_bytes(v);
  if (!ferry_job_check_memory(v->job, bytes, bytes, "this -n", error) ||
      !(v->x = allocate(v, error)))
    return false;
  v->y = v->x + padded(v);
  v->out = v->loop.multiply ? v->y + padded(v) : v->y;
  fill(v, true);
  return true;
}

void vectors_free(vectors *v) {
  if (v->memory == PINNED)
    ferry_pinned_free(v->loop.device, v->x);
  else if (is_managed_by_gpu(v))
    ferry_managed_free(v->loop.device->id, v->x);
  else
    free(v->x);
}

void vectors_reset(const vectors *v) {
  fill(v, v->memory == MANAGED);
}

static float expected(const vectors *v, int64_t i) {
  float x = vectors_x(i), y = vectors_y(i);
  return (v->loop.multiply ? x * y : x + y) + (float)v->loop.intensity;
}

bool vectors_verify(const vectors *v, const char *name, ferry_error *error) {
  int64_t first = v->n;
#pragma omp parallel for reduction(min : first)
  for (int64_t i = 0; i < v->n; i++)
    if (v->out[i] != expected(v, i) && i < first)
      first = i;
  return first == v->n ||
         ferry_fail(error, FERRY_WRONG_RESULT, "%s, for %s: element %" PRId64 " is %.9g, not %.9g.",
                    name, label_of(v->loop.device).text, first, v->out[first], expected(v, first));
}
