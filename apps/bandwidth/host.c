/* Between the host and a device: each way and both at once, from pinned and pageable memory, over
 * all sizes from the device's own NUMA node, and at the largest from every other. */
#include "bandwidth.h"

#include "base/base.h"
#include "common/transfers.h"
#include "device/topology.h"
#include "device/vendor/gpu.h"
#include "ferry/buffer.h"

#include <math.h>
#include <stdlib.h>

enum { IN, OUT, BOTH, DIRECTIONS };
enum { MOST_NUMA_NODES = 64, PAGE_MULTIPLE = 1 << 16, FULL_SPEED_BYTES = 4 << 20 };

typedef struct {
  survey *s;
  const settings *given;
  ferry_topology *topology;
  int64_t stride; /* a buffer has two parts, for the two directions */
  char *on_device;
} host_link;

typedef struct {
  int kind, numa_node; /* -1: wherever the system puts it */
  char *start;
  bool pinned_in_place;
  double speeds[MOST_SIZES][DIRECTIONS];
  double at_once[BOTH]; /* each way's own speed, in the last row of both */
} host_memory;

static bool allocate_anywhere(const host_link *link, host_memory *memory, ferry_error *error) {
  int64_t bytes = 2 * link->stride;
  memory->numa_node = -1;
  memory->start = memory->kind == PINNED ? ferry_pinned_alloc(link->s->device, bytes, error)
                                         : ferry_allocate_pages(bytes, error);
  return memory->start != NULL;
}

/* Pages must be bound to a node before they are pinned. A node's refusal is no error. */
static bool allocate_on_node(const host_link *link, host_memory *memory, int numa_node) {
  const ferry_device *device = link->s->device;
  size_t bytes = (size_t)(2 * link->stride);
  bool pins = memory->kind == PINNED && device->kind == FERRY_GPU;
  char *start = ferry_allocate_pages((int64_t)bytes, &(ferry_error){0});
  if (!start || !ferry_topology_place(link->topology, start, bytes, numa_node) ||
      (pins && !ferry_gpu_pin(device->id, start, bytes))) {
    free(start);
    return false;
  }
  *memory = (host_memory){
      .kind = memory->kind, .numa_node = numa_node, .start = start, .pinned_in_place = pins};
  return true;
}

static void release(const host_link *link, host_memory *memory) {
  if (memory->pinned_in_place)
    ferry_gpu_unpin(link->s->device->id, memory->start);
  if (memory->numa_node < 0 && memory->kind == PINNED)
    ferry_pinned_free(link->s->device, memory->start);
  else
    free(memory->start);
}

static double add_row(const host_link *link, host_memory *memory, int direction, int64_t bytes,
                      ferry_error *error) {
  static const char *const names[] = {"h2d", "d2h", "both"};
  survey *s = link->s;
  copy_request requests[] = {{{s->device, link->on_device, bytes}, {NULL, memory->start, bytes}},
                             {{NULL, memory->start + link->stride, bytes},
                              {s->device, link->on_device + link->stride, bytes}}};
  int count = direction == BOTH ? 2 : 1, home = s->device->numa_node;
  ferry_timing timing;
  bool verified = measure_copies(s->job, requests + (direction == OUT), count, &timing, error);
  survey_row(s, names[direction]);
  ferry_report_text(s->report, "memory", memory->kind == PINNED ? "pinned" : "pageable");
  ferry_report_count_if(memory->numa_node >= 0, s->report, "numa_node", memory->numa_node);
  ferry_report_flag_if(memory->numa_node >= 0 && home >= 0, s->report, "near",
                       memory->numa_node == home);
  double speed = add_speed(s, bytes, count, timing, verified);
  for (int way = IN; way < BOTH; way++) {
    if (direction == BOTH)
      memory->at_once[way] = (double)bytes / requests[way].seconds;
    double own = direction == BOTH ? memory->at_once[way] : direction == way ? speed : NAN;
    ferry_report_real(s->report, way == IN ? "h2d_gb_per_s" : "d2h_gb_per_s", 1e-9 * own);
  }
  return speed;
}

