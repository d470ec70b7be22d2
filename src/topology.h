/* Which cores are near which GPU. Without hwloc, every answer is "unknown". */
#ifndef FERRY_TOPOLOGY_H
#define FERRY_TOPOLOGY_H

#include <sched.h>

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

/* The cores on which this process's threads may run. */
cpu_set_t ferry_own_cores(void);

#endif
