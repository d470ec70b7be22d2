/* A device that the job gave to a rank. The library makes these; new members go at the end. */
#ifndef FERRY_DEVICE_H
#define FERRY_DEVICE_H

#include "version.h"

#include <stdint.h>

FERRY_API_BEGIN

typedef enum { FERRY_HOST, FERRY_EMULATED, FERRY_GPU } ferry_device_kind;

/* Where the rank's cores are. */
typedef enum {
  FERRY_NEARNESS_UNKNOWN, /* also for a rank that is not bound */
  FERRY_NEAR,             /* on the device's NUMA node */
  FERRY_FAR,              /* on another socket */
  FERRY_SAME_SOCKET       /* on another NUMA node of the device's socket */
} ferry_nearness;

typedef struct {
  int id; /* for OpenMP's device() clause */
  ferry_device_kind kind;
  int rank;
  int sharers;      /* ranks that use this device, this one included */
  int sharer_index; /* this rank's place among them, from 0 */
  int processors;   /* a GPU's multiprocessors, or this rank's CPU threads */
  int numa_node;    /* -1: unknown */
  ferry_nearness nearness;
  int64_t memory; /* bytes; 0: unknown */
  char host[256], name[128];
  char uuid[48], pci[16]; /* empty if unknown */
} ferry_device;

FERRY_API_END

#endif
