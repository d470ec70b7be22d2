#include "judge.h"

#include "base/base.h"

#include <stdlib.h>
#include <string.h>

static const char busy_device[] =
    "Another process may be using it, or its clocks are held down by heat or a power cap: see "
    "nvidia-smi -q -d PIDS,PERFORMANCE. If it persists, exclude the node and report it.";

static const char poor_link[] =
    "Its PCIe link may have trained at a lower width or generation, or be busy, or the rank's "
    "memory is on a far NUMA node: see nvidia-smi -q and ferry-bandwidth --link host.";

/* Healthy cards of one model differ by a tenth, their links by more, and networks by most. */
const quantity_traits quantities[] = {
    [NODE_MESSAGES] =
        {.name = "node-messages",
         .unit = "GB/s",
         .least_fraction = 0.5,
         .cause = "The two ranks may share a core, or MPI is not using shared memory: check "
                  "the binding, and see ferry-bandwidth --link rank."},
    [NETWORK_MESSAGES] =
        {.name = "network-messages",
         .unit = "GB/s",
         .least_fraction = 0.5,
         .cause = "A cable or an adapter may be degraded, or MPI has fallen back to TCP: "
                  "see ferry-bandwidth --link rank. If it persists, exclude the node that "
                  "the slow links have in common."},
    [MEMORY_PATTERN] = {.name = "memory", .unit = "GB"},
    [TRIAD] = {.name = "triad", .unit = "GB/s", .least_fraction = 0.8, .cause = busy_device},
    [MATMUL] = {.name = "matmul", .unit = "GFLOP/s", .least_fraction = 0.8, .cause = busy_device},
    [COPY_IN] = {.name = "h2d", .unit = "GB/s", .least_fraction = 0.7, .cause = poor_link},
    [COPY_OUT] = {.name = "d2h", .unit = "GB/s", .least_fraction = 0.7, .cause = poor_link},
    [DEVICE_COPY] = {
        .name = "d2d",
        .unit = "GB/s",
        .least_fraction = 0.6,
        .cause = "Another process may be using the device, or a link between devices is down: "
                 "see nvidia-smi topo -m and ferry-bandwidth --link device."}};

bool figure_has_speed(const figure *f) {
  return f->attempts > 0 && !f->failure && quantities[f->quantity].least_fraction > 0;
}

/* 0 if the two should be equally fast. */
static int by_group(const figure *first, const figure *second) {
  if (first->quantity != second->quantity)
    return first->quantity < second->quantity ? -1 : 1;
  int order = strcmp(first->device.name, second->device.name);
  return order ? order : strcmp(first->route, second->route);
}

static int by_group_and_speed(const void *first, const void *second) {
  const figure *a = *(const figure *const *)first, *b = *(const figure *const *)second;
  int order = by_group(a, b);
  return order ? order : (a->value > b->value) - (a->value < b->value);
}

bool figures_sort(figure_list *list, ferry_error *error) {
  if (!(list->sorted = (const figure **)ferry_allocate(list->count, sizeof(figure *), error)))
    return false;
  for (int k = 0; k < list->count; k++)
    if (figure_has_speed(&list->items[k]))
      list->sorted[list->sorted_count++] = &list->items[k];
  qsort((void *)list->sorted, (size_t)list->sorted_count, sizeof(figure *), by_group_and_speed);
  return true;
}

/* The first place in the sorted list whose order against `f` is at least `order`. */
static int bisect(const figure *f, figure_list list, int order) {
  int low = 0, high = list.sorted_count;
  while (low < high) {
    int middle = low + (high - low) / 2;
    if (by_group(list.sorted[middle], f) < order)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

figure_group figures_group(const figure *f, figure_list list) {
  int begin = bisect(f, list, 0), end = bisect(f, list, 1);
  return (figure_group){begin < end ? list.sorted + begin : NULL, end - begin};
}

void figures_free(figure_list *list) {
  free(list->items);
  free((void *)list->sorted);
  *list = (figure_list){0};
}
