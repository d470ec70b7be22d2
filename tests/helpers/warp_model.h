/* Takes the place of src/ferry/device/lanes.h, if it is included first; see warp_model.c. */
#ifndef FERRY_DEVICE_LANES_H
#define FERRY_DEVICE_LANES_H

#include "ferry/device/kernel.h"

#include <string.h>

enum { FERRY_ON_WARPS = true };
#define FERRY_WARPS_MEMORY static _Thread_local
#define ferry_prefetch(address) ((void)*(volatile const char *)(address)) /* for the sanitizers */
#define ferry_lane_f64 warp_model_shuffle
#define ferry_lane_word(word, distance) ((int)warp_model_shuffle(word, distance))
#define ferry_from_lane(value, distance) ((real)warp_model_shuffle(value, distance))
#define FERRY_WARP_KERNEL(name, task_type, body)                                                   \
  static void name(int device, ferry_teams teams, const uint64_t words[FERRY_TASK_WORDS]) {        \
    task_type task;                                                                                \
    memcpy(&task, words, sizeof task);                                                             \
    if (warp_model_is_lane(name, teams, words))                                                    \
      body(&task);                                                                                 \
  }

double warp_model_shuffle(double value, int distance);
void ferry_team_barrier(void);
int ferry_lane_team(void);
int ferry_lane_thread(void);

/* True on a lane. Otherwise it calls the kernel on every lane of every team, and is false. */
bool warp_model_is_lane(ferry_device_kernel *kernel, ferry_teams teams, const uint64_t *words);

#endif
