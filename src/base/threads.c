/* A pool of POSIX threads, each an initial thread in OpenMP's eyes, that never end.
 *
 * Both traits avoid faults of LLVM 19. A `teams` construct that runs on the CPU can deadlock inside
 * a parallel region. And when any initial thread ends, the helper threads behind `nowait` end too,
 * which would hang a program that goes on after its job. So a pool that is given back sleeps until
 * the next job takes it.
 */
#include "base.h"

#include "ferry/timer.h"

#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>

typedef struct {
  ferry_thread_pool *pool;
  sem_t go;
} pool_thread;

struct ferry_thread_pool {
  ferry_thread_pool *next_idle;
  void (*work)(void *, int);
  void *context;
  double spin_seconds;
  sem_t done;
  int count;
  pool_thread threads[FERRY_MOST_THREADS];
};

static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
static ferry_thread_pool *idle_pools;
static _Thread_local bool is_pool_thread;

cpu_set_t ferry_own_cores(void) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(0, sizeof cores, &cores);
  /* Under OMP_PROC_BIND the main thread is already confined to the first place. */
  for (int place = 0; place < omp_get_num_places(); place++) {
    int ids[CPU_SETSIZE], count = omp_get_place_num_procs(place);
    if (count > CPU_SETSIZE)
      continue;
    omp_get_place_proc_ids(place, ids);
    for (int k = 0; k < count; k++)
      CPU_SET(ids[k], &cores);
  }
  return cores;
}

static void wait_for(sem_t *semaphore, double spin_seconds) {
  for (double end = ferry_now() + spin_seconds; ferry_now() < end; sched_yield())
    if (sem_trywait(semaphore) == 0)
      return;
  while (sem_wait(semaphore) != 0) /* interrupted by a signal */
    continue;
}

static void *serve(void *argument) {
  pool_thread *me = argument;
  ferry_thread_pool *pool = me->pool;
  is_pool_thread = true;
  for (double spin_seconds = 0;;) {
    wait_for(&me->go, spin_seconds);
    spin_seconds = pool->spin_seconds;
    pool->work(pool->context, (int)(me - pool->threads));
    sem_post(&pool->done);
  }
  return NULL;
}

ferry_thread_pool *ferry_thread_pool_create(ferry_error *error) {
  pthread_mutex_lock(&idle_lock);
  ferry_thread_pool *pool = idle_pools;
  if (pool)
    idle_pools = pool->next_idle;
  pthread_mutex_unlock(&idle_lock);
  if (!pool && (pool = ferry_allocate(1, sizeof *pool, error))) {
    pool->count = 1;
    sem_init(&pool->done, 0, 0);
  }
  return pool;
}

void ferry_thread_pool_destroy(ferry_thread_pool *pool) {
  if (!pool)
    return;
  pthread_mutex_lock(&idle_lock);
  pool->next_idle = idle_pools;
  idle_pools = pool;
  pthread_mutex_unlock(&idle_lock);
}

bool ferry_thread_pool_reserve(ferry_thread_pool *pool, int count, ferry_error *error) {
  if (count <= pool->count)
    return true;
  cpu_set_t cores = ferry_own_cores(); /* all of them, even if this thread is bound to one */
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
  int problem = 0;
  while (pool->count < count && !problem) {
    pool_thread *next = &pool->threads[pool->count];
    pthread_t thread;
    next->pool = pool;
    sem_init(&next->go, 0, 0);
    problem = pthread_create(&thread, &attributes, serve, next);
    pool->count += !problem;
  }
  pthread_attr_destroy(&attributes);
  return !problem || ferry_fail(error, FERRY_CANNOT_RUN, "cannot start %d threads: %s.", count,
                                strerror(problem));
}

void ferry_thread_pool_run(ferry_thread_pool *pool, int count, void (*work)(void *, int),
                           void *context) {
  ferry_thread_pool_run_awake(pool, count, work, context, 0);
}

void ferry_thread_pool_run_awake(ferry_thread_pool *pool, int count, void (*work)(void *, int),
                                 void *context, double spin_seconds) {
  pool->spin_seconds = spin_seconds;
  pool->work = work;
  pool->context = context;
  for (int k = 1; k < count; k++)
    sem_post(&pool->threads[k].go);
  work(context, 0);
  for (int k = 1; k < count; k++)
    wait_for(&pool->done, spin_seconds);
}

int ferry_helping_threads(void) {
  return is_pool_thread || omp_in_parallel()
             ? 1
             : (int)lesser(omp_get_max_threads(), FERRY_MOST_HELPERS);
}

typedef struct {
  void (*work)(void *, int, ferry_error *);
  void *context;
  ferry_error errors[FERRY_MOST_HELPERS];
} fallible_work;

static void work_with_error(void *context, int thread) {
  fallible_work *w = context;
  w->work(w->context, thread, &w->errors[thread]);
}

bool ferry_run_at_once(int count, void (*work)(void *context, int thread, ferry_error *error),
                       void *context, ferry_error *error) {
  fallible_work w = {work, context};
  ferry_thread_pool *pool = ferry_thread_pool_create(w.errors);
  if (pool && ferry_thread_pool_reserve(pool, count, w.errors))
    ferry_thread_pool_run(pool, count, work_with_error, &w);
  ferry_thread_pool_destroy(pool);
  for (int k = 0; k < count; k++)
    if (w.errors[k].status)
      return ferry_fail(error, w.errors[k].status, "%s", w.errors[k].message);
  return true;
}
