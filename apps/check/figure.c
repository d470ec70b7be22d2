#include "figure.h"

#include <string.h>

static const char busy_device[] =
    "Another process may be using it, or its clocks are held down by heat or a power cap: see "
    "nvidia-smi -q -d PIDS,PERFORMANCE. If it persists, exclude the node and report it.";

static const char poor_link[] =
    "Its PCIe link may have trained at a lower width or generation, or be busy, or the rank's "
    "memory is on a far NUMA node: see nvidia-smi -q and ferry-bandwidth --link host.";

/* Healthy cards of one model differ by a tenth, their links by more, and networks by most. */
const quantity_traits quantities[] = {
    [NODE_MESSAGES] = {"node-messages", "GB/s", 0.5,
                       "The two ranks may share a core, or MPI is not using shared memory: check "
                       "the binding, and see ferry-bandwidth --link rank."},
    [NETWORK_MESSAGES] = {"network-messages", "GB/s", 0.5,
                          "A cable or an adapter may be degraded, or MPI has fallen back to TCP: "
                          "see ferry-bandwidth --link rank. If it persists, exclude the node that "
                          "the slow links have in common."},
    [MEMORY_PATTERN] = {"memory", "GB", 0, ""},
    [TRIAD] = {"triad", "GB/s", 0.8, busy_device},
    [MATMUL] = {"matmul", "GFLOP/s", 0.8, busy_device},
    [COPY_IN] = {"h2d", "GB/s", 0.7, poor_link},
    [COPY_OUT] = {"d2h", "GB/s", 0.7, poor_link},
    [DEVICE_COPY] = {"d2d", "GB/s", 0.6,
                     "Another process may be using the device, or a link between devices is down: "
                     "see nvidia-smi topo -m and ferry-bandwidth --link device."}};

bool figures_are_alike(const figure *first, const figure *second) {
  return first->quantity == second->quantity &&
         strcmp(first->device.name, second->device.name) == 0 &&
         strcmp(first->route, second->route) == 0;
}

bool figure_has_speed(const figure *f) {
  return f->attempts > 0 && !f->failure && quantities[f->quantity].least_share > 0;
}
