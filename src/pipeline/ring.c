#include "state.h"

#include "ferry/buffer.h"

#include <omp.h>
#include <stdlib.h>

/* A GPU takes a millisecond or more to allocate and free, so the job keeps a modest block of each
 * device for the next run that it is large enough for. */
enum { MOST_KEPT = 256 << 20 };

typedef struct {
  ferry_device device;
  void *memory;
  int64_t bytes;
} kept_block;

static void free_kept_blocks(void *state) {
  kept_block *blocks = state;
  for (int k = 0; k < FERRY_MOST_DEVICES; k++)
    ferry_device_free(&blocks[k].device, blocks[k].memory);
}

static const ferry_attachment_kind kept_blocks = {FERRY_MOST_DEVICES * sizeof(kept_block),
                                                  free_kept_blocks};

static bool will_do(const kept_block *kept, const pipeline_plan *plan, const ferry_device *device) {
  int64_t budget = plan->given->device_budget;
  return kept->memory && kept->device.id == device->id && kept->bytes >= plan_ring_bytes(plan) &&
         (!budget || kept->bytes <= budget - plan->resident_device_bytes);
}

bool ferry_ring_is_kept(const pipeline_plan *plan) {
  const kept_block *blocks = ferry_job_attached(plan->job, &kept_blocks);
  bool kept = blocks && (double)plan->depth * (double)plan->worker_device_bytes <= MOST_KEPT;
  for (const ferry_device *d = plan->devices; kept && d < plan->devices + plan->device_count; d++)
    kept = will_do(&blocks[d->id % FERRY_MOST_DEVICES], plan, d);
  return kept;
}

static void *take_memory(const pipeline_plan *plan, const ferry_device *device, int64_t *bytes,
                         ferry_error *error) {
  kept_block *blocks = ferry_job_attach(plan->job, &kept_blocks, error);
  if (!blocks)
    return NULL;
  kept_block kept = blocks[device->id % FERRY_MOST_DEVICES];
  blocks[device->id % FERRY_MOST_DEVICES].memory = NULL;
  *bytes = will_do(&kept, plan, device) ? kept.bytes : plan_ring_bytes(plan);
  if (will_do(&kept, plan, device))
    return kept.memory;
  ferry_device_free(&kept.device, kept.memory);
  return ferry_device_alloc(device, *bytes, error);
}

static void keep_memory(const ferry_job *job, const ferry_device *device, void *memory,
                        int64_t bytes) {
  kept_block *blocks = ferry_job_attached(job, &kept_blocks);
  kept_block *slot = &blocks[device->id % FERRY_MOST_DEVICES];
  if (bytes <= MOST_KEPT && !slot->memory)
    *slot = (kept_block){*device, memory, bytes};
  else
    ferry_device_free(device, memory);
}

bool ferry_ring_attach(const ferry_device *device, const planned_array *a, void *host,
                       void *on_device, int64_t bytes, ferry_error *error) {
  return (!omp_target_is_present(host, device->id) &&
          omp_target_associate_ptr(host, on_device, (size_t)bytes, 0, device->id) == 0) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "the pipeline's array '%s' is already mapped to device %d. Call the pipeline "
                    "outside any `target data` region that holds it.",
                    a->given->name, device->id);
}

static bool read_tables(pipeline_ring *ring, const pipeline_plan *plan, ferry_error *error) {
  for (int k = 0; k < plan->array_count && !error->status; k++) {
    const planned_array *a = &plan->arrays[k];
    const ferry_array_file *file = a->given->input;
    if (a->is_table && !file)
      ring->tables[k] = a->given->data;
    else if (a->is_table && (a->copied_in || plan->given->check) &&
             (ring->tables[k] = ferry_allocate_pages(whole_bytes(a), error)))
      ferry_array_read(file,
                       (ferry_block){{0, ferry_array_rows(file)}, {0, ferry_array_columns(file)}},
                       a->given->type, ring->tables[k], error);
  }
  return !error->status;
}

static bool is_attached_table(const pipeline_plan *plan, const planned_array *a) {
  return a->is_table && !is_shown_as_resident(plan, a);
}

