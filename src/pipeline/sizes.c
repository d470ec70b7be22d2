#include "state.h"

#include "device/vendor/gpu.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

/* Bytes of a slice in its heavier direction. Larger ones lengthen the start and the end of the
 * run, when little overlaps; smaller ones add launches. Staged ones also cost time to pin. */
enum { DIRECT_SLICE = 16 * MIB, STAGED_SLICE = 2 * MIB, SMALLEST_GPU_SLICE = MIB / 2 };

enum { RESIDENT_SLICE = 1 << 30 }; /* elements; a launch counts its threads in 32 bits */
enum { GPU_COPIES = 256, COPIES_BYTES = 8 * MIB };

/* Emulated devices treat page-aligned memory as pinned, so that both paths run there. */
static bool is_pinned(const pipeline_plan *plan, const planned_array *a) {
  const char *first = a->given->data;
  if (plan->devices[0].kind != FERRY_GPU || plan->share.size == 0)
    return (uintptr_t)first % (uintptr_t)sysconf(_SC_PAGESIZE) == 0;
  return ferry_gpu_is_pinned(plan->devices[0].id, first,
                             (size_t)(plan->share.size * a->element_size));
}

/* Enough that few threads meet at one address, and few enough to stay in a cache and to be combined
 * quickly. A CPU has one for each thread, and two at least, so that it shows a GPU's mistakes. */
static int64_t copies_of(const pipeline_plan *plan, const planned_array *a) {
  bool on_gpu = plan->devices[0].kind == FERRY_GPU;
  int64_t wanted = on_gpu ? GPU_COPIES : greater(plan->devices[0].processors, 2);
  int64_t room = plan->given->device_budget ? lesser(plan->given->device_budget / 16, COPIES_BYTES)
                                            : COPIES_BYTES;
  return clamped(room / whole_bytes(a), 1, wanted);
}

/* A slice's first element is aligned, with its neighbours before it. */
static void lay_out(pipeline_plan *plan, int64_t slice_size) {
  plan->slice_size = slice_size;
  plan->table_bytes = plan->worker_device_bytes = plan->worker_host_bytes =
      plan->worker_check_bytes = 0;
  for (planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++) {
    if (a->is_table) {
      a->device_offset = plan->table_bytes;
      plan->table_bytes += a->resident ? 0 : aligned(whole_bytes(a));
      continue;
    }
    int64_t elements = a->is_total ? a->copies * a->table_size : slice_size + a->given->neighbours;
    int64_t before = aligned(a->given->neighbours * a->element_size);
    before += a->is_total && plan->given->check ? FERRY_GUARD_BYTES : 0;
    int64_t bytes = before + aligned(elements * a->element_size);
    bytes += plan->given->check ? FERRY_GUARD_BYTES : 0;
    a->device_offset = plan->worker_device_bytes + before;
    a->host_offset = plan->worker_host_bytes + before;
    a->check_offset = plan->worker_check_bytes + before;
    plan->worker_device_bytes += a->resident ? 0 : bytes;
    plan->worker_host_bytes += a->staged ? bytes : 0;
    plan->worker_check_bytes += plan->given->check ? bytes : 0;
  }
}

/* The check needs both sides' values on the host, and fills an output before the device runs. */
static void choose_copies(pipeline_plan *plan, planned_array *a) {
  bool check = plan->given->check;
  a->copied_in = a->read ? !a->resident || a->loading : a->is_sliced && check;
  a->copied_out = a->written && (!a->resident || check);
  a->staged = a->is_sliced && (a->copied_in || a->copied_out || check) &&
              !(a->shown_in_place && (plan->on_host || is_pinned(plan, a)));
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
    in += a->read && a->is_sliced ? (double)a->element_size : 0;
    out += a->written ? (double)a->element_size : 0;
    neighbours = fmax(neighbours, (double)a->given->neighbours);
  }
  double bytes = fmax(fmax(in, out), 1);
  double size = fmax((staged ? STAGED_SLICE : DIRECT_SLICE) / bytes, 8 * neighbours);
  double for_all_workers = ceil((double)plan->share.size / plan->device_count / plan->depth);
  double smallest = plan->devices[0].kind == FERRY_GPU ? SMALLEST_GPU_SLICE / bytes : 1;
  return (int64_t)fmax(fmin(size, fmax(for_all_workers, smallest)), 1);
}

