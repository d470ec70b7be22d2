/* Threads that live as long as the job, each an initial thread in OpenMP's eyes.
 *
 * Both traits avoid faults of LLVM 19. A `teams` construct that runs on the CPU can deadlock inside
 * a parallel region. And when any initial thread ends, the helper threads behind `nowait` end too.
 */
#ifndef FERRY_CREW_H
#define FERRY_CREW_H

#include "ferry/error.h"

typedef struct ferry_crew ferry_crew;

/* Starts no thread yet. */
ferry_crew *ferry_crew_create(int most, ferry_error *error);
void ferry_crew_destroy(ferry_crew *crew);

/* Makes sure of `count` members; the calling thread is member 0. */
bool ferry_crew_hire(ferry_crew *crew, int count, ferry_error *error);

/* Calls work(context, member) on the first `count` members at once, and waits for all. */
void ferry_crew_run(ferry_crew *crew, int count, void (*work)(void *, int), void *context);

#endif
