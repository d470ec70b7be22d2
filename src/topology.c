#include "topology.h"

#include "config.h"

#include <omp.h>
#include <stddef.h>

cpu_set_t ferry_own_cores(void) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(0, sizeof cores, &cores);
  /* Under OMP_PROC_BIND the main thread is already confined to the first place. */
  for (int place = 0; place < omp_get_num_places(); place++) {
    int ids[CPU_SETSIZE], count = omp_get_place_num_procs(place);
    if (count > CPU_SETSIZE)
      continue;
    omp_get_place_proc_ids(place, ids);
    for (int k = 0; k < count; k++)
      CPU_SET(ids[k], &cores);
  }
  return cores;
}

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

#endif
