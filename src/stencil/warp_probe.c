#include "launcher.h"

#include <omp.h>
#include <stdlib.h>

enum { TEAMS = 1 << 17, THREADS = FERRY_TEAM_THREADS };

bool ferry_warps_are_usable(const ferry_device *device) {
  if (device->kind != FERRY_GPU || getenv("OMP_NUM_TEAMS"))
    return false;
  int granted = 0;
#pragma omp target teams device(device->id) num_teams(TEAMS) thread_limit(THREADS)                 \
    map(tofrom : granted)
#pragma omp parallel
  if (omp_get_team_num() == TEAMS - 1 && omp_get_thread_num() == THREADS - 1)
    granted = 1;
  return granted;
}
