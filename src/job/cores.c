/* Divides a node's cores among its ranks. Unbound ranks would each start a thread per core. */
#include "state.h"

#include <omp.h>
#include <stdlib.h>

bool ferry_job_share_cores(ferry_job *job, ferry_error *error) {
  cpu_set_t mine = ferry_own_cores();
  cpu_set_t *all = ferry_gather_on_node(job, &mine, sizeof mine, error);
  if (!all)
    return false;

  double cores = 0;
  for (int core = 0; core < CPU_SETSIZE; core++) {
    int users = 0;
    for (int rank = 0; rank < job->node.ranks && CPU_ISSET(core, &mine); rank++)
      users += CPU_ISSET(core, &all[rank]) != 0;
    cores += users ? 1.0 / users : 0;
  }
  free(all);

  int whole_cores = (int)(cores + 1e-6), allowed = omp_get_max_threads();
  job->node.threads = getenv("OMP_NUM_THREADS") ? allowed : (int)clamped(whole_cores, 1, allowed);
  job->node.crowded = whole_cores < 2 || job->node.threads > omp_get_num_procs();
  return true;
}

void ferry_job_limit_cpu_teams(const ferry_job *job, int at_once) {
  if (!job->setup.is_program) /* LLVM has no way to put the caller's setting back */
    return;
  int threads = (int)greater(job->node.threads / at_once, 1);
#ifdef KMP_VERSION_MAJOR /* its teams ignore omp_set_num_threads */
  omp_set_teams_thread_limit(threads);
#else
  omp_set_num_threads(threads);
#endif
}
