/* A worker keeps many copies of a total for all its slices, up to 256 in 8 MiB on a GPU. Atomic
 * additions then seldom meet, and a long total is copied out once. */
#include "state.h"

#include "device/teams.h"
#include "ferry/buffer.h"
#include "files/files.h"

#include <math.h>

/* Runs ACTION(C type, least value, greatest value) for the types that a total may have. */
#define FOR_TYPE(type, ACTION)                                                                     \
  switch (type) {                                                                                  \
  case FERRY_F64:                                                                                  \
    ACTION(double, -INFINITY, INFINITY);                                                           \
    break;                                                                                         \
  case FERRY_F32:                                                                                  \
    ACTION(float, -INFINITY, INFINITY);                                                            \
    break;                                                                                         \
  case FERRY_I64:                                                                                  \
    ACTION(int64_t, INT64_MIN, INT64_MAX);                                                         \
    break;                                                                                         \
  case FERRY_I32:                                                                                  \
    ACTION(int32_t, INT32_MIN, INT32_MAX);                                                         \
    break;                                                                                         \
  case FERRY_U64:                                                                                  \
    ACTION(uint64_t, 0, UINT64_MAX);                                                               \
    break;                                                                                         \
  default:                                                                                         \
    ACTION(uint32_t, 0, UINT32_MAX);                                                               \
  }

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-branch-clone)
static inline void clear_value(ferry_type type, ferry_combination how, void *values, int64_t k) {
#define CLEAR(T, least, greatest)                                                                  \
  ((T *)values)[k] = how == FERRY_MIN ? greatest : how == FERRY_MAX ? least : 0
  FOR_TYPE(type, CLEAR)
}

/* Combines value k of `copies` arrays of `count` values, at `from`, into that of `into`. */
static inline void fold_value(ferry_type type, ferry_combination how, void *into, const void *from,
                              int64_t count, int64_t copies, int64_t k) {
#define FOLD(T, least, greatest)                                                                   \
  {                                                                                                \
    T total = ((T *)into)[k];                                                                      \
    _Pragma("GCC unroll 8") for (int64_t copy = 0; copy < copies; copy++) {                        \
      T part = ((const T *)from)[copy * count + k];                                                \
      bool replaces = how == FERRY_MIN ? part < total : part > total;                              \
      total = how != FERRY_MIN && how != FERRY_MAX ? total + part : replaces ? part : total;       \
    }                                                                                              \
    ((T *)into)[k] = total;                                                                        \
  }
  FOR_TYPE(type, FOLD)
}
// NOLINTEND(bugprone-macro-parentheses, bugprone-branch-clone)

static int64_t values_in(const planned_array *a) {
  return whole_bytes(a) / ferry_element_of(a->given->type).size;
}

void ferry_total_clear(const ferry_device *device, const planned_array *a, void *values,
                       int64_t copies) {
  ferry_type type = a->given->type;
  ferry_combination how = a->given->how;
  int64_t count = copies * values_in(a);
  if (device->kind == FERRY_HOST) {
    for (int64_t k = 0; k < count; k++)
      clear_value(type, how, values, k);
    return;
  }
#pragma omp target teams distribute parallel for device(device->id) is_device_ptr(values)          \
    thread_limit(ferry_loop_threads(device, count))
  for (int64_t k = 0; k < count; k++)
    clear_value(type, how, values, k);
}

static void fold(const ferry_device *device, const planned_array *a, void *into, const void *from,
                 int64_t copies) {
  ferry_type type = a->given->type;
  ferry_combination how = a->given->how;
  int64_t count = values_in(a);
  if (device->kind == FERRY_HOST) {
    for (int64_t k = 0; k < count; k++)
      fold_value(type, how, into, from, count, copies, k);
    return;
  }
#pragma omp target teams distribute parallel for device(device->id) is_device_ptr(into, from)      \
    thread_limit(ferry_loop_threads(device, count))
  for (int64_t k = 0; k < count; k++)
    fold_value(type, how, into, from, count, copies, k);
}

