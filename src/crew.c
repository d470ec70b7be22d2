#include "crew.h"

#include "allocate.h"
#include "topology.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  ferry_crew *crew;
  pthread_t thread;
  sem_t go;
} member;

struct ferry_crew {
  void (*work)(void *, int); /* NULL dismisses the members */
  void *context;
  sem_t done;
  int count;
  member members[];
};

static void wait_for(sem_t *semaphore) {
  while (sem_wait(semaphore) != 0) /* interrupted by a signal */
    continue;
}

static void *serve(void *argument) {
  member *me = argument;
  ferry_crew *crew = me->crew;
  for (wait_for(&me->go); crew->work; wait_for(&me->go)) {
    crew->work(crew->context, (int)(me - crew->members));
    sem_post(&crew->done);
  }
  return NULL;
}

ferry_crew *ferry_crew_create(int most, ferry_error *error) {
  ferry_crew *crew = ferry_allocate(1, sizeof *crew + (size_t)most * sizeof(member), error);
  if (crew) {
    crew->count = 1;
    sem_init(&crew->done, 0, 0);
  }
  return crew;
}

void ferry_crew_destroy(ferry_crew *crew) {
  for (int k = 1; crew && k < crew->count; k++) {
    crew->work = NULL;
    sem_post(&crew->members[k].go);
    pthread_join(crew->members[k].thread, NULL);
  }
  free(crew);
}

bool ferry_crew_hire(ferry_crew *crew, int count, ferry_error *error) {
  cpu_set_t cores = ferry_own_cores(); /* all of them, even if this thread is bound to one */
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
  int problem = 0;
  while (crew->count < count && !problem) {
    member *next = &crew->members[crew->count];
    next->crew = crew;
    sem_init(&next->go, 0, 0);
    problem = pthread_create(&next->thread, &attributes, serve, next);
    crew->count += !problem;
  }
  pthread_attr_destroy(&attributes);
  return !problem || ferry_fail(error, FERRY_CANNOT_RUN, "cannot start %d threads: %s.", count,
                                strerror(problem));
}

void ferry_crew_run(ferry_crew *crew, int count, void (*work)(void *, int), void *context) {
  crew->work = work;
  crew->context = context;
  for (int k = 1; k < count; k++)
    sem_post(&crew->members[k].go);
  work(context, 0);
  for (int k = 1; k < count; k++)
    wait_for(&crew->done);
}
