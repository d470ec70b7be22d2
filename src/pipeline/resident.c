/* The job has a list of the arrays on its devices. Every call goes through it, whether its arrays
 * are resident or not, so that no pipeline reads an old value from either side.
 *
 * An array is loaded by the slices of its first call, which so overlaps as any other does. Later
 * calls need one slice for each device. */
#include "state.h"

#include "base/hash.h"
#include "ferry/buffer.h"
#include "files/files.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SAMPLES = 64 };

struct resident_array {
  resident_array *next;
  char *data;                   /* the host's copy; or */
  const ferry_array_file *file; /* which may have been closed since */
  double opened;
  ferry_type type;
  ferry_range elements; /* the rank's share, or the whole of a table */
  int64_t element_size, neighbours;
  bool is_table;

  const ferry_device *devices;
  int parts;     /* the devices that have a part, or the whole of a table */
  int64_t bytes; /* on each */
  char *on_device[FERRY_MOST_DEVICES];
  /* Addresses for map clauses, with no memory behind them. They let slices overlap, and turn a
   * kernel's access from the host, which would find old values, into a fault. */
  char *shown;

  bool complete;    /* the devices have all its values */
  bool host_is_old; /* a loop has written it since the last fetch */
  uint64_t sample;  /* of the host's copy, as the library last saw or left it */
};

static int64_t lead_bytes(int64_t neighbours, int64_t element_size) {
  return aligned(neighbours * element_size);
}

static ferry_range held_by(const resident_array *r, int device_index) {
  return r->is_table ? r->elements : part_of(r->elements, r->parts, device_index);
}

static int64_t offset_of(const resident_array *r, int device_index, int64_t element) {
  return lead_bytes(r->neighbours, r->element_size) +
         (element - held_by(r, device_index).begin) * r->element_size;
}

char *ferry_resident_on_device(const resident_array *r, int device_index, int64_t element) {
  return r->on_device[device_index] + offset_of(r, device_index, element);
}

char *ferry_resident_shown(const resident_array *r, int device_index, int64_t element) {
  return r->shown + offset_of(r, device_index, element);
}

/* Cheap enough for every call, and changed by almost any new set of values. */
static uint64_t sample_of(const resident_array *r) {
  int64_t bytes = r->elements.size * r->element_size, width = lesser(bytes, sizeof(uint64_t));
  uint64_t digest = 0;
  for (int k = 0; r->data && k <= SAMPLES; k++) {
    uint64_t bits = 0;
    int64_t at =
        k == SAMPLES ? bytes - width : lesser(k * groups_of(bytes, SAMPLES), bytes - width);
    memcpy(&bits, r->data + at, (size_t)width);
    digest += ferry_hash_at(k, bits);
  }
  return digest;
}

static void destroy(resident_array *r) {
  for (int k = 0; k < r->parts && r->on_device[k]; k++) {
    omp_target_disassociate_ptr(r->shown, r->devices[k].id);
    ferry_device_free(&r->devices[k], r->on_device[k]);
  }
  if (r->shown != MAP_FAILED)
    munmap(r->shown, (size_t)r->bytes);
  free(r);
}

static void destroy_all(void *state) {
  for (resident_array *r = *(resident_array **)state, *next; r; r = next) {
    next = r->next;
    destroy(r);
  }
}

static const ferry_attachment_kind resident_list = {sizeof(resident_array *), destroy_all};

static resident_array *first_of(const ferry_job *job) {
  resident_array **list = ferry_job_attached(job, &resident_list);
  return list ? *list : NULL;
}

static void drop(const ferry_job *job, resident_array *r) {
  resident_array **link = ferry_job_attached(job, &resident_list);
  while (*link != r)
    link = &(*link)->next;
  *link = r->next;
  destroy(r);
}

static bool copy_home(resident_array *r, int device_index, ferry_range range, ferry_error *error) {
  return ferry_copy_from_device(
      &r->devices[device_index], r->data + (range.begin - r->elements.begin) * r->element_size,
      ferry_resident_on_device(r, device_index, range.begin), range.size * r->element_size, error);
}

/* `name` may be NULL. */
static bool is_untouched(const resident_array *r, const char *name, ferry_error *error) {
  return sample_of(r) == r->sample ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "the host has changed the pipeline's array%s%s%s while it was resident. Call "
                    "ferry_pipeline_release before you change or free it.",
                    name ? " '" : "", name ? name : "", name ? "'" : "");
}

static bool fetch(resident_array *r, ferry_error *error) {
  if (!r->host_is_old)
    return true;
  if (!is_untouched(r, NULL, error))
    return false;
  bool copied = true;
  for (int k = 0; k < r->parts && copied; k++)
    copied = copy_home(r, k, held_by(r, k), error);
  r->host_is_old = !copied;
  r->sample = sample_of(r);
  return copied;
}

bool ferry_resident_fetch_edges(const planned_array *a, ferry_error *error) {
  resident_array *r = a->resident;
  for (int k = 0; r->host_is_old && k < r->parts && !error->status; k++) {
    ferry_range part = held_by(r, k);
    int64_t count = lesser(a->given->neighbours, part.size);
    if (copy_home(r, k, (ferry_range){part.begin, count}, error))
      copy_home(r, k, (ferry_range){part.begin + part.size - count, count}, error);
  }
  r->sample = sample_of(r);
  return !error->status;
}

static ferry_range elements_of(const pipeline_plan *plan, const planned_array *a) {
  return a->is_sliced ? plan->share : (ferry_range){0, a->table_size};
}

/* An array that is read from a file and not written has no use for its `data`. */
static char *memory_of(const planned_array *a) {
  return a->given->input && !a->written ? NULL : a->given->data;
}

