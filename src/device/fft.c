#include "fft.h"

#include "base/config.h"

#include <stdlib.h>

#if HAVE_FFTW
#include <fftw3.h>
#endif

/* A thread's transforms. Both lists start with the backward one. */
typedef struct {
  void *plans[2];
  int64_t real_bytes, spectrum_bytes; /* before its first */
} fft_part;

struct ferry_fft {
  ferry_queue *queue;
  bool is_f32;
  int gpu_plans[2], gpu_plan_count;
  void *work;
  int part_count;
  fft_part parts[];
};

static bool is_gpu(const ferry_device *device) {
  return device->kind == FERRY_GPU;
}

bool ferry_fft_may_exist(const ferry_device *device) {
  return is_gpu(device) ? FERRY_NVPTX : HAVE_FFTW;
}

bool ferry_fft_exists(const ferry_device *device) {
  return ferry_fft_may_exist(device) && (!is_gpu(device) || ferry_cufft_exists(device->id));
}

#if HAVE_FFTW
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER; /* FFTW's is for one thread */

static void *plan_on_cpu(const ferry_fft_shape *shape, bool forward, void *real, void *spectrum) {
  const ferry_fft_layout *from = forward ? &shape->real : &shape->spectrum;
  const ferry_fft_layout *to = forward ? &shape->spectrum : &shape->real;
  fftw_iodim64 axes[2], many = {shape->count, from->distance, to->distance};
  int n = shape->axes;
  for (int a = 0; a < n; a++)
    axes[n - 1 - a] = (fftw_iodim64){shape->size[a], from->stride[a], to->stride[a]};
  void *plan;
  pthread_mutex_lock(&planner);
  if (shape->is_f32)
    plan = forward ? fftwf_plan_guru64_dft_r2c(n, axes, 1, &many, real, spectrum, FFTW_ESTIMATE)
                   : fftwf_plan_guru64_dft_c2r(n, axes, 1, &many, spectrum, real, FFTW_ESTIMATE);
  else
    plan = forward ? fftw_plan_guru64_dft_r2c(n, axes, 1, &many, real, spectrum, FFTW_ESTIMATE)
                   : fftw_plan_guru64_dft_c2r(n, axes, 1, &many, spectrum, real, FFTW_ESTIMATE);
  pthread_mutex_unlock(&planner);
  return plan;
}

static void forget_on_cpu(void *plan, bool is_f32) {
  pthread_mutex_lock(&planner);
  if (is_f32)
    fftwf_destroy_plan(plan);
  else
    fftw_destroy_plan(plan);
  pthread_mutex_unlock(&planner);
}

static void run_on_cpu(void *plan, bool is_f32, bool forward, void *real, void *spectrum) {
  if (is_f32 && forward)
    fftwf_execute_dft_r2c(plan, real, spectrum);
  else if (is_f32)
    fftwf_execute_dft_c2r(plan, spectrum, real);
  else if (forward)
    fftw_execute_dft_r2c(plan, real, spectrum);
  else
    fftw_execute_dft_c2r(plan, spectrum, real);
}
#else
#define plan_on_cpu(shape, forward, real, spectrum) ((void)(real), (void)(spectrum), NULL)
#define forget_on_cpu(plan, is_f32) ((void)0)
#define run_on_cpu(plan, is_f32, forward, real, spectrum) ((void)(real), (void)(spectrum))
#endif

static bool plan_parts(ferry_fft *fft, ferry_fft_shape shape, char *real, char *spectrum) {
  int64_t count = shape.count, size = shape.is_f32 ? sizeof(float) : sizeof(double);
  bool planned = true;
  for (int k = 0; k < fft->part_count; k++) {
    fft_part *part = &fft->parts[k];
    int64_t first = count * k / fft->part_count;
    shape.count = count * (k + 1) / fft->part_count - first;
    part->real_bytes = first * shape.real.distance * size;
    part->spectrum_bytes = first * shape.spectrum.distance * 2 * size;
    for (int forward = 0; forward < 2; forward++)
      planned &= (part->plans[forward] = plan_on_cpu(&shape, forward, real + part->real_bytes,
                                                     spectrum + part->spectrum_bytes)) != NULL;
  }
  return planned;
}

