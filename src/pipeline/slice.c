/* Pageable memory is staged through small pinned buffers, since pinning the user's 2 GiB takes
 * longer than the whole run. The check runs here too, in the workers, so it serves files of any
 * size. */
#include "state.h"

#include "ferry/buffer.h"

#include <omp.h>
#include <string.h>

/* One array's part in a slice. The pointers are at the first neighbour. */
typedef struct {
  ferry_range range;
  int64_t bytes, lead;
  char *shown, *moved, *on_device; /* to the kernel; to and from the device */
  bool attached;                   /* for this slice alone */
} piece;

typedef struct {
  pipeline_run *run;
  const pipeline_plan *plan;
  const pipeline_worker *worker;
  ferry_slice slice;
  piece pieces[FERRY_MOST_ARRAYS];
} work;

static piece piece_of(const work *w, int array) {
  const pipeline_plan *plan = w->plan;
  const planned_array *a = &plan->arrays[array];
  int64_t neighbours = a->given->neighbours;
  piece p = {.range = {w->slice.begin - neighbours, w->slice.size + 2 * neighbours}};
  p.bytes = p.range.size * a->element_size;
  p.lead = neighbours * a->element_size;

  bool cpu_reads_in_place = plan->on_host && !a->given->input && !a->given->output &&
                            p.range.begin >= plan->share.begin &&
                            p.range.begin + p.range.size <= plan->share.begin + plan->share.size;
  char *own = a->shown_in_place || cpu_reads_in_place
                  ? ferry_storage_address(plan, array, p.range.begin)
                  : NULL;
  int device = w->worker->device_index;
  p.moved = a->staged && !cpu_reads_in_place ? w->worker->staging + a->host_offset - p.lead : own;
  p.shown = is_shown_as_resident(plan, a) ? ferry_resident_shown(a->resident, device, p.range.begin)
            : own                         ? own
                                          : p.moved;
  p.on_device = a->resident     ? ferry_resident_on_device(a->resident, device, p.range.begin)
                : plan->on_host ? NULL
                                : w->worker->on_device + a->device_offset - p.lead;
  p.attached = p.on_device && !is_shown_as_resident(plan, a);
  return p;
}

static piece piece_of_total(const work *w, int array) {
  const planned_array *a = &w->plan->arrays[array];
  return (piece){.bytes = a->copies * whole_bytes(a),
                 .shown = w->worker->totals[array],
                 .on_device = w->plan->on_host ? NULL : w->worker->on_device + a->device_offset,
                 .attached = !w->plan->on_host};
}

static piece piece_of_table(const work *w, int array) {
  const planned_array *a = &w->plan->arrays[array];
  return (piece){.shown = is_shown_as_resident(w->plan, a)
                              ? ferry_resident_shown(a->resident, w->worker->device_index, 0)
                              : w->run->ring.tables[array]};
}

static bool is_staged(const work *w, int array) {
  const piece *p = &w->pieces[array];
  return w->plan->arrays[array].staged &&
         p->moved + p->lead == w->worker->staging + w->plan->arrays[array].host_offset;
}

static bool read_piece(work *w, int array, ferry_error *error) {
  const planned_array *a = &w->plan->arrays[array];
  const piece *p = &w->pieces[array];
  if (a->read && is_staged(w, array) &&
      !ferry_storage_load(w->plan, &w->run->borders, array, p->range, p->moved, error))
    return false;
  if (w->plan->given->check)
    ferry_check_prepare(w->plan, w->worker, array, p->moved, p->bytes);
  return true;
}

static bool copy_piece_in(work *w, int array, ferry_error *error) {
  const piece *p = &w->pieces[array];
  return !p->on_device || !w->plan->arrays[array].copied_in ||
         ferry_copy_to_device(w->worker->device, p->on_device, p->moved, p->bytes, error);
}

static bool copy_piece_out(work *w, int array, ferry_error *error) {
  const piece *p = &w->pieces[array];
  return !p->on_device || !w->plan->arrays[array].copied_out ||
         ferry_copy_from_device(w->worker->device, p->moved, p->on_device, p->bytes, error);
}

