/* What a queue holds. */
#ifndef FERRY_DEVICE_COMMAND_H
#define FERRY_DEVICE_COMMAND_H

#include "ferry/device/kernel.h"

#include <stdatomic.h>

typedef struct ferry_queue ferry_queue;

enum { FERRY_MOST_HELD = 512 /* commands */ };

/* An event that other queues, and other processes, can wait for. It lies in pinned memory, and
 * only ever rises. */
typedef _Atomic uint64_t ferry_counter;

typedef struct {
  ferry_device_kernel *kernel;
  ferry_teams teams;
  uint64_t words[FERRY_TASK_WORDS];
} ferry_launch;

typedef struct {
  enum { DO_LAUNCH, DO_COPY, DO_FOLLOW, DO_SIGNAL, DO_AWAIT, DO_START_LAP, DO_END_LAP } what;
  union {
    ferry_launch launch;
    struct {
      void *to;
      const void *from;
      int64_t bytes;
      int to_device, from_device;
    } copy;
    int64_t followed; /* commands of the partner */
    struct {
      ferry_counter *counter;
      uint64_t value;
    } event;
    struct {
      double *seconds, weight;
    } lap;
  };
} ferry_queued;

#endif
