/* Takes the place of src/ferry/stencil/lanes.h, if it is included first; see warp_model.c. */
#ifndef FERRY_STENCIL_LANES_H
#define FERRY_STENCIL_LANES_H

#include <stdbool.h>

enum { FERRY_ON_WARPS = true };
#define FERRY_LANE_FUNCTION static inline
#define FERRY_TEAM_MEMORY static _Thread_local
#define ferry_prefetch(address) ((void)*(volatile const char *)(address)) /* for the sanitizers */
#define ferry_from_lane(value, distance) ((real)warp_model_shuffle(value, distance))
#define FERRY_ON_EVERY_LANE(kernel, launch, count, size, pointer, ...)                             \
  if (warp_model_is_lane((void (*)(void))(kernel), launch, count, size))                           \
  __VA_ARGS__

double warp_model_shuffle(double value, int distance);
void ferry_team_barrier(void);
int ferry_lane_team(void);
int ferry_lane_thread(void);

/* True on a lane. Otherwise it calls kernel(launch) on every lane of every team, and is false. */
bool warp_model_is_lane(void (*kernel)(void), const void *launch, int teams, int threads);

#endif