static bool prepare_device(pipeline_ring *ring, const pipeline_plan *plan, int index,
                           ferry_error *error) {
  const ferry_device *device = &plan->devices[index];
  char *memory = ring->device_memory[index] =
      take_memory(plan, device, &ring->device_bytes[index], error);
  for (int k = 0; memory && k < plan->array_count; k++) {
    const planned_array *a = &plan->arrays[k];
    if (!a->is_table)
      continue;
    char *table =
        a->resident ? ferry_resident_on_device(a->resident, index, 0) : memory + a->device_offset;
    if ((a->copied_in &&
         !ferry_copy_to_device(device, table, ring->tables[k], whole_bytes(a), error)) ||
        (is_attached_table(plan, a) &&
         !ferry_ring_attach(device, a, ring->tables[k], table, whole_bytes(a), error)))
      return false;
    ring->tables_attached[index] = k + 1;
  }
  return memory != NULL;
}

static void prepare_worker(pipeline_ring *ring, const pipeline_plan *plan, int index, int devices,
                           ferry_error *error) {
  pipeline_worker *worker = &ring->workers[index];
  int device = index % devices;
  *worker =
      (pipeline_worker){.index = index, .device_index = device, .device = &plan->devices[device]};
  if (!plan->on_host)
    worker->on_device = ring->device_memory[device] + plan->table_bytes +
                        index / devices * plan->worker_device_bytes;
  worker->staging = ring->staging ? ring->staging + index * plan->worker_host_bytes : NULL;
  if (plan->worker_check_bytes)
    worker->expected = ferry_allocate_pages(plan->worker_check_bytes, error);
  for (int k = 0; k < plan->array_count; k++)
    if (plan->arrays[k].is_total) { /* with room for stray bins, which the check then reports */
      int64_t bytes = plan->arrays[k].copies * whole_bytes(&plan->arrays[k]);
      char *guarded = ferry_allocate_pages(bytes + 2 * (int64_t)FERRY_GUARD_BYTES, error);
      worker->totals[k] = guarded ? guarded + FERRY_GUARD_BYTES : NULL;
    }
}

bool ferry_ring_create(pipeline_ring *ring, const pipeline_plan *plan, ferry_error *error) {
  int devices = plan->parts > 1 ? plan->parts : plan->device_count;
  int64_t workers = (int64_t)plan->depth * devices;
  workers = plan->parts > 1 ? workers : lesser(workers, plan->slices);
  ring->workers = ferry_allocate(workers, sizeof *ring->workers, error);
  ring->worker_count = ring->workers ? (int)workers : 0;
  if (workers && plan->worker_host_bytes)
    ring->staging = ferry_pinned_alloc(plan->devices, workers * plan->worker_host_bytes, error);
  /* Even a device without a slice needs a resident table, which a later call may use there. */
  if (workers && read_tables(ring, plan, error) && !plan->on_host)
    for (int k = 0; k < plan->device_count && !error->status; k++)
      if (k < workers || plan->resident_device_bytes)
        prepare_device(ring, plan, k, error);
  for (int k = 0; k < ring->worker_count && !error->status; k++)
    prepare_worker(ring, plan, k, devices, error);
  return !error->status;
}

void ferry_ring_destroy(pipeline_ring *ring, const pipeline_plan *plan) {
  for (int k = 0; k < ring->worker_count; k++) {
    free(ring->workers[k].expected);
    for (int array = 0; array < plan->array_count; array++)
      if (ring->workers[k].totals[array])
        free(ring->workers[k].totals[array] - FERRY_GUARD_BYTES);
  }
  ferry_pinned_free(plan->devices, ring->staging);
  free(ring->workers);
  for (int index = 0; index < plan->device_count; index++) {
    for (int k = 0; k < ring->tables_attached[index]; k++)
      if (is_attached_table(plan, &plan->arrays[k]))
        omp_target_disassociate_ptr(ring->tables[k], plan->devices[index].id);
    if (ring->device_memory[index])
      keep_memory(plan->job, &plan->devices[index], ring->device_memory[index],
                  ring->device_bytes[index]);
  }
  for (int k = 0; k < plan->array_count; k++)
    if (plan->arrays[k].given->input)
      free(ring->tables[k]);
}
