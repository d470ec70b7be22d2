/* A mailbox is memory of one device, into which the kernels of another on the node write. Two
 * counters order that, and neither host waits. None of these calls is collective. */
#ifndef FERRY_JOB_MAILBOXES_H
#define FERRY_JOB_MAILBOXES_H

#include "device/vendor/gpu.h"
#include "job.h"

/* From the slowest way to the quickest. Between ranks, the last is CUDA's IPC. */
typedef enum {
  FERRY_NO_MAILBOX,
  FERRY_MAILBOX_ON_HOST,
  FERRY_MAILBOX_ON_DEVICE
} ferry_mailbox_place;

typedef struct {
  char *data;
  ferry_counter *sent, *taken; /* letters */
  struct slab *owner;
} ferry_mailbox;

/* What the sender must be told. */
typedef struct {
  ferry_mailbox_place place;
  int segment, number;
  bool is_exported;
  uint64_t key;
  int64_t offset;
  ferry_gpu_handle handle;
} ferry_mailbox_address;

/* For the receiver, and for the sender. False if the machine does not allow it. */
bool ferry_mailbox_create(const ferry_job *job, const ferry_device *device,
                          ferry_mailbox_place place, int64_t bytes, ferry_mailbox *box,
                          ferry_mailbox_address *address);
bool ferry_mailbox_open(const ferry_job *job, const ferry_device *device,
                        const ferry_mailbox_address *address, ferry_mailbox *box);

/* Once every letter has been taken. */
void ferry_mailbox_release(ferry_mailbox *box);

#endif
