#include "queue.h"

#include "ferry/timer.h"
#include "vendor/gpu.h"
#include "vendor/stream.h"

#include <string.h>

static void pass_time(const ferry_queue *q) {
  if (q->idle && pthread_equal(q->awaiter, pthread_self()))
    q->idle(q->idle_context);
  else
    sched_yield();
}

/* What each command means. */
static void perform(ferry_queue *q, const ferry_queued *c) {
  if (q->fault && c->what != DO_SIGNAL)
    return;
  if (c->what == DO_LAUNCH)
    c->launch.kernel(q->device->id, c->launch.teams, c->launch.words);
  if (c->what == DO_COPY &&
      omp_target_memcpy(c->copy.to, (void *)c->copy.from, (size_t)c->copy.bytes, 0, 0,
                        c->copy.to_device, c->copy.from_device) != 0)
    q->fault = "a copy failed";
  if (c->what == DO_SIGNAL)
    *c->event.counter = c->event.value;
  while (c->what == DO_AWAIT && *c->event.counter < c->event.value)
    pass_time(q);
  if (c->what == DO_START_LAP)
    q->lap_start = ferry_now();
  if (c->what == DO_END_LAP)
    *c->lap.seconds += c->lap.weight * (ferry_now() - q->lap_start);
}

// NOLINTNEXTLINE(misc-no-recursion): a queue follows only commands that came before
static void catch_up(ferry_queue *q, int64_t commands) {
  while (q->done < commands) {
    const ferry_queued *c = &q->held[q->done++ % FERRY_MOST_HELD];
    if (c->what == DO_FOLLOW)
      catch_up(q->partner, c->followed);
    perform(q, c);
  }
}

/* A fault of the GPU takes the partner's pending signals with it too. */
static void drain_stream(ferry_queue *q) {
  while (q->awaits && ferry_stream_is_busy(q->stream))
    pass_time(q);
  q->awaits = false;
  const char *fault = ferry_stream_finish(q->stream);
  if (fault && !q->fault) {
    q->fault = q->partner->fault = fault;
    ferry_stream_finish(q->partner->stream);
  }
}

/* A stream must see OpenMP launch a kernel once, and has room for only so many events. */
static void issue(ferry_queue *q, const ferry_queued *c) {
  if (!q->fault && ferry_stream_take(q->stream, c, q->partner->stream))
    return;
  drain_stream(q);
  if (!q->fault && c->what == DO_LAUNCH && !ferry_stream_learn(q->stream, &c->launch))
    return;
  if (q->fault || !ferry_stream_take(q->stream, c, q->partner->stream))
    perform(q, c);
}

static void release_held(ferry_queue *q) {
  if (q->kind == FERRY_QUEUE_STREAM) {
    int count = (int)q->taken;
    bool replayed = !q->fault && ferry_stream_replay(q->stream, q->held, count);
    for (int k = 0; !replayed && k < count; k++)
      issue(q, &q->held[k]);
    if (!replayed && !q->fault)
      ferry_stream_remember(q->stream, q->held, count);
    q->taken = 0;
  }
  catch_up(q, q->taken);
}

/* A signal is a promise to another queue, so even a deferring one keeps it at once. */
static void submit(ferry_queue *q, const ferry_queued *c) {
  bool holds = q->kind == FERRY_QUEUE_DEFERRED
                   ? c->what != DO_SIGNAL
                   : q->kind == FERRY_QUEUE_STREAM && q->is_recording && c->what == DO_LAUNCH;
  q->has_news |= c->what != DO_FOLLOW;
  if (!holds || q->taken - q->done == FERRY_MOST_HELD)
    release_held(q);
  if (holds)
    q->held[q->taken++ % FERRY_MOST_HELD] = *c;
  else
    (q->kind == FERRY_QUEUE_STREAM ? issue : perform)(q, c);
}

void ferry_queue_launch(ferry_queue *queue, ferry_device_kernel *kernel, ferry_teams teams,
                        const void *task, size_t task_bytes) {
  ferry_queued c = {DO_LAUNCH, .launch = {kernel, teams}};
  memcpy(c.launch.words, task, task_bytes);
  submit(queue, &c);
}

