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

typedef int figure_order(const figure *first, const figure *second);

static int by_model(const figure *first, const figure *second) {
  return strcmp(first->device.name, second->device.name);
}

/* 0 if the two should be equally fast. */
static int by_group(const figure *first, const figure *second) {
  int order = by_model(first, second);
  order = order ? order : (int)first->quantity - (int)second->quantity;
  return order ? order : strcmp(first->route, second->route);
}

static int by_group_and_uuid(const figure *first, const figure *second) {
  int order = by_group(first, second);
  return order ? order : strcmp(first->device.uuid, second->device.uuid);
}

static int then_by_speed(figure_order *compare, const void *first, const void *second) {
  const figure *a = *(const figure *const *)first, *b = *(const figure *const *)second;
  int order = compare(a, b);
  return order ? order : (a->value > b->value) - (a->value < b->value);
}

static int speed_order(const void *first, const void *second) {
  return then_by_speed(by_group, first, second);
}

static int uuid_order(const void *first, const void *second) {
  return then_by_speed(by_group_and_uuid, first, second);
}

bool figures_sort(figure_list *list, ferry_error *error) {
  list->by_speed =
      (const figure **)ferry_allocate(2 * (int64_t)list->count, sizeof(figure *), error);
  if (!list->by_speed)
    return false;
  list->by_uuid = list->by_speed + list->count;
  size_t count = 0;
  for (int k = 0; k < list->count; k++)
    if (figure_has_speed(&list->items[k])) {
      list->by_speed[count] = list->by_uuid[count] = &list->items[k];
      count++;
    }
  qsort((void *)list->by_speed, count, sizeof(figure *), speed_order);
  qsort((void *)list->by_uuid, count, sizeof(figure *), uuid_order);
  list->sorted_count = (int)count;
  return true;
}

/* The first place whose order against `f` is at least `least`. */
static int bisect(figure_group sorted, figure_order *compare, const figure *f, int least) {
  int low = 0, high = sorted.count;
  while (low < high) {
    int middle = low + (high - low) / 2;
    if (compare(sorted.members[middle], f) < least)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static figure_group equal_range(figure_group sorted, figure_order *compare, const figure *f) {
  int begin = bisect(sorted, compare, f, 0), end = bisect(sorted, compare, f, 1);
  return (figure_group){begin < end ? sorted.members + begin : NULL, end - begin};
}

figure_group figures_group(const figure *f, figure_list list) {
  return equal_range((figure_group){list.by_speed, list.sorted_count}, by_group, f);
}

const figure *figures_find(const figure *f, figure_list list) {
  figure_group same =
      equal_range((figure_group){list.by_uuid, list.sorted_count}, by_group_and_uuid, f);
  return *f->device.uuid && same.members ? same.members[0] : NULL;
}

bool figures_have_model(const char *model, figure_list list) {
  figure wanted = {0};
  snprintf(wanted.device.name, sizeof wanted.device.name, "%s", model);
  return equal_range((figure_group){list.by_speed, list.sorted_count}, by_model, &wanted).count > 0;
}

void figures_free(figure_list *list) {
  free(list->items);
  free((void *)list->by_speed);
  *list = (figure_list){0};
}
