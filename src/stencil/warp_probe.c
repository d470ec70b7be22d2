#include "launcher.h"

#include <stdlib.h>

enum { TEAMS = 1 << 17, THREADS = FERRY_TEAM_THREADS };

FERRY_INLINE void answer_from_the_last(double *const *granted) {
  if (omp_get_team_num() == TEAMS - 1 && omp_get_thread_num() == THREADS - 1)
    **granted = 1; // NOLINT(clang-analyzer-core.NullDereference): it cannot follow the task's words
}

FERRY_KERNEL(team_probe, double *, answer_from_the_last)

bool ferry_warps_are_usable(ferry_queue *queue) {
  if (queue->device->kind != FERRY_GPU || getenv("OMP_NUM_TEAMS"))
    return false;
  *queue->totals = 0;
  ferry_queue_launch(queue, team_probe, (ferry_teams){TEAMS, THREADS}, (void *)&queue->totals,
                     sizeof queue->totals);
  return ferry_queue_wait(queue, NULL) && *queue->totals == 1;
}
