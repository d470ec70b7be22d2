#include "state.h"

#include "device/vendor/gpu.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <unistd.h>

enum { MIB = 1 << 20, ALIGNMENT = 256 };

/* Bytes of a slice in its heavier direction. Larger ones lengthen the start and the end of the
 * run, when little overlaps; smaller ones add launches. Staged ones also cost time to pin. */
enum { DIRECT_SLICE = 16 * MIB, STAGED_SLICE = 2 * MIB, SMALLEST_GPU_SLICE = MIB / 2 };

static int64_t aligned(int64_t bytes) {
  return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* Emulated devices treat page-aligned memory as pinned, so that both paths run there. */
static bool is_pinned(const pipeline_plan *plan, const planned_array *a) {
  const char *first = a->given->data;
  if (plan->devices[0].kind != FERRY_GPU || plan->share.size == 0)
    return (uintptr_t)first % (uintptr_t)sysconf(_SC_PAGESIZE) == 0;
  return ferry_gpu_is_pinned(plan->devices[0].id, first,
                             (size_t)(plan->share.size * a->element_size));
}

static void choose_devices(pipeline_plan *plan) {
  const ferry_job *job = plan->job;
  plan->on_host = plan->given->on_host || ferry_job_device(job, 0)->kind == FERRY_HOST;
  plan->host = (ferry_device){.id = omp_get_initial_device(), .kind = FERRY_HOST, .sharers = 1};
  plan->devices = plan->on_host ? &plan->host : ferry_job_device(job, 0);
  plan->device_count = plan->on_host ? 1 : ferry_job_device_count(job);
}

/* A slice's first element is aligned, with its neighbours before it. */
static void lay_out(pipeline_plan *plan, int64_t slice_size) {
  plan->slice_size = slice_size;
  plan->table_bytes = plan->worker_device_bytes = plan->worker_host_bytes =
      plan->worker_check_bytes = 0;
  for (planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++) {
    if (a->is_table) {
      a->device_offset = plan->table_bytes;
      plan->table_bytes += aligned(a->given->table_size * a->element_size);
      continue;
    }
    int64_t before = aligned(a->given->neighbours * a->element_size);
    int64_t bytes = before + aligned((slice_size + a->given->neighbours) * a->element_size);
    bytes += plan->given->check ? FERRY_GUARD_BYTES : 0;
    a->device_offset = plan->worker_device_bytes + before;
    a->host_offset = plan->worker_host_bytes + before;
    plan->worker_device_bytes += bytes;
    plan->worker_host_bytes += a->staged ? bytes : 0;
    plan->worker_check_bytes = plan->given->check ? plan->worker_device_bytes : 0;
  }
}

/* Six slices keep both copy engines and the kernels busy without a gap. Staging needs more, as
 * cores allow, because one core copies slower than the link does. */
static int best_depth(const pipeline_plan *plan, bool staged) {
  if (plan->devices[0].kind != FERRY_GPU)
    return plan->on_host ? 1 : 2;
  int cores = ferry_job_node(plan->job)->threads / plan->device_count;
  return staged ? (int)clamped(cores, 6, 16) : 6;
}

static int64_t best_slice_size(const pipeline_plan *plan, bool staged) {
  double in = 0, out = 0, neighbours = 0;
  for (const planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++) {
    in += a->read && !a->is_table ? (double)a->element_size : 0;
    out += a->written ? (double)a->element_size : 0;
    neighbours = fmax(neighbours, (double)a->given->neighbours);
  }
  double bytes = fmax(fmax(in, out), 1);
  double size = fmax((staged ? STAGED_SLICE : DIRECT_SLICE) / bytes, 8 * neighbours);
  double for_all_workers = ceil((double)plan->share.size / plan->device_count / plan->depth);
  double smallest = plan->devices[0].kind == FERRY_GPU ? SMALLEST_GPU_SLICE / bytes : 1;
  return (int64_t)fmax(fmin(size, fmax(for_all_workers, smallest)), 1);
}

static double default_budget(const pipeline_plan *plan) {
  double budget = (double)plan->table_bytes + 1024.0 * MIB;
  for (int k = 0; k < plan->device_count; k++)
    if (plan->devices[k].kind == FERRY_GPU)
      budget = fmin(budget, 0.9 * ferry_gpu_memory_available(plan->devices[k].id) /
                                plan->devices[k].sharers);
  return budget;
}

static bool exceeds(const pipeline_plan *plan, double budget) {
  return !plan->on_host &&
         (double)plan->table_bytes + plan->depth * (double)plan->worker_device_bytes > budget;
}

/* Only what the user left open gives way. The default budget yields to sizes that were given. */
static bool fit_budget(pipeline_plan *plan, ferry_error *error) {
  const ferry_pipeline *given = plan->given;
  double budget = given->device_budget ? (double)given->device_budget : default_budget(plan);
  while (exceeds(plan, budget) && !given->slice_size && plan->slice_size > 1)
    lay_out(plan, plan->slice_size - (plan->slice_size + 3) / 4);
  while (exceeds(plan, budget) && !given->depth && plan->depth > 1)
    plan->depth--;
  double needed = (double)plan->table_bytes + plan->depth * (double)plan->worker_device_bytes;
  if (exceeds(plan, budget) && (given->device_budget || needed > 1e18))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "the tables and %d slice(s) of %" PRId64 " element(s) need %s on a device, "
                      "and the budget is %s. Raise it, or lower the slice size or the depth.",
                      plan->depth, plan->slice_size, ferry_bytes_text(needed).text,
                      ferry_bytes_text(budget).text);
  return true;
}

bool ferry_pipeline_choose_sizes(pipeline_plan *plan, ferry_error *error) {
  const ferry_pipeline *given = plan->given;
  choose_devices(plan);
  bool staged = false;
  for (planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++) {
    a->staged = !a->is_table && !(a->shown_in_place && (plan->on_host || is_pinned(plan, a)));
    staged |= a->staged;
  }

  plan->depth = given->depth && !plan->on_host ? (int)given->depth : best_depth(plan, staged);
  int64_t size = given->slice_size ? given->slice_size : best_slice_size(plan, staged);
  lay_out(plan, size < plan->share.size ? size : plan->share.size ? plan->share.size : 1);
  if (!fit_budget(plan, error))
    return false;

  plan->slices = ferry_chunks_of_size(plan->share, plan->slice_size).count;
  int64_t useful = ferry_chunks_of_size((ferry_range){0, plan->slices}, plan->device_count).count;
  if (plan->depth > useful)
    plan->depth = useful ? (int)useful : 1;
  return true;
}
