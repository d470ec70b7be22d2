/* A pair of queues is made, and proves that it may use streams.
 *
 * A kernel that digests its whole task runs on the stream and in a graph. A compiler whose
 * launches are not understood then gets the blocking queue, and a warning. */
#include "queue.h"

#include "base/config.h"
#include "vendor/stream.h"

#include <stdlib.h>
#include <string.h>

const char *ferry_queue_name(ferry_queue_kind kind) {
  return (const char *[]){"blocking", "deferred", "stream"}[kind];
}

ferry_queue_kind ferry_queue_setting(const char *host, ferry_error *error) {
  const char *text = getenv("FERRY_QUEUE");
  for (ferry_queue_kind kind = 0; text && kind < FERRY_QUEUE_STREAM; kind++)
    if (strcmp(text, ferry_queue_name(kind)) == 0)
      return kind;
  if (text && *text && strcmp(text, "auto") != 0)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "FERRY_QUEUE is '%s' on %s, but must be auto, blocking or deferred.", text,
                    host);
  return FERRY_QUEUE_STREAM;
}

static ferry_queue_kind wanted_kind(const ferry_device *device, ferry_error *error) {
  ferry_queue_kind kind = ferry_queue_setting(device->host, error);
  bool has_streams = FERRY_NVPTX && device->kind == FERRY_GPU;
  return kind == FERRY_QUEUE_STREAM && !has_streams ? FERRY_QUEUE_BLOCKING : kind;
}

bool ferry_queue_fell_back(const ferry_queue *queue) {
  return queue->kind != wanted_kind(queue->device, &(ferry_error){0});
}

typedef struct {
  uint64_t *digest, words[FERRY_TASK_WORDS - 1];
} proof;

static inline uint64_t next_digest(const proof *p, uint64_t digest, int teams) {
  FERRY_PRAGMA(GCC unroll 32)
  for (int k = 0; k < FERRY_TASK_WORDS - 1; k++)
    digest = 31 * digest + p->words[k];
  return digest + (uint64_t)teams;
}

FERRY_INLINE void prove(const proof *p) {
  if (ferry_this_block().index == ferry_this_block().count - 1 && ferry_this_thread().index == 0)
    *p->digest = next_digest(p, *p->digest, ferry_this_block().count);
}

FERRY_KERNEL(prover, proof, prove)

/* Every word of a task must arrive, and every launch run once and in order. The third turn is a
 * graph. Nothing here waits for what might not come. */
static bool streams_work(ferry_queue *q) {
  enum { TURNS = 3, LAUNCHES = 4 };
  ferry_counter *counter = (ferry_counter *)&q->totals[1];
  proof p = {(uint64_t *)q->totals};
  uint64_t expected = *p.digest = *counter = 0;
  ferry_launch launch = {prover};
  for (int turn = 0; turn < TURNS; turn++) {
    ferry_queue_record(q);
    for (int teams = 1; teams <= LAUNCHES; teams++) {
      for (int k = 0; k < FERRY_TASK_WORDS - 1; k++)
        p.words[k] = 0x9e3779b97f4a7c15U * (uint64_t)(k + 64 * teams);
      expected = next_digest(&p, expected, teams);
      ferry_queue_launch(q, prover, launch.teams = (ferry_teams){teams, 1}, &p, sizeof p);
    }
    ferry_queue_replay(q);
  }
  ferry_queued event = {DO_SIGNAL, .event = {counter, 1}};
  if (!ferry_queue_wait(q, NULL) || *p.digest != expected ||
      !ferry_stream_knows(q->stream, &launch) || !ferry_stream_take(q->stream, &event, NULL) ||
      !ferry_queue_wait(q, NULL) || *counter != 1)
    return false;
  event.what = DO_AWAIT;
  return ferry_stream_take(q->stream, &event, NULL) && ferry_queue_wait(q, NULL);
}

static void close_streams(ferry_queue *pair) {
  for (ferry_queue *q = pair; q < pair + 2; q++) {
    ferry_stream_close(q->stream);
    q->stream = NULL;
    q->kind = FERRY_QUEUE_BLOCKING;
    q->fault = NULL;
  }
}

ferry_queue *ferry_queue_create(const ferry_device *device, ferry_error *error) {
  ferry_queue_kind kind = wanted_kind(device, error);
  ferry_queue *pair = ferry_allocate(2, sizeof *pair, error);
  if (!pair)
    return NULL;
  double *block_totals = ferry_device_alloc(device, sizeof(double[FERRY_MOST_BLOCK_TOTALS]), error);
  double *totals = ferry_pinned_alloc(device, sizeof(double[FERRY_MOST_REDUCED]), error);
  for (int k = 0; k < 2; k++)
    pair[k] = (ferry_queue){
        .device = device,
        .kind = kind,
        .partner = &pair[!k],
        .is_side = k,
        .block_totals = block_totals,
        .totals = totals,
        .stream = kind == FERRY_QUEUE_STREAM ? ferry_stream_open(device->id, k) : NULL,
        .held = ferry_allocate(kind ? FERRY_MOST_HELD : 0, sizeof(ferry_queued), error)};
  if (error->status ||
      (kind == FERRY_QUEUE_STREAM && !(pair[0].stream && pair[1].stream && streams_work(pair))))
    close_streams(pair);
  if (!error->status)
    return pair;
  ferry_queue_destroy(pair);
  return NULL;
}

void ferry_queue_destroy(ferry_queue *queue) {
  if (!queue)
    return;
  close_streams(queue);
  ferry_device_free(queue->device, queue->block_totals);
  ferry_pinned_free(queue->device, queue->totals);
  free(queue[0].held);
  free(queue[1].held);
  free(queue);
}
