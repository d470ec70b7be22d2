/* Divides a node's cores among its ranks. Unbound ranks would each start a thread per core. */
#include "job_state.h"

#include "config.h"
#include "ferry/pipeline.h"
#include "messages.h"
#include "topology.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

bool ferry_job_share_cores(ferry_job *job, ferry_error *error) {
#ifdef KMP_VERSION_MAJOR
  /* In LLVM 19, the helper threads behind `nowait` crash at random if their regions run on the CPU.
   * Without them, such regions run one after another. */
  if (!FERRY_GPU_BUILD || strcmp(job->device_option, "host") == 0)
    kmp_set_defaults("LIBOMP_USE_HIDDEN_HELPER_TASK=0");
#endif
  job->crew = ferry_crew_create(FERRY_MOST_DEVICES * FERRY_MOST_DEPTH, error);
  cpu_set_t mine = ferry_own_cores();
  cpu_set_t *all = ferry_gather_on_node(job, &mine, sizeof mine, error);
  if (!all)
    return false;

  double cores = 0;
  for (int core = 0; core < CPU_SETSIZE; core++) {
    int users = 0;
    for (int rank = 0; rank < job->node_ranks && CPU_ISSET(core, &mine); rank++)
      users += CPU_ISSET(core, &all[rank]) != 0;
    cores += users ? 1.0 / users : 0;
  }
  free(all);

  int whole_cores = (int)(cores + 1e-6);
  job->crowded = whole_cores < 2;
  if (!getenv("OMP_NUM_THREADS"))
    omp_set_num_threads(whole_cores > 1 ? whole_cores : 1);
  job->threads = omp_get_max_threads();
  if (job->threads > omp_get_num_procs())
    job->crowded = true;

#ifdef KMP_VERSION_MAJOR /* LLVM's runtime, whose idle threads spin for 200 ms */
  if (job->crowded && !getenv("KMP_BLOCKTIME"))
    kmp_set_blocktime(0);
#endif
  ferry_job_limit_cpu_teams(job, 1);
  return true;
}

void ferry_job_limit_cpu_teams(const ferry_job *job, int at_once) {
  int threads = job->threads > at_once ? job->threads / at_once : 1;
#ifdef KMP_VERSION_MAJOR /* its teams ignore omp_set_num_threads */
  omp_set_teams_thread_limit(threads);
#else
  omp_set_num_threads(threads);
#endif
}