/* Of each worker. */
static int64_t bytes_of_totals(const pipeline_plan *plan) {
  int64_t bytes = 0;
  for (const planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++)
    bytes += a->copies * whole_bytes(a);
  return bytes;
}

static double default_budget(const pipeline_plan *plan) {
  double budget = (double)(plan->table_bytes + bytes_of_totals(plan)) + 1024.0 * MIB;
  bool asks = plan->devices[0].kind == FERRY_GPU && !ferry_ring_is_kept(plan);
  return asks ? fmin(budget, ferry_free_on_devices(plan)) : budget;
}

static bool exceeds(const pipeline_plan *plan, double budget) {
  return !plan->on_host &&
         (double)plan->table_bytes + plan->depth * (double)plan->worker_device_bytes > budget;
}

/* Only what the user left open gives way. The default budget yields to sizes that were given. */
static bool fit_budget(pipeline_plan *plan, bool streams, ferry_error *error) {
  const ferry_pipeline *given = plan->given;
  double resident = (double)plan->resident_device_bytes;
  double budget =
      given->device_budget ? (double)given->device_budget - resident : default_budget(plan);
  while (exceeds(plan, budget) && !given->depth && plan->depth > 1 &&
         2.0 * plan->depth * (double)bytes_of_totals(plan) > budget - (double)plan->table_bytes)
    plan->depth--;
  while (exceeds(plan, budget) && streams && !given->slice_size && plan->slice_size > 1)
    lay_out(plan, plan->slice_size - (plan->slice_size + 3) / 4);
  while (exceeds(plan, budget) && !given->depth && plan->depth > 1)
    plan->depth--;
  double needed = (double)plan->table_bytes + plan->depth * (double)plan->worker_device_bytes;
  if (exceeds(plan, budget) && (given->device_budget || needed > 1e18))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "the tables, totals and %d slice(s) of %" PRId64
                      " element(s) need %s on a device, "
                      "and the budget is %s. Raise it, or lower the slice size or the depth.",
                      plan->depth, plan->slice_size, ferry_bytes_text(needed + resident).text,
                      ferry_bytes_text(budget + resident).text);
  return true;
}

static void count_slices(pipeline_plan *plan) {
  int64_t most = 0;
  for (int k = 0; k < plan->parts; k++) {
    int64_t count =
        ferry_chunks_of_size(part_of(plan->share, plan->parts, k), plan->slice_size).count;
    plan->slices = plan->first_slice[k + 1] = plan->first_slice[k] + count;
    most = greater(most, count);
  }
  int64_t useful = plan->parts > 1 ? most : groups_of(most, plan->device_count);
  plan->depth = (int)clamped(useful, 1, plan->depth);
}

bool ferry_pipeline_choose_sizes(pipeline_plan *plan, ferry_error *error) {
  const ferry_pipeline *given = plan->given;
  plan->parts = 1;
  for (planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++)
    a->copies = a->is_total ? copies_of(plan, a) : 0;
  if (!ferry_resident_find(plan, error) ||
      (!plan->on_host && plan->share.size > 0 && !ferry_choose_residents(plan, error)))
    return false;

  bool staged = false, streams = false, stays = false, moves = given->check;
  for (planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++) {
    choose_copies(plan, a);
    staged |= a->staged;
    streams |= a->is_sliced && !a->resident;
    stays |= a->is_sliced && a->resident;
    moves |= a->is_sliced && (a->copied_in || a->copied_out);
  }

  plan->depth = given->depth && !plan->on_host ? (int)given->depth : best_depth(plan, staged);
  int64_t largest = greater(groups_of(plan->share.size, plan->parts), 1);
  int64_t size = given->slice_size ? given->slice_size
                 : stays && !moves ? RESIDENT_SLICE
                                   : best_slice_size(plan, staged);
  lay_out(plan, lesser(size, largest));
  if (stays && !moves && !given->slice_size)
    plan->depth = 1; /* there is no copy to overlap */
  if (!fit_budget(plan, streams, error))
    return false;
  count_slices(plan);
  return true;
}