static bool write_piece(work *w, int array, ferry_error *error) {
  const piece *p = &w->pieces[array];
  return !w->plan->arrays[array].copied_out || !is_staged(w, array) ||
         ferry_storage_store(w->plan, array, p->range, p->moved, error);
}

static void run_kernel(work *w, ferry_error *error) {
  const ferry_device *device = w->worker->device;
  int attached = 0;
  for (; attached < w->plan->array_count; attached++) {
    const piece *p = &w->pieces[attached];
    if (p->attached && !ferry_ring_attach(device, &w->plan->arrays[attached], p->shown,
                                          p->on_device, p->bytes, error))
      break;
  }
  if (!error->status)
    ferry_pipeline_call_kernel(w->plan, device->id, &w->slice);
  for (int k = 0; k < attached; k++)
    if (w->pieces[k].attached)
      omp_target_disassociate_ptr(w->pieces[k].shown, device->id);
}

static ferry_range elements_of(const pipeline_plan *plan, const pipeline_worker *worker,
                               int64_t index) {
  int k = plan->parts > 1 ? worker->device_index : 0;
  ferry_range part = part_of(plan->share, plan->parts, k);
  int64_t skipped = (index - plan->first_slice[k]) * plan->slice_size;
  return (ferry_range){part.begin + skipped, lesser(part.size - skipped, plan->slice_size)};
}

bool ferry_pipeline_collect(pipeline_run *run, const pipeline_worker *worker, ferry_error *error) {
  if (!ferry_totals_end(&run->plan, worker, error))
    return false;
  pthread_mutex_lock(&run->totals_lock);
  ferry_totals_add(&run->plan, worker);
  pthread_mutex_unlock(&run->totals_lock);
  return true;
}

bool ferry_pipeline_process(pipeline_run *run, const pipeline_worker *worker, int64_t index,
                            ferry_error *error) {
  static bool (*const steps[FERRY_STAGES])(work *, int, ferry_error *) = {
      read_piece, copy_piece_in, NULL, copy_piece_out, write_piece};
  const pipeline_plan *plan = &run->plan;
  ferry_range elements = elements_of(plan, worker, index);
  work w = {.run = run,
            .plan = plan,
            .worker = worker,
            .slice = {.begin = elements.begin,
                      .size = elements.size,
                      .n = plan->given->n,
                      .context = plan->given->context,
                      .error = error}};
  for (int k = 0; k < plan->array_count; k++) {
    const planned_array *a = &plan->arrays[k];
    w.pieces[k] = a->is_table   ? piece_of_table(&w, k)
                  : a->is_total ? piece_of_total(&w, k)
                                : piece_of(&w, k);
    w.slice.arrays[k] = w.pieces[k].shown + w.pieces[k].lead;
    w.slice.table_sizes[k] = a->table_size;
    w.slice.copies[k] = a->copies;
  }
  if (plan->given->check) /* which needs each slice's own part */
    ferry_totals_begin(plan, worker);

  traced_slice times = {.rank = ferry_job_rank(plan->job),
                        .worker = worker->index,
                        .device = worker->device->id,
                        .elements = {w.slice.begin, w.slice.size}};
  for (int stage = 0; stage < FERRY_STAGES; stage++) {
    ferry_timeline_advance(&run->timeline, worker, &times, stage);
    if (stage == FERRY_KERNEL && !error->status)
      run_kernel(&w, error);
    for (int k = 0; steps[stage] && k < plan->array_count && !error->status; k++)
      if (plan->arrays[k].is_sliced)
        steps[stage](&w, k, error);
  }
  ferry_timeline_advance(&run->timeline, worker, &times, FERRY_STAGES);

  memcpy(&run->slice_totals[index * plan->total_count], w.slice.totals,
         (size_t)plan->total_count * sizeof(double));
  return !error->status &&
         (!plan->given->check || (ferry_pipeline_collect(run, worker, error) &&
                                  ferry_check_slice(plan, worker, &w.slice, error)));
}