void ferry_queue_copy(ferry_queue *queue, ferry_way way, void *to, const void *from,
                      int64_t bytes) {
  int host = omp_get_initial_device(), device = queue->device->id;
  if (bytes > 0)
    submit(queue,
           &(ferry_queued){DO_COPY, .copy = {to, from, bytes, way == FERRY_OUTWARD ? host : device,
                                             way == FERRY_INWARD ? host : device}});
}

void ferry_queue_follow(ferry_queue *queue) {
  ferry_queue *partner = queue->partner;
  if (!partner->has_news)
    return;
  partner->has_news = false;
  if (partner->kind == FERRY_QUEUE_STREAM)
    release_held(partner);
  queue->awaiter = partner->awaits ? partner->awaiter : queue->awaiter;
  queue->awaits |= partner->awaits;
  submit(queue, &(ferry_queued){DO_FOLLOW, .followed = partner->taken});
}

void ferry_queue_signal(ferry_queue *queue, ferry_counter *counter, uint64_t value) {
  submit(queue, &(ferry_queued){DO_SIGNAL, .event = {counter, value}});
}

/* A stream that waits keeps its turn on a GPU, so processes that share one wait on the host. */
void ferry_queue_await(ferry_queue *queue, ferry_counter *counter, uint64_t value) {
  queue->awaiter = pthread_self();
  while (queue->kind == FERRY_QUEUE_STREAM && queue->device->sharers > 1 && !queue->fault &&
         *counter < value)
    pass_time(queue);
  if (*counter >= value)
    return;
  submit(queue, &(ferry_queued){DO_AWAIT, .event = {counter, value}});
  queue->awaits = queue->kind == FERRY_QUEUE_STREAM;
}

void ferry_queue_record(ferry_queue *queue) {
  queue->is_recording = true;
}

void ferry_queue_replay(ferry_queue *queue) {
  queue->is_recording = false;
  if (queue->kind == FERRY_QUEUE_STREAM)
    release_held(queue);
}

void ferry_queue_start_lap(ferry_queue *queue) {
  submit(queue, &(ferry_queued){DO_START_LAP});
}

void ferry_queue_end_lap(ferry_queue *queue, double *seconds, double weight) {
  submit(queue, &(ferry_queued){DO_END_LAP, .lap = {seconds, weight}});
}

bool ferry_queue_lend(ferry_queue *queue, void **stream) {
  release_held(queue);
  queue->has_news = true;
  *stream = queue->kind == FERRY_QUEUE_STREAM ? ferry_stream_lend(queue->stream) : NULL;
  return !queue->fault;
}

void ferry_queue_take_back(ferry_queue *queue, const char *fault) {
  queue->fault =
      fault || queue->kind == FERRY_QUEUE_STREAM ? fault : ferry_gpu_wait(queue->device->id);
}

bool ferry_queue_wait(ferry_queue *queue, ferry_error *error) {
  release_held(queue);
  if (queue->kind == FERRY_QUEUE_STREAM)
    drain_stream(queue);
  queue->has_news = false;
  if (queue->fault && error)
    ferry_error_set(error, FERRY_CANNOT_RUN, "device %d (%s) on %s failed: %s.", queue->device->id,
                    queue->device->name, queue->device->host, queue->fault);
  return !queue->fault;
}

bool ferry_queue_put(ferry_queue *queue, void *to, const void *from, int64_t bytes,
                     ferry_error *error) {
  ferry_queue_copy(queue, FERRY_INWARD, to, from, bytes);
  return ferry_queue_wait(queue, error);
}

void *ferry_queue_upload(ferry_queue *queue, const void *from, int64_t bytes, ferry_error *error) {
  void *copy = ferry_device_alloc(queue->device, bytes, error);
  if (copy)
    ferry_queue_put(queue, copy, from, bytes, error);
  return copy;
}

/* The driver would block in a copy to ordinary memory, where `idle` is not called. */
bool ferry_queue_fetch(ferry_queue *queue, void *to, const void *from, int64_t bytes,
                       ferry_error *error) {
  if (queue->awaits)
    ferry_queue_wait(queue, NULL);
  ferry_queue_copy(queue, FERRY_OUTWARD, to, from, bytes);
  return ferry_queue_wait(queue, error);
}

void ferry_queue_free(ferry_queue *queue, void *memory) {
  if (memory) {
    ferry_queue_wait(queue, NULL);
    ferry_device_free(queue->device, memory);
  }
}