void ferry_total_fold(const ferry_device *device, const planned_array *a, void *values,
                      int64_t copies) {
  if (copies > 1)
    fold(device, a, values, (char *)values + whole_bytes(a), copies - 1);
}

static char *copies_of(const pipeline_plan *plan, const pipeline_worker *worker, int array) {
  return plan->on_host ? worker->totals[array]
                       : worker->on_device + plan->arrays[array].device_offset;
}

void ferry_totals_begin(const pipeline_plan *plan, const pipeline_worker *worker) {
  for (int k = 0; k < plan->array_count; k++)
    if (plan->arrays[k].is_total)
      ferry_total_clear(worker->device, &plan->arrays[k], copies_of(plan, worker, k),
                        plan->arrays[k].copies);
}

bool ferry_totals_end(const pipeline_plan *plan, const pipeline_worker *worker,
                      ferry_error *error) {
  for (int k = 0; k < plan->array_count && !error->status; k++) {
    const planned_array *a = &plan->arrays[k];
    if (!a->is_total)
      continue;
    ferry_total_fold(worker->device, a, copies_of(plan, worker, k), a->copies);
    if (!plan->on_host)
      ferry_copy_from_device(worker->device, worker->totals[k], copies_of(plan, worker, k),
                             whole_bytes(a), error);
  }
  return !error->status;
}

void ferry_totals_reset(const pipeline_plan *plan) {
  for (const planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++)
    if (a->is_total)
      ferry_total_clear(&plan->host, a, a->given->data, 1);
}

void ferry_totals_add(const pipeline_plan *plan, const pipeline_worker *worker) {
  for (int k = 0; k < plan->array_count; k++)
    if (plan->arrays[k].is_total)
      fold(&plan->host, &plan->arrays[k], plan->arrays[k].given->data, worker->totals[k], 1);
}

/* MPICH 4.0 takes the minimum and maximum of unsigned values as if they had a sign. With the top
 * bit flipped, signed values have the order of the unsigned ones. */
static void flip_top_bits(const planned_array *a) {
  for (int64_t k = 0; k < values_in(a); k++)
    if (a->given->type == FERRY_U64)
      ((uint64_t *)a->given->data)[k] ^= UINT64_C(1) << 63;
    else
      ((uint32_t *)a->given->data)[k] ^= UINT32_C(1) << 31;
}

static void share(const ferry_job *job, const planned_array *a) {
  ferry_element value = ferry_element_of(a->given->type);
  ferry_combination how = a->given->how;
  MPI_Op op = how == FERRY_MIN ? MPI_MIN : how == FERRY_MAX ? MPI_MAX : MPI_SUM;
  bool flipped = value.kind == 'u' && op != MPI_SUM, wide = value.size == 8;
  MPI_Datatype type = value.kind == 'f'              ? (wide ? MPI_DOUBLE : MPI_FLOAT)
                      : value.kind == 'i' || flipped ? (wide ? MPI_INT64_T : MPI_INT32_T)
                                                     : (wide ? MPI_UINT64_T : MPI_UINT32_T);
  ferry_chunks messages =
      ferry_chunks_of_size((ferry_range){0, values_in(a)}, FERRY_LONGEST_MESSAGE / value.size);
  if (flipped)
    flip_top_bits(a);
  for (int64_t k = 0; k < messages.count; k++) {
    ferry_range values = ferry_chunk(messages, k);
    ferry_job_combine(job, (char *)a->given->data + values.begin * value.size, (int)values.size,
                      type, op);
  }
  if (flipped)
    flip_top_bits(a);
}

void ferry_totals_share(const pipeline_plan *plan) {
  for (const planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++)
    if (a->is_total && ferry_job_ranks(plan->job) > 1)
      share(plan->job, a);
}
