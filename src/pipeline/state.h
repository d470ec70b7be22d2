/* What the files of the pipeline share, in the order in which they build on each other. */
#ifndef FERRY_PIPELINE_STATE_H
#define FERRY_PIPELINE_STATE_H

#include "ferry/pipeline.h"
#include "job/job.h"

#include <pthread.h>

/* arguments.c and sizes.c: a pipeline's arguments, checked, and the sizes that follow from them on
 * this rank. */

enum { FERRY_GUARD_BYTES = 256 }; /* after each array that is checked, and before a total */

enum { MIB = 1 << 20, ALIGNMENT = 256 };

static inline int64_t aligned(int64_t bytes) {
  return rounded_up(bytes, ALIGNMENT);
}

typedef struct resident_array resident_array;

typedef struct {
  const ferry_pipeline_array *given;
  int64_t element_size;
  bool is_table, is_total, is_sliced; /* one of the three */
  bool read, written;                 /* neither, for a total */
  int64_t table_size, copies;
  /* Whether the kernel is shown the user's memory or the worker's. The runtime maps an address only
   * once per device, so slices that share memory with anything need addresses of their own. */
  bool shown_in_place;
  resident_array *resident;   /* or NULL, if it is streamed */
  bool loading;               /* resident, and read, but not yet on the devices */
  bool copied_in, copied_out; /* with each slice; a table, with each call */
  bool staged;                /* goes through the worker's pinned buffer */
  /* Within a worker's buffers, or for a table, the device's. */
  int64_t device_offset, host_offset, check_offset;
} planned_array;

typedef struct {
  const ferry_job *job;
  const ferry_pipeline *given;
  ferry_range share;
  planned_array arrays[FERRY_MOST_ARRAYS];
  int array_count, total_count;

  ferry_device host; /* for on_host */
  const ferry_device *devices;
  int device_count, depth;
  bool on_host;

  /* A slice goes to any free device, unless an array is resident: then each device has its own part
   * of the share. Slices are numbered in the order of their elements. */
  int parts;
  int64_t first_slice[FERRY_MOST_DEVICES + 1]; /* of each part */

  int64_t slice_size, slices;
  int64_t table_bytes, worker_device_bytes, worker_host_bytes, worker_check_bytes;
  int64_t resident_device_bytes;
} pipeline_plan;

/* Fills in the members up to on_host, but for the depth. */
bool ferry_pipeline_check_arguments(pipeline_plan *plan, ferry_error *error);

/* Decides which arrays are resident, and fills in the rest. */
bool ferry_pipeline_choose_sizes(pipeline_plan *plan, ferry_error *error);

static inline int64_t plan_ring_bytes(const pipeline_plan *plan) {
  return plan->on_host ? 0 : plan->table_bytes + plan->depth * plan->worker_device_bytes;
}

/* Of a table, or of one copy of a total. */
static inline int64_t whole_bytes(const planned_array *a) {
  return a->table_size * a->element_size;
}

static inline ferry_range part_of(ferry_range share, int parts, int index) {
  return ferry_chunk(ferry_chunks_of_count(share, parts), index);
}

/* resident.c: the arrays that the job keeps on its devices, and which side has their values. */

/* Before a call: brings home or frees what it reaches in any other way than as the same resident
 * array, and finds those that are. */
bool ferry_resident_find(pipeline_plan *plan, ferry_error *error);

/* On each device. */
int64_t ferry_resident_size(const pipeline_plan *plan, const planned_array *a);

/* Sets a->resident, unless the devices refuse the memory. */
void ferry_resident_add(const pipeline_plan *plan, planned_array *a);

/* Brings it home, and sets a->resident to NULL. */
bool ferry_resident_remove(const pipeline_plan *plan, planned_array *a, ferry_error *error);

/* An element on a device, and the address at which map clauses find it. */
char *ferry_resident_on_device(const resident_array *r, int device_index, int64_t element);
char *ferry_resident_shown(const resident_array *r, int device_index, int64_t element);

