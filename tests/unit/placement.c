/* Placement against an exhaustive search, and distances on a made-up two-socket machine. */
#include "base/config.h"
#include "device/topology.h"
#include "job/state.h"
#include "tap.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 6, X = FERRY_INVISIBLE };

/* Uneven loads cost more than any distance. */
static int cost_of(int ranks, int devices, const int *distance, const int *device_of) {
  int load[MOST] = {0}, cost = 0;
  for (int rank = 0; rank < ranks; rank++) {
    if (device_of[rank] < 0 || distance[rank * devices + device_of[rank]] == X)
      return INT_MAX;
    cost += distance[rank * devices + device_of[rank]] + 1000 * load[device_of[rank]]++;
  }
  return cost;
}

static int least_cost(int ranks, int devices, const int *distance) {
  int device_of[MOST + 1] = {0}, least = INT_MAX;
  while (device_of[ranks] == 0) {
    int cost = cost_of(ranks, devices, distance, device_of);
    least = cost < least ? cost : least;
    for (int rank = 0; ++device_of[rank] == devices && rank < ranks; rank++)
      device_of[rank] = 0;
  }
  return least;
}

static bool random_case_is_optimal(void) {
  int ranks = 1 + (int)random_below(MOST), devices = 1 + (int)random_below(4);
  int distance[MOST * MOST] = {0}, device_of[MOST] = {0}, taken = 0;
  bool uses[MOST * MOST];
  for (int k = 0; k < ranks * devices; k++)
    distance[k] = (int)random_below(5) - 1;
  for (int rank = 0; rank < ranks; rank++)
    distance[(int64_t)rank * devices + random_below(devices)] = (int)random_below(4);

  if (!ferry_placement_solve(ranks, devices, distance, false, uses, &(ferry_error){0}))
    return false;
  for (int k = 0; k < ranks * devices; k++)
    if (uses[k]) {
      device_of[k / devices] = k % devices;
      taken++;
    }
  return taken == ranks &&
         cost_of(ranks, devices, distance, device_of) == least_cost(ranks, devices, distance);
}

/* `expected` has a 1 where a rank uses a device. */
static bool gives(int ranks, int devices, const int *distance, bool use_all, const char *expected) {
  bool uses[MOST * MOST];
  bool same = ferry_placement_solve(ranks, devices, distance, use_all, uses, &(ferry_error){0});
  for (int k = 0; same && k < ranks * devices; k++)
    same = uses[k] == (expected[k] == '1');
  return same;
}

static ferry_locality locate(ferry_topology *machine, int first_core, int last_core,
                             const char *pci) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int core = first_core; core <= last_core; core++)
    CPU_SET(core, &cores);
  return ferry_topology_locate(machine, &cores, pci);
}

/* Cores 0-1 and 2-3 are the NUMA nodes of one socket, and 4-5 and 6-7 those of the other. */
static void test_topology(void) {
  const char *source = getenv("FERRY_SOURCE"), *on_node_3 = "0000:1b:00.0",
             *on_node_0 = "0000:86:00.0";
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/tests/data/two-sockets.xml", source ? source : ".");
  setenv("HWLOC_XMLFILE", path, 1);
  ferry_topology *machine = ferry_topology_load();

  ferry_locality near = locate(machine, 6, 7, on_node_3);
  check(near.distance == FERRY_DISTANCE_LOCAL && near.numa_node == 3, "a GPU beside the cores");
  check(locate(machine, 4, 4, on_node_3).distance == FERRY_DISTANCE_PACKAGE, "on their socket");
  check(locate(machine, 0, 3, on_node_3).distance == FERRY_DISTANCE_REMOTE, "on the other socket");
  check(locate(machine, 0, 7, on_node_3).distance == FERRY_DISTANCE_UNKNOWN, "an unbound rank");
  check(locate(machine, 0, 0, "0000:ff:00.0").numa_node == -1, "a GPU that hwloc does not list");

  int distance[] = {(int)locate(machine, 0, 1, on_node_3).distance,
                    (int)locate(machine, 0, 1, on_node_0).distance,
                    (int)locate(machine, 4, 5, on_node_3).distance,
                    (int)locate(machine, 4, 5, on_node_0).distance};
  check(gives(2, 2, distance, false, "0110"), "GPUs numbered against the sockets are swapped");
  ferry_topology_free(machine);
}

int main(void) {
  check(gives(3, 2, (int[6]){0}, false, "100110"), "equal distances deal in turn");
  check(gives(2, 2, (int[]){1, 1, 0, 3}, false, "0110"), "an unbound rank yields to a bound one");
  check(gives(2, 2, (int[]){0, 3, 0, 3}, false, "1001"), "a far GPU is better than sharing");
  check(gives(2, 2, (int[]){0, X, X, 0}, false, "1001"), "each rank sees only its own GPU");
  check(gives(2, 4, (int[]){3, 3, 0, 0, 0, 0, 3, 3}, true, "00111100"), "all GPUs, nearest first");
  check(gives(3, 4, (int[]){0, X, X, X, 0, X, X, X, X, 0, 0, 0}, true, "100010000111"),
        "ranks that see one and the same GPU share it");
  bool optimal = true;
  for (int trial = 0; trial < 3000; trial++)
    optimal &= random_case_is_optimal();
  check(optimal, "random nodes match an exhaustive search");
  if (HAVE_HWLOC)
    test_topology();
  else
    check(true, "distances # SKIP built without hwloc");
  return finish();
}
