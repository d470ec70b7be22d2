#include "state.h"

#include "ferry/buffer.h"

#include <omp.h>
#include <stdlib.h>

/* A GPU takes a millisecond or more to allocate and free, so the job keeps a modest block of each
 * device for the next run that wants the same size. */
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

static void *take_memory(const ferry_job *job, const ferry_device *device, int64_t bytes,
                         ferry_error *error) {
  kept_block *blocks = ferry_job_attach(job, &kept_blocks, error);
  if (!blocks)
    return NULL;
  kept_block kept = blocks[device->id % FERRY_MOST_DEVICES];
  blocks[device->id % FERRY_MOST_DEVICES].memory = NULL;
  if (kept.memory && kept.device.id == device->id && kept.bytes == bytes)
    return kept.memory;
  ferry_device_free(&kept.device, kept.memory);
  return ferry_device_alloc(device, bytes, error);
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

static bool prepare_device(pipeline_ring *ring, const pipeline_plan *plan, int index,
                           ferry_error *error) {
  const ferry_device *device = &plan->devices[index];
  char *memory = ring->device_memory[index] =
      take_memory(plan->job, device, plan_device_bytes(plan), error);
  for (int k = 0; memory && k < plan->array_count; k++) {
    const planned_array *a = &plan->arrays[k];
    int64_t bytes = a->given->table_size * a->element_size;
    if (a->is_table &&
        !(ferry_copy_to_device(device, memory + a->device_offset, a->given->data, bytes, error) &&
          ferry_ring_attach(device, a, a->given->data, memory + a->device_offset, bytes, error)))
      return false;
    ring->tables_attached[index] = k + 1;
  }
  return memory != NULL;
}

bool ferry_ring_create(pipeline_ring *ring, const pipeline_plan *plan, ferry_error *error) {
  int64_t workers = (int64_t)plan->depth * plan->device_count;
  workers = workers < plan->slices ? workers : plan->slices;
  ring->workers = ferry_allocate(workers, sizeof *ring->workers, error);
  ring->worker_count = ring->workers ? (int)workers : 0;
  if (workers && plan->worker_host_bytes)
    ring->staging = ferry_pinned_alloc(plan->devices, workers * plan->worker_host_bytes, error);
  for (int k = 0; k < ring->worker_count && !error->status; k++) {
    int index = k % plan->device_count;
    pipeline_worker *worker = &ring->workers[k];
    *worker = (pipeline_worker){.index = k, .device_index = index, .device = &plan->devices[index]};
    if (!plan->on_host && (k > index || prepare_device(ring, plan, index, error)))
      worker->on_device = ring->device_memory[index] + plan->table_bytes +
                          k / plan->device_count * plan->worker_device_bytes;
    worker->staging = ring->staging ? ring->staging + k * plan->worker_host_bytes : NULL;
    if (plan->worker_check_bytes)
      worker->expected = ferry_allocate_pages(plan->worker_check_bytes, error);
  }
  return !error->status;
}

void ferry_ring_destroy(pipeline_ring *ring, const pipeline_plan *plan) {
  for (int k = 0; k < ring->worker_count; k++)
    free(ring->workers[k].expected);
  ferry_pinned_free(plan->devices, ring->staging);
  free(ring->workers);
  for (int index = 0; index < plan->device_count; index++) {
    for (int k = 0; k < ring->tables_attached[index]; k++)
      if (plan->arrays[k].is_table)
        omp_target_disassociate_ptr(plan->arrays[k].given->data, plan->devices[index].id);
    if (ring->device_memory[index])
      keep_memory(plan->job, &plan->devices[index], ring->device_memory[index],
                  plan_device_bytes(plan));
  }
}