/* The check compares on the host, so it needs the addresses of the host's copies. */
static inline bool is_shown_as_resident(const pipeline_plan *plan, const planned_array *a) {
  return a->resident && !plan->given->check;
}

/* Brings home the elements that are neighbours of another device's. */
bool ferry_resident_fetch_edges(const planned_array *a, ferry_error *error);

/* After a call. `ran`: its slices were started. */
void ferry_resident_record(const pipeline_plan *plan, bool ran, bool succeeded);

/* room.c: what fits on the devices. */

/* The bytes that this rank may still take on each. */
double ferry_free_on_devices(const pipeline_plan *plan);

/* Adds and removes the call's resident arrays, and sets the plan's parts. */
bool ferry_choose_residents(pipeline_plan *plan, ferry_error *error);

/* ring.c: the buffers of a run, allocated once. A worker is a host thread with one slot of a
 * device's ring; it takes a slice through all its stages, and the workers' stages overlap. */

typedef struct {
  int index, device_index;
  const ferry_device *device;
  char *on_device, *staging;
  char *expected;                  /* what the CPU computes */
  char *totals[FERRY_MOST_ARRAYS]; /* as the kernel is shown them; in the end, the worker's part */
} pipeline_worker;

typedef struct {
  pipeline_worker *workers; /* neighbouring workers are on different devices */
  int worker_count;
  char *staging, *device_memory[FERRY_MOST_DEVICES];
  int64_t device_bytes[FERRY_MOST_DEVICES];
  int tables_attached[FERRY_MOST_DEVICES]; /* the arrays before this index */
  char *tables[FERRY_MOST_ARRAYS];         /* on the host: the user's, or read from a file */
} pipeline_ring;

/* Whether the last call left device memory that will do. */
bool ferry_ring_is_kept(const pipeline_plan *plan);

/* Also copies the tables to every device. Destroy the ring even if this fails. */
bool ferry_ring_create(pipeline_ring *ring, const pipeline_plan *plan, ferry_error *error);

void ferry_ring_destroy(pipeline_ring *ring, const pipeline_plan *plan);

/* Makes map clauses find `host` at `on_device`, until omp_target_disassociate_ptr. */
bool ferry_ring_attach(const ferry_device *device, const planned_array *a, void *host,
                       void *on_device, int64_t bytes, ferry_error *error);

/* totals.c: totals that are arrays. Each worker has its own copies, which all its slices add to. */

/* Sets `copies` copies, which are on `device`, to what changes no total: zero, for a sum. */
void ferry_total_clear(const ferry_device *device, const planned_array *a, void *values,
                       int64_t copies);

/* Combines them into the first. */
void ferry_total_fold(const ferry_device *device, const planned_array *a, void *values,
                      int64_t copies);

/* Before a worker's slices, and after them: the second leaves their part in worker->totals. */
void ferry_totals_begin(const pipeline_plan *plan, const pipeline_worker *worker);
bool ferry_totals_end(const pipeline_plan *plan, const pipeline_worker *worker, ferry_error *error);

/* The user's arrays: clears them, adds a worker's part, and (collective) combines the ranks'. */
void ferry_totals_reset(const pipeline_plan *plan);
void ferry_totals_add(const pipeline_plan *plan, const pipeline_worker *worker);
void ferry_totals_share(const pipeline_plan *plan);

/* storage.c: where an array's elements live: in a file, in this rank's memory, or as neighbours in
 * another rank's. Ranges count within all n elements. */

/* Per array: the neighbours before this rank's share, then those after it; or NULL. */
typedef struct {
  char *elements[FERRY_MOST_ARRAYS];
} pipeline_borders;

/* Collective. Fetches them from as many ranks as they span, and renews those that lie around the
 * parts of a resident array. Free them even if this fails. */
bool ferry_borders_fetch(pipeline_borders *borders, const pipeline_plan *plan, ferry_error *error);
void ferry_borders_free(pipeline_borders *borders);

/* The user's memory for an element of this rank's share. */
char *ferry_storage_address(const pipeline_plan *plan, int array, int64_t index);

