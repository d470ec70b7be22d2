#include "topology.h"

#include "base/config.h"

#include <string.h>

#if HAVE_HWLOC
#include <hwloc.h>

ferry_topology *ferry_topology_load(void) {
  hwloc_topology_t machine;
  if (hwloc_topology_init(&machine) != 0)
    return NULL;
  /* A job's cgroup may hide the very cores that a GPU is near. */
  hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_type_filter(machine, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  if (hwloc_topology_load(machine) != 0) {
    hwloc_topology_destroy(machine);
    return NULL;
  }
  return (ferry_topology *)machine;
}

void ferry_topology_free(ferry_topology *topology) {
  if (topology)
    hwloc_topology_destroy((hwloc_topology_t)topology);
}

ferry_locality ferry_topology_locate(ferry_topology *topology, const cpu_set_t *cores,
                                     const char *pci) {
  hwloc_topology_t machine = (hwloc_topology_t)topology;
  ferry_locality locality = {FERRY_DISTANCE_UNKNOWN, -1};
  hwloc_obj_t gpu = machine ? hwloc_get_pcidev_by_busidstring(machine, pci) : NULL;
  if (!gpu)
    return locality;

  hwloc_obj_t side = hwloc_get_non_io_ancestor_obj(machine, gpu);
  hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_PACKAGE, side);
  if (hwloc_bitmap_weight(side->nodeset) == 1)
    locality.numa_node = hwloc_bitmap_first(side->nodeset);

  int local = 0, in_package = 0;
  for (int core = 0; core < CPU_SETSIZE; core++)
    if (CPU_ISSET(core, cores)) {
      local += hwloc_bitmap_isset(side->cpuset, (unsigned)core);
      in_package += package && hwloc_bitmap_isset(package->cpuset, (unsigned)core);
    }
  if (local == CPU_COUNT(cores))
    locality.distance = FERRY_DISTANCE_LOCAL;
  else if (local == 0)
    locality.distance = in_package ? FERRY_DISTANCE_PACKAGE : FERRY_DISTANCE_REMOTE;
  return locality;
}

int ferry_topology_numa_nodes(ferry_topology *topology, const cpu_set_t *cores, int *nodes,
                              int room) {
  hwloc_topology_t machine = (hwloc_topology_t)topology;
  int count = 0;
  for (hwloc_obj_t node = NULL;
       machine && count < room &&
       (node = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_NUMANODE, node));) {
    bool wanted = !cores && !hwloc_bitmap_iszero(node->cpuset) &&
                  hwloc_bitmap_isset(hwloc_topology_get_allowed_nodeset(machine), node->os_index);
    for (int core = 0; cores && core < CPU_SETSIZE; core++)
      wanted |= CPU_ISSET(core, cores) && hwloc_bitmap_isset(node->cpuset, (unsigned)core);
    if (wanted && !(node->subtype && strcmp(node->subtype, "GPUMemory") == 0))
      nodes[count++] = (int)node->os_index;
  }
  return count;
}

bool ferry_topology_place(ferry_topology *topology, void *pages, size_t bytes, int node) {
  hwloc_topology_t machine = (hwloc_topology_t)topology;
  hwloc_obj_t place = machine ? hwloc_get_numanode_obj_by_os_index(machine, (unsigned)node) : NULL;
  return place && hwloc_set_area_membind(machine, pages, bytes, place->nodeset, HWLOC_MEMBIND_BIND,
                                         HWLOC_MEMBIND_BYNODESET | HWLOC_MEMBIND_STRICT |
                                             HWLOC_MEMBIND_MIGRATE) == 0;
}

bool ferry_is_confined_to_a_core(const cpu_set_t *cores) {
  enum { MOST_THREADS_OF_A_CORE = 8 };
  int count = CPU_COUNT(cores);
  hwloc_topology_t machine =
      count > 1 && count <= MOST_THREADS_OF_A_CORE ? (hwloc_topology_t)ferry_topology_load() : NULL;
  bool confined = count == 1;
  for (hwloc_obj_t core = NULL;
       machine && (core = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_CORE, core));) {
    int within = 0;
    for (int k = 0; k < CPU_SETSIZE; k++)
      within += CPU_ISSET(k, cores) && hwloc_bitmap_isset(core->cpuset, (unsigned)k);
    confined |= within == count &&
                !hwloc_bitmap_isincluded(hwloc_topology_get_allowed_cpuset(machine), core->cpuset);
  }
  ferry_topology_free((ferry_topology *)machine);
  return confined;
}

#else

ferry_topology *ferry_topology_load(void) {
  return NULL;
}

void ferry_topology_free(ferry_topology *topology) {
  (void)topology;
}

ferry_locality ferry_topology_locate(ferry_topology *topology, const cpu_set_t *cores,
                                     const char *pci) {
  (void)topology, (void)cores, (void)pci;
  return (ferry_locality){FERRY_DISTANCE_UNKNOWN, -1};
}

int ferry_topology_numa_nodes(ferry_topology *topology, const cpu_set_t *cores, int *nodes,
                              int room) {
  (void)topology, (void)cores, (void)nodes, (void)room;
  return 0;
}

bool ferry_topology_place(ferry_topology *topology, void *pages, size_t bytes, int node) {
  (void)topology, (void)pages, (void)bytes, (void)node;
  return false;
}

bool ferry_is_confined_to_a_core(const cpu_set_t *cores) {
  return CPU_COUNT(cores) == 1;
}

#endif
