/* Sharing memory takes about a millisecond, and a solver has dozens of exchanges. So mailboxes are
 * cut from large slabs, which each neighbour opens once, and which last as long as the job.
 *
 * The shared host memory is System V's. A window of MPI can be freed only by all its ranks
 * together, which the end of a grid or of a Python object is not. A segment is marked for removal
 * as soon as it is attached, so that a killed job does not leave it behind. */
#include "mailboxes.h"

#include <stdlib.h>
#include <sys/random.h>
#include <sys/shm.h>

enum { LEAST_SLAB = 8 << 20, MOST_BOXES = 255, LINE = 128, HEADER = 2 * LINE * (1 + MOST_BOXES) };

/* Its segment starts with its key, and a line for each counter. */
typedef struct slab {
  struct slab *next;
  ferry_mailbox_address address; /* with the offset and number of its next mailbox */
  const ferry_device *device;
  const struct slab *lender; /* of the same rank, whose memory this is */
  bool is_own, is_pinned;
  char *segment, *data;
  int64_t bytes;
  int boxes; /* in use */
} slab;

static void release_slab(slab *s) {
  bool on_device = s->address.place == FERRY_MAILBOX_ON_DEVICE;
  if (s->is_own && on_device)
    ferry_device_free(s->device, s->data);
  else if (!s->lender && on_device && s->data)
    ferry_gpu_unimport(s->device->id, s->data);
  if (s->is_pinned)
    ferry_gpu_unpin(s->device->id, s->segment);
  if (s->segment && !s->lender)
    shmdt(s->segment);
  free(s);
}

static void release_slabs(void *first) {
  for (slab *next, *s = *(slab **)first; s; s = next) {
    next = s->next;
    release_slab(s);
  }
}

static const ferry_attachment_kind slabs = {sizeof(slab *), release_slabs};

/* In another container, the same number may be that of another segment: hence the key. */
static bool attach(slab *s) {
  struct shmid_ds facts;
  int id = s->address.segment;
  if (shmctl(id, IPC_STAT, &facts) != 0 || facts.shm_segsz < HEADER)
    return false;
  void *segment = shmat(id, NULL, 0);
  s->segment = (intptr_t)segment == -1 ? NULL : segment;
  if (s->is_own)
    shmctl(id, IPC_RMID, NULL);
  if (s->is_own && s->segment)
    *(uint64_t *)s->segment = s->address.key;
  if (!s->segment || *(uint64_t *)s->segment != s->address.key)
    return false;
  if (s->address.place == FERRY_MAILBOX_ON_HOST)
    s->data = s->segment + HEADER;
  return s->device->kind != FERRY_GPU ||
         (s->is_pinned = ferry_gpu_pin(s->device->id, s->segment, facts.shm_segsz));
}

static bool make_slab(slab *s) {
  ferry_mailbox_address *a = &s->address;
  bool on_device = a->place == FERRY_MAILBOX_ON_DEVICE;
  if (getrandom(&a->key, sizeof a->key, 0) != sizeof a->key)
    return false;
  a->segment = shmget(IPC_PRIVATE, HEADER + (on_device ? 0 : (size_t)s->bytes), 0600);
  if (!attach(s))
    return false;
  if (on_device && (s->data = ferry_device_alloc(s->device, s->bytes, &(ferry_error){0})))
    a->is_exported =
        s->device->kind == FERRY_GPU && ferry_gpu_export(s->device->id, s->data, &a->handle);
  return s->data != NULL;
}

static bool open_slab(slab *s) {
  const slab *lender = s->lender;
  bool on_device = s->address.place == FERRY_MAILBOX_ON_DEVICE;
  if (lender) {
    s->segment = lender->segment;
    s->data = lender->data;
    return !on_device || s->device->kind != FERRY_GPU ||
           ferry_gpu_open_peer(s->device->id, lender->device->id);
  }
  if (on_device && s->address.is_exported)
    s->data = ferry_gpu_import(s->device->id, &s->address.handle);
  return (!on_device || s->data) && attach(s);
}

static slab *add_slab(slab **first, slab draft) {
  slab *s = first ? malloc(sizeof *s) : NULL;
  if (!s)
    return NULL;
  *s = draft;
  s->next = *first;
  if (s->is_own ? make_slab(s) : open_slab(s))
    return *first = s;
  release_slab(s);
  return NULL;
}

static ferry_mailbox mailbox_in(const slab *s, const ferry_mailbox_address *address) {
  char *lines = s->segment + (int64_t)2 * LINE * (1 + address->number);
  return (ferry_mailbox){s->data + address->offset, (ferry_counter *)lines,
                         (ferry_counter *)(lines + LINE)};
}

static bool has_room(const slab *s, const ferry_device *device, ferry_mailbox_place place,
                     int64_t bytes) {
  return s->is_own && s->device == device && s->address.place == place &&
         s->address.offset + bytes <= s->bytes && s->address.number < MOST_BOXES;
}

bool ferry_mailbox_create(const ferry_job *job, const ferry_device *device,
                          ferry_mailbox_place place, int64_t bytes, ferry_mailbox *box,
                          ferry_mailbox_address *address) {
  slab **first = (slab **)ferry_job_attach(job, &slabs, &(ferry_error){0});
  slab *s = first ? *first : NULL;
  while (s && !has_room(s, device, place, bytes))
    s = s->next;
  int64_t size = LEAST_SLAB;
  while (size < bytes)
    size *= 2;
  if (!s && !(s = add_slab(
                  first,
                  (slab){.address.place = place, .device = device, .is_own = true, .bytes = size})))
    return false;
  *address = s->address;
  *box = mailbox_in(s, address);
  box->owner = s;
  *box->sent = *box->taken = 0;
  s->address.offset += rounded_up(bytes, LINE);
  s->address.number++;
  s->boxes++;
  return true;
}

bool ferry_mailbox_open(const ferry_job *job, const ferry_device *device,
                        const ferry_mailbox_address *address, ferry_mailbox *box) {
  slab **first = (slab **)ferry_job_attach(job, &slabs, &(ferry_error){0});
  const slab *found = NULL, *lender = NULL;
  for (const slab *s = first ? *first : NULL; s; s = s->next) {
    found = s->address.key == address->key && s->device == device ? s : found;
    lender = s->address.key == address->key && s->is_own ? s : lender;
  }
  if (!found && address->place != FERRY_NO_MAILBOX)
    found = add_slab(first, (slab){.address = *address, .device = device, .lender = lender});
  if (found)
    *box = mailbox_in(found, address);
  return found != NULL;
}

void ferry_mailbox_release(ferry_mailbox *box) {
  slab *s = box->owner;
  if (s && --s->boxes == 0)
    s->address.offset = s->address.number = 0;
}
