/* A queue takes kernels and copies for a device, and runs them in order. A call says what is to
 * run, and not when: the host must wait before it reads, changes or frees what a command uses.
 * A queue is for one thread at a time. After a fault it runs nothing, and every wait reports it. */
#ifndef FERRY_DEVICE_QUEUE_H
#define FERRY_DEVICE_QUEUE_H

#include "command.h"
#include "ferry/buffer.h"
#include "ferry/device/reduction.h"
#include "teams.h"

#include <pthread.h>

typedef enum {
  FERRY_QUEUE_BLOCKING, /* each command runs at once, which is the definition */
  FERRY_QUEUE_DEFERRED, /* as late as the rules allow, so that tests find a missing wait */
  FERRY_QUEUE_STREAM    /* on a CUDA stream, and as graphs */
} ferry_queue_kind;

enum { FERRY_MOST_BLOCK_TOTALS = 1 << 17 };

/* With nothing but its device, it blocks, and cannot reduce. */
struct ferry_queue {
  const ferry_device *device;
  ferry_queue_kind kind;
  const char *fault;

  /* Queues come in pairs. A main queue's partner is its side queue, for halos, whose kernels go
   * first. */
  ferry_queue *partner;
  bool is_side;
  double *block_totals, *totals; /* on the device, and pinned */

  /* Called again and again while the thread that asked for a counter waits. May be NULL. */
  void (*idle)(const void *context);
  const void *idle_context;
  bool awaits;
  pthread_t awaiter;

  struct ferry_stream *stream;
  ferry_queued *held;
  int64_t taken, done; /* commands; those in between are held */
  bool is_recording;
  bool has_news; /* for its partner to follow */
  double lap_start;
};

/* queue_start.c */

/* The kind that FERRY_QUEUE names, by default a stream. `host` is for the message. */
ferry_queue_kind ferry_queue_setting(const char *host, ferry_error *error);

/* Of that kind, but it blocks unless a stream proves to work. */
ferry_queue *ferry_queue_create(const ferry_device *device, ferry_error *error);
void ferry_queue_destroy(ferry_queue *queue); /* accepts NULL */
const char *ferry_queue_name(ferry_queue_kind kind);

/* Whether it blocks on an NVIDIA GPU though nobody asked for that. */
bool ferry_queue_fell_back(const ferry_queue *queue);

/* queue.c */

/* The task is copied. */
void ferry_queue_launch(ferry_queue *queue, ferry_device_kernel *kernel, ferry_teams teams,
                        const void *task, size_t task_bytes);

/* Between the device and the host; or, for FERRY_WITHIN, within the device. */
typedef enum { FERRY_INWARD, FERRY_OUTWARD, FERRY_WITHIN } ferry_way;
void ferry_queue_copy(ferry_queue *queue, ferry_way way, void *to, const void *from, int64_t bytes);

/* What the queue is given from now on comes after all that its partner has been given. */
void ferry_queue_follow(ferry_queue *queue);

/* The first sets the counter once all before it is done. The second holds up all that comes after
 * it until the counter has that value. A queue with a fault still signals, so that nobody hangs. */
void ferry_queue_signal(ferry_queue *queue, ferry_counter *counter, uint64_t value);
void ferry_queue_await(ferry_queue *queue, ferry_counter *counter, uint64_t value);

/* The launches between these two are a sequence. If it has been seen before, to the bit, it is
 * replayed as a graph. Any other command cuts it in two. */
void ferry_queue_record(ferry_queue *queue);
void ferry_queue_replay(ferry_queue *queue);

/* By the next wait, the queue's time between these two is added to `seconds`, times the weight. */
void ferry_queue_start_lap(ferry_queue *queue);
void ferry_queue_end_lap(ferry_queue *queue, double *seconds, double weight);

/* For a library that launches for itself. The first gives it the CUDA stream, or else waits and
 * gives it NULL; after a fault it is false. The second takes the library's fault, or NULL. */
bool ferry_queue_lend(ferry_queue *queue, void **stream);
void ferry_queue_take_back(ferry_queue *queue, const char *fault);

/* Without an `error`, a fault is left for a later wait to report. */
bool ferry_queue_wait(ferry_queue *queue, ferry_error *error);

/* A copy or a release, and a wait. */
bool ferry_queue_put(ferry_queue *queue, void *to, const void *from, int64_t bytes,
                     ferry_error *error);
bool ferry_queue_fetch(ferry_queue *queue, void *to, const void *from, int64_t bytes,
                       ferry_error *error);
void ferry_queue_free(ferry_queue *queue, void *memory);

/* Puts the values into new memory on the device. The caller frees it, after a fault too. */
void *ferry_queue_upload(ferry_queue *queue, const void *from, int64_t bytes, ferry_error *error);

/* reduction.c */

typedef struct {
  ferry_device_kernel *kernel; /* a FERRY_REDUCING_KERNEL */
  ferry_reduction reduction;
  ferry_teams teams;
  const void *task;
  size_t task_bytes;
} ferry_reducing;

/* `totals` are on the device, for the next kernel, or pinned. */
void ferry_queue_reduce(ferry_queue *queue, ferry_reducing how, double *totals);

/* Its second half, for a kernel that has left the totals of so many blocks itself. */
void ferry_queue_join(ferry_queue *queue, ferry_reduction reduction, int blocks, double *totals);

/* Reduces and waits. `totals` are anywhere on the host, and NaN after a fault. */
void ferry_queue_totals(ferry_queue *queue, ferry_reducing how, double *totals);

#endif
