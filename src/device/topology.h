/* Which cores are near which GPU. Without hwloc, every answer is "unknown". */
#ifndef FERRY_TOPOLOGY_H
#define FERRY_TOPOLOGY_H

#include "base/base.h"

typedef enum {
  FERRY_DISTANCE_LOCAL,   /* all the cores are on the GPU's side of the machine */
  FERRY_DISTANCE_UNKNOWN, /* or some are and some are not, as for an unbound rank */
  FERRY_DISTANCE_PACKAGE, /* another NUMA node of the GPU's socket */
  FERRY_DISTANCE_REMOTE
} ferry_distance;

typedef struct {
  ferry_distance distance;
  int numa_node; /* the GPU's; -1: unknown */
} ferry_locality;

typedef struct ferry_topology ferry_topology;

/* NULL if there is none; the other functions accept that. HWLOC_XMLFILE is honoured. */
ferry_topology *ferry_topology_load(void);
void ferry_topology_free(ferry_topology *topology);

/* `pci` is an address such as 0000:3b:00.0. */
ferry_locality ferry_topology_locate(ferry_topology *topology, const cpu_set_t *cores,
                                     const char *pci);

/* The NUMA nodes that have some of `cores`; with NULL, all that have cores and may be used.
 * Returns how many were stored. */
int ferry_topology_numa_nodes(ferry_topology *topology, const cpu_set_t *cores, int *nodes,
                              int room);

/* Binds whole pages to a NUMA node. */
bool ferry_topology_place(ferry_topology *topology, void *pages, size_t bytes, int node);

/* Whether `cores` is one processor, or the hardware threads of one core where others may be used.
 */
bool ferry_is_confined_to_a_core(const cpu_set_t *cores);

#endif
