#include "vecadd.h"

#include "ferry/buffer.h"
#include "ferry/pipeline.h"

#include <math.h>
#include <omp.h>

typedef struct {
  variant variant;
  const vectors *v;
  float *on_device; /* laid out as on the host */
  ferry_error *error;
} variant_run;

const char *variant_name(variant which) {
  static const char *const names[] = {"one-core",       "all-cores", "with-transfers",
                                      "resident-plain", "resident",  "pipeline"};
  return names[which];
}

bool variant_suits(variant which, const vectors *v) {
  return which != PIPELINE || v->memory != MANAGED;
}

static void run_slice(ferry_slice *slice) {
  const loop *l = slice->context;
  loop_with_transfers(*l, slice->size, slice->arrays[0], slice->arrays[1],
                      slice->arrays[l->multiply ? 2 : 1]);
}

static void run_pipeline(const vectors *v, ferry_error *error) {
  loop l = v->loop;
  ferry_pipeline pipeline = {
      .kernel = run_slice,
      .n = v->n,
      .context = &l,
      .arrays = {{.name = "x", .use = FERRY_IN, .type = FERRY_F32, .data = v->x},
                 {.name = "y",
                  .use = l.multiply ? FERRY_IN : FERRY_IN_OUT,
                  .type = FERRY_F32,
                  .data = v->y}}};
  if (l.multiply)
    pipeline.arrays[2] =
        (ferry_pipeline_array){.name = "out", .use = FERRY_OUT, .type = FERRY_F32, .data = v->out};
  ferry_pipeline_run(v->job, &pipeline, NULL, error);
}

static void run(void *context) {
  const variant_run *a = context;
  const vectors *v = a->v;
  if (a->variant <= ALL_CORES)
    loop_on_cpu(v->loop, a->variant == ONE_CORE ? 1 : omp_get_max_threads(), v->n, v->x, v->y,
                v->out);
  else if (a->variant == PIPELINE)
    run_pipeline(v, a->error);
  else if (!a->on_device)
    loop_with_transfers(v->loop, v->n, v->x, v->y, v->out);
  else
    (a->variant == RESIDENT_PLAIN ? loop_plain : loop_tuned)(
        v->loop, v->n, a->on_device, a->on_device + (v->y - v->x), a->on_device + (v->out - v->x));
}

/* Brings managed pages to the device, and changes nothing. */
static void touch(float *values, int64_t count, float one) {
#pragma omp target teams distribute parallel for is_device_ptr(values)
  for (int64_t i = 0; i < count; i++)
    values[i] *= one;
}

static void prepare(void *context) {
  const variant_run *a = context;
  const vectors *v = a->v;
  if (!a->on_device || v->memory == MANAGED)
    vectors_reset(v);
  if (a->on_device && v->memory != MANAGED)
    ferry_copy_to_device(v->loop.device, a->on_device, v->x, vectors_bytes(v), a->error);
  else if (a->on_device && a->variant != WITH_TRANSFERS)
    touch(a->on_device, vectors_bytes(v) / (int64_t)sizeof(float), v->loop.one);
}

bool variant_measure(variant which, const vectors *v, int64_t repeats, ferry_timing *timing,
                     ferry_error *error) {
  const ferry_device *device = v->loop.device;
  bool needs_copy = v->memory != MANAGED && (which == RESIDENT_PLAIN || which == RESIDENT);
  variant_run a = {.variant = which,
                   .v = v,
                   .on_device = v->memory == MANAGED && which > ALL_CORES ? v->x : NULL,
                   .error = error};
  *timing = no_timing();
  if (needs_copy) {
    if (!(a.on_device = ferry_device_alloc(device, vectors_bytes(v), error)))
      return false;
    vectors_reset(v);
  }
  *timing = measure_time((timed_work){run, &a, prepare}, repeats);
  if (needs_copy) {
    ferry_copy_from_device(device, v->out, a.on_device + (v->out - v->x),
                           v->n * (int64_t)sizeof(float), error);
    ferry_device_free(device, a.on_device);
  }
  return !error->status && vectors_verify(v, variant_name(which), error);
}