bool ferry_storage_load(const pipeline_plan *plan, const pipeline_borders *borders, int array,
                        ferry_range range, char *to, ferry_error *error);
bool ferry_storage_store(const pipeline_plan *plan, int array, ferry_range range, const char *from,
                         ferry_error *error);

/* timeline.c and trace.c: when each slice was in each stage: summed up for the result, and kept for
 * a trace. */

enum { FERRY_TRACED_SLICES = 20000 }; /* per rank; more would overload a viewer */

typedef struct {
  int rank, worker, device;
  ferry_range elements;
  double times[FERRY_STAGES + 1]; /* each stage's start, then the end */
} traced_slice;

typedef struct {
  pthread_mutex_t lock;
  double start;
  struct {
    int slices;
    double since, busy;
  } stages[FERRY_MOST_DEVICES][FERRY_STAGES];
  double slice_seconds[FERRY_STAGES]; /* summed over slices: they queue where the run is limited */
  traced_slice *traced;
  int traced_count;
} pipeline_timeline;

/* Moves a slice on to `stage` from the one before; FERRY_STAGES is the end. */
void ferry_timeline_advance(pipeline_timeline *timeline, const pipeline_worker *worker,
                            traced_slice *slice, int stage);

/* These are collective. */
void ferry_timeline_summarise(const pipeline_timeline *timeline, const pipeline_plan *plan,
                              ferry_pipeline_result *result);
bool ferry_timeline_write(const pipeline_timeline *timeline, const pipeline_plan *plan,
                          ferry_error *error);

extern const char *const ferry_stage_names[FERRY_STAGES];

/* kernel.c: the user's function and its totals. */

/* Sets slice->totals, and nothing else of the slice. */
void ferry_pipeline_call_kernel(const pipeline_plan *plan, int device, ferry_slice *slice);

/* Combines `count` sets of totals, `stride` apart, in order. */
void ferry_pipeline_combine(const pipeline_plan *plan, const double *parts, int64_t count,
                            int stride, double *totals);

/* compare.c: a device's slice against the CPU's. */

/* Fails at the first element, or else total, in which the two differ too much. */
bool ferry_pipeline_compare(const pipeline_plan *plan, const ferry_device *device,
                            const ferry_slice *found, const ferry_slice *expected,
                            ferry_error *error);

/* check.c: the pipeline's check: every slice is run again on the CPU, on copies of its arrays. */

/* Before the device runs: copies an array's piece, which starts at its first neighbour. An output
 * is filled with different filler on the two sides, so that what is never written shows. */
void ferry_check_prepare(const pipeline_plan *plan, const pipeline_worker *worker, int array,
                         char *piece, int64_t bytes);

/* After it: `found` is the slice with the device's results. */
bool ferry_check_slice(const pipeline_plan *plan, const pipeline_worker *worker,
                       const ferry_slice *found, ferry_error *error);

/* A digest of the tables, which the whole run must leave as they are. */
uint64_t ferry_check_tables(const pipeline_plan *plan, const pipeline_ring *ring);

/* slice.c: one slice's way through the stages. */

typedef struct {
  pipeline_plan plan;
  pipeline_ring ring;
  pipeline_borders borders;
  pipeline_timeline timeline;
  double *slice_totals;        /* [slices][total_count] */
  pthread_mutex_t totals_lock; /* for the user's arrays of totals */
} pipeline_run;

/* Adds what the worker has gathered in its arrays of totals to the user's. */
bool ferry_pipeline_collect(pipeline_run *run, const pipeline_worker *worker, ferry_error *error);

bool ferry_pipeline_process(pipeline_run *run, const pipeline_worker *worker, int64_t index,
                            ferry_error *error);

/* schedule.c */

/* Collective. Gives each worker the next slice whenever it is free, until all are done or one fails
 * on any rank. The error is that of the earliest slice that failed. */
bool ferry_pipeline_schedule(pipeline_run *run, ferry_error *error);

#endif
