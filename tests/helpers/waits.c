/* With COUNT_WAITS set, a program that is linked with this says how often it waited for a queue
 * that held work. */
#include "device/queue.h"

#include <stdio.h>
#include <stdlib.h>

static atomic_long waits;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap names them
__typeof__(ferry_queue_wait) __real_ferry_queue_wait, __wrap_ferry_queue_wait;
__typeof__(ferry_queue_fetch) __real_ferry_queue_fetch, __wrap_ferry_queue_fetch,
    __real_ferry_queue_put, __wrap_ferry_queue_put;

bool __wrap_ferry_queue_wait(ferry_queue *queue, ferry_error *error) {
  waits += queue->taken > queue->done;
  return __real_ferry_queue_wait(queue, error);
}

bool __wrap_ferry_queue_fetch(ferry_queue *queue, void *to, const void *from, int64_t bytes,
                              ferry_error *error) {
  waits++;
  return __real_ferry_queue_fetch(queue, to, from, bytes, error);
}

bool __wrap_ferry_queue_put(ferry_queue *queue, void *to, const void *from, int64_t bytes,
                            ferry_error *error) {
  waits++;
  return __real_ferry_queue_put(queue, to, from, bytes, error);
}
// NOLINTEND(bugprone-reserved-identifier)

__attribute__((destructor)) static void print_waits(void) {
  if (getenv("COUNT_WAITS"))
    fprintf(stderr, "waits: %ld\n", (long)waits);
}