static bool overlaps(const resident_array *r, const pipeline_plan *plan, const planned_array *a) {
  if (r->file)
    return r->file == a->given->input;
  uintptr_t held = (uintptr_t)r->data, used = (uintptr_t)memory_of(a);
  int64_t used_bytes = elements_of(plan, a).size * a->element_size;
  return used && used_bytes && used < held + (uintptr_t)(r->elements.size * r->element_size) &&
         held < used + (uintptr_t)used_bytes;
}

static bool serves(const resident_array *r, const pipeline_plan *plan, const planned_array *a) {
  const ferry_pipeline_array *given = a->given;
  ferry_range elements = elements_of(plan, a);
  bool same_source = r->file ? r->file == given->input && r->type == given->type &&
                                   r->opened == ferry_array_opened_at(r->file)
                             : r->data == memory_of(a);
  return given->resident && plan->devices == r->devices && plan->share.size > 0 && same_source &&
         r->is_table == a->is_table && r->element_size == a->element_size &&
         r->elements.begin == elements.begin && r->elements.size == elements.size &&
         r->neighbours >= given->neighbours;
}

/* For each array of the list, and all of the call's that share its memory or file. */
static bool reconcile(pipeline_plan *plan, resident_array *r, ferry_error *error) {
  planned_array *user = NULL;
  bool host_is_read = false, superseded = false;
  for (planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++) {
    if (!overlaps(r, plan, a))
      continue;
    if (!is_untouched(r, a->given->name, error)) {
      drop(plan->job, r);
      return false;
    }
    bool served = serves(r, plan, a);
    user = served ? a : user;
    host_is_read |= !served || plan->given->check;
    superseded |= !served && (!a->read || a->written || (a->given->resident && !plan->on_host));
  }
  if (host_is_read && !fetch(r, error))
    return false;
  if (user)
    user->resident = r;
  else if (superseded)
    drop(plan->job, r);
  return true;
}

bool ferry_resident_find(pipeline_plan *plan, ferry_error *error) {
  for (resident_array *r = first_of(plan->job), *next; r; r = next) {
    next = r->next;
    if (!reconcile(plan, r, error))
      return false;
  }
  return true;
}

int64_t ferry_resident_size(const pipeline_plan *plan, const planned_array *a) {
  if (a->resident)
    return a->resident->bytes;
  int64_t most = a->is_table ? a->table_size : groups_of(plan->share.size, plan->device_count);
  return lead_bytes(a->given->neighbours, a->element_size) +
         aligned((most + a->given->neighbours) * a->element_size);
}

static bool allocate(resident_array *r, ferry_error *error) {
  r->shown =
      mmap(NULL, (size_t)r->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  bool whole = r->shown != MAP_FAILED;
  for (int k = 0; k < r->parts && whole; k++) {
    char *memory = ferry_device_alloc(&r->devices[k], r->bytes, error);
    whole = memory &&
            omp_target_associate_ptr(r->shown, memory, (size_t)r->bytes, 0, r->devices[k].id) == 0;
    if (whole)
      r->on_device[k] = memory;
    else
      ferry_device_free(&r->devices[k], memory);
  }
  return whole;
}

void ferry_resident_add(const pipeline_plan *plan, planned_array *a) {
  ferry_error refusal = {0}; /* only a reason to stream */
  const ferry_array_file *file = a->given->input;
  resident_array **list = ferry_job_attach(plan->job, &resident_list, &refusal);
  resident_array *r = list ? ferry_allocate(1, sizeof *r, &refusal) : NULL;
  if (!r)
    return;
  *r = (resident_array){.next = *list,
                        .data = memory_of(a),
                        .file = file,
                        .opened = file ? ferry_array_opened_at(file) : 0,
                        .type = a->given->type,
                        .elements = elements_of(plan, a),
                        .element_size = a->element_size,
                        .neighbours = a->given->neighbours,
                        .is_table = a->is_table,
                        .devices = plan->devices,
                        .parts = a->is_table ? plan->device_count
                                             : (int)lesser(plan->device_count, plan->share.size),
                        .bytes = ferry_resident_size(plan, a)};
  if (!allocate(r, &refusal)) {
    destroy(r);
    return;
  }
  a->resident = *list = r;
  a->loading = a->read;
}

bool ferry_resident_remove(const pipeline_plan *plan, planned_array *a, ferry_error *error) {
  if (!fetch(a->resident, error))
    return false;
  drop(plan->job, a->resident);
  a->resident = NULL;
  return true;
}

void ferry_resident_record(const pipeline_plan *plan, bool ran, bool succeeded) {
  for (const planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++) {
    resident_array *r = a->resident;
    if (r && !r->complete && !succeeded) {
      drop(plan->job, r);
    } else if (r && ran) {
      r->complete = true;
      r->host_is_old = a->written ? !(a->copied_out && succeeded) : r->host_is_old;
      r->sample = sample_of(r);
    }
  }
}

static bool is_named(const resident_array *r, const void *array) {
  return !array || array == r->data || array == r->file;
}

bool ferry_pipeline_fetch(const ferry_job *job, const void *array, ferry_error *error) {
  bool fetched = true;
  for (resident_array *r = first_of(job); r; r = r->next)
    fetched &= !is_named(r, array) || fetch(r, error);
  return fetched;
}

bool ferry_pipeline_release(const ferry_job *job, const void *array, ferry_error *error) {
  bool fetched = ferry_pipeline_fetch(job, array, error);
  for (resident_array *r = first_of(job), *next; r; r = next) {
    next = r->next;
    if (is_named(r, array))
      drop(job, r);
  }
  return fetched;
}