/* Measures the sizes from `first` on. */
static void sweep(const host_link *link, host_memory *memory, int first, ferry_error *error) {
  for (int direction = 0; direction < DIRECTIONS; direction++)
    for (int k = first; k < link->given->size_count && !error->status; k++) {
      survey_progress(link->s, (memory->kind + (double)direction / DIRECTIONS) / 2, "host link");
      memory->speeds[k][direction] = add_row(link, memory, direction, link->given->sizes[k], error);
    }
  release(link, memory);
}

static void conclude(const host_link *link, const host_memory memories[MEMORY_KINDS]) {
  const settings *given = link->given;
  ferry_report *report = link->s->report;
  const host_memory *best = &memories[given->memories[PINNED] ? PINNED : PAGEABLE];
  int last = given->size_count - 1, half = 0;
  const double *top = best->speeds[last];
  if (largest_size(given) < FULL_SPEED_BYTES) {
    ferry_report_remark(report, "Copies this small measure latency, not what the link can carry.");
    return;
  }
  ferry_report_remark(report,
                      "The link of %s carries %.3g GB/s in, %.3g out, and %.3g both ways:\n%.3g in "
                      "beside %.3g out.",
                      label_of(link->s->device).text, 1e-9 * top[IN], 1e-9 * top[OUT],
                      1e-9 * top[BOTH], 1e-9 * best->at_once[IN], 1e-9 * best->at_once[OUT]);
  if (given->memories[PINNED] && given->memories[PAGEABLE])
    ferry_report_remark(report, "Pageable memory reaches %.0f%% of pinned on the way in.",
                        100 * memories[PAGEABLE].speeds[last][IN] / top[IN]);
  while (best->speeds[half][IN] < top[IN] / 2)
    half++;
  if (half > 0)
    ferry_report_remark(report,
                        "A copy needs %s to reach half the link's speed: gather small ones.",
                        ferry_bytes_text((double)given->sizes[half]).text);
}

static void try_other_nodes(const host_link *link, const int *nodes, int count, int home,
                            ferry_error *error) {
  int kind = link->given->memories[PINNED] ? PINNED : PAGEABLE;
  for (int k = 0; k < count && !error->status; k++) {
    host_memory memory = {.kind = kind};
    if (nodes[k] == home)
      continue;
    if (allocate_on_node(link, &memory, nodes[k]))
      sweep(link, &memory, link->given->size_count - 1, error);
    else if (link->s->is_first)
      ferry_report_remark(link->s->report, "NUMA node %d would not give memory.", nodes[k]);
  }
}

void measure_host_link(survey *s, void *context, ferry_error *error) {
  const settings *given = context;
  int64_t stride = (largest_size(given) + PAGE_MULTIPLE - 1) / PAGE_MULTIPLE * PAGE_MULTIPLE;
  if (!ferry_job_check_memory(s->alone, 2 * (double)stride, 2 * (double)stride, "this size", error))
    return;
  host_link link = {.s = s,
                    .given = given,
                    .topology = ferry_topology_load(),
                    .stride = stride,
                    .on_device = ferry_device_alloc(s->device, 2 * stride, error)};
  int nodes[MOST_NUMA_NODES];
  int count = ferry_topology_numa_nodes(link.topology, NULL, nodes, MOST_NUMA_NODES);
  int home = count > 1 ? s->device->numa_node : -1;

  host_memory memories[MEMORY_KINDS] = {{.kind = PINNED}, {.kind = PAGEABLE}};
  for (host_memory *m = memories; m < memories + MEMORY_KINDS && !error->status; m++)
    if (given->memories[m->kind] &&
        ((home >= 0 && allocate_on_node(&link, m, home)) || allocate_anywhere(&link, m, error)))
      sweep(&link, m, 0, error);
  if (s->is_first && !error->status)
    conclude(&link, memories);
  if (count > 1)
    try_other_nodes(&link, nodes, count, home, error);
  else if (s->is_first)
    ferry_report_remark(s->report, "No second NUMA node is in sight, so no memory is far.");
  ferry_device_free(s->device, link.on_device);
  ferry_topology_free(link.topology);
}