static bool plan_on_gpu(ferry_fft *fft, const ferry_fft_shape *shape, ferry_error *error) {
  const ferry_device *device = fft->queue->device;
  size_t bytes[2] = {0};
  for (int k = 0; k < 2; fft->gpu_plan_count = ++k)
    if (!ferry_cufft_plan(device->id, shape, k, &fft->gpu_plans[k], &bytes[k]))
      return false;
  if (bytes[0] || bytes[1])
    fft->work = ferry_device_alloc(device, greater((int64_t)bytes[0], (int64_t)bytes[1]), error);
  return true;
}

ferry_fft *ferry_fft_create(ferry_queue *queue, const ferry_fft_shape *shape, void *real,
                            void *spectrum, ferry_error *error) {
  const ferry_device *device = queue->device;
  int64_t values = shape->count * shape->size[0] * (shape->axes == 2 ? shape->size[1] : 1);
  int parts = is_gpu(device) ? 0 : (int)lesser(ferry_loop_threads(device, values), shape->count);
  ferry_fft *fft = ferry_allocate(1, sizeof *fft + (size_t)parts * sizeof(fft_part), error);
  if (!fft)
    return NULL;
  *fft = (ferry_fft){queue, shape->is_f32, .part_count = parts};
  if (!(is_gpu(device) ? plan_on_gpu(fft, shape, error) : plan_parts(fft, *shape, real, spectrum)))
    ferry_error_set(error, FERRY_CANNOT_RUN,
                    "%s cannot plan %lld transforms of length %lld. Try the method multigrid.",
                    is_gpu(device) ? "cuFFT" : "FFTW", (long long)shape->count,
                    (long long)shape->size[0]);
  return fft;
}

void ferry_fft_destroy(ferry_fft *fft) {
  if (!fft)
    return;
  ferry_queue_wait(fft->queue, NULL);
  for (int k = 0; k < fft->gpu_plan_count; k++)
    ferry_cufft_forget(fft->queue->device->id, fft->gpu_plans[k]);
  ferry_queue_free(fft->queue, fft->work);
  for (int k = 0; k < 2 * fft->part_count; k++)
    if (fft->parts[k / 2].plans[k % 2])
      forget_on_cpu(fft->parts[k / 2].plans[k % 2], fft->is_f32);
  free(fft);
}

/* An emulated device's memory is the host's. */
static void transform(ferry_fft *fft, bool forward, char *real, char *spectrum) {
  void *stream;
  if (!ferry_queue_lend(fft->queue, &stream))
    return;
  if (is_gpu(fft->queue->device)) {
    ferry_cufft_call call = {
        fft->gpu_plans[forward],   fft->is_f32, forward, forward ? real : spectrum,
        forward ? spectrum : real, fft->work};
    bool started = ferry_cufft_start(fft->queue->device->id, stream, call);
    ferry_queue_take_back(fft->queue, started ? NULL : "cuFFT could not start a transform");
    return;
  }
#pragma omp parallel for num_threads(fft->part_count) if (fft->part_count > 1)
  for (int k = 0; k < fft->part_count; k++) {
    const fft_part *part = &fft->parts[k];
    run_on_cpu(part->plans[forward], fft->is_f32, forward, real + part->real_bytes,
               spectrum + part->spectrum_bytes);
  }
}

void ferry_fft_forward(ferry_fft *fft, void *real, void *spectrum) {
  transform(fft, true, real, spectrum);
}

void ferry_fft_backward(ferry_fft *fft, void *spectrum, void *real) {
  transform(fft, false, real, spectrum);
}
