#include "state.h"

#include "base/hash.h"

#include <omp.h>
#include <string.h>

enum { DEVICE_FILLER = 0xff, CPU_FILLER = 0xa5 }; /* the first is a NaN in any float */

void ferry_check_prepare(const pipeline_plan *plan, const pipeline_worker *worker, int array,
                         char *piece, int64_t bytes) {
  const planned_array *a = &plan->arrays[array];
  ferry_type type = a->given->type;
  char *copy = worker->expected + a->check_offset - a->given->neighbours * a->element_size;
  if (!a->read)
    memset(piece, DEVICE_FILLER, (size_t)bytes);
  memcpy(copy, piece, (size_t)bytes);
  bool may_have_padding = type == FERRY_U8 && a->element_size > 1;
  if (!a->read && type != FERRY_F64 && type != FERRY_F32 && !may_have_padding)
    memset(copy, CPU_FILLER, (size_t)bytes);
  memset(copy + bytes, CPU_FILLER, FERRY_GUARD_BYTES);
}

/* In two unequal parts, so that a result that depends on the slicing differs from the device's.
 * The first gets only the last copy of a total, so that a bin too many lands in the guard. */
static void run_on_cpu(const pipeline_plan *plan, ferry_slice *whole) {
  int64_t cuts[] = {0, whole->size / 3 + 1, whole->size};
  double totals[2][FERRY_MOST_TOTALS];
  int parts = cuts[1] < cuts[2] ? 2 : 1;
  for (int k = 0; k < parts; k++) {
    ferry_slice part = *whole;
    part.begin += cuts[k];
    part.size = cuts[k + 1] - cuts[k];
    for (int array = 0; array < plan->array_count; array++) {
      const planned_array *a = &plan->arrays[array];
      if (a->is_sliced)
        part.arrays[array] = (char *)part.arrays[array] + cuts[k] * a->element_size;
      if (a->is_total && k == 0) {
        part.arrays[array] = (char *)part.arrays[array] + (a->copies - 1) * whole_bytes(a);
        part.copies[array] = 1;
      }
    }
    ferry_pipeline_call_kernel(plan, omp_get_initial_device(), &part);
    memcpy(totals[k], part.totals, sizeof part.totals);
  }
  ferry_pipeline_combine(plan, totals[0], parts, FERRY_MOST_TOTALS, whole->totals);
  for (int k = 0; k < plan->array_count; k++)
    if (plan->arrays[k].is_total)
      ferry_total_fold(&plan->host, &plan->arrays[k], whole->arrays[k], plan->arrays[k].copies);
}

static bool check_accesses(const planned_array *a, const char *original, const char *copy,
                           int64_t size, ferry_error *error) {
  int64_t lead = a->given->neighbours * a->element_size, end = size * a->element_size + lead;
  for (int k = 0; k < FERRY_GUARD_BYTES; k++)
    if ((unsigned char)copy[end + k] != CPU_FILLER)
      return ferry_fail(error, FERRY_WRONG_RESULT,
                        "the loop writes past the end of %s'%s'. Check its bounds, and the "
                        "array's type and element_size.",
                        a->is_total ? "" : "its slice of ", a->given->name);
  for (int k = 1; a->is_total && k <= FERRY_GUARD_BYTES; k++)
    if ((unsigned char)copy[-k] != CPU_FILLER)
      return ferry_fail(error, FERRY_WRONG_RESULT,
                        "the loop writes before the start of '%s'. Can its index be negative?",
                        a->given->name);
  return a->written || a->is_total ||
         memcmp(original - lead, copy - lead, (size_t)(lead + end)) == 0 ||
         ferry_fail(
             error, FERRY_WRONG_RESULT,
             "the loop changes '%s', which is FERRY_IN. Declare it FERRY_OUT or FERRY_IN_OUT.",
             a->given->name);
}

static bool check_all_accesses(const pipeline_plan *plan, const ferry_slice *found,
                               const ferry_slice *expected, ferry_error *error) {
  for (int k = 0; k < plan->array_count && !error->status; k++) {
    const planned_array *a = &plan->arrays[k];
    if (!a->is_table)
      check_accesses(a, found->arrays[k], expected->arrays[k],
                     a->is_total ? a->copies * a->table_size : found->size, error);
  }
  return !error->status;
}

bool ferry_check_slice(const pipeline_plan *plan, const pipeline_worker *worker,
                       const ferry_slice *found, ferry_error *error) {
  ferry_slice expected = *found;
  expected.checking = true;
  for (int k = 0; k < plan->array_count; k++) {
    const planned_array *a = &plan->arrays[k];
    if (!a->is_table)
      expected.arrays[k] = worker->expected + a->check_offset;
    if (a->is_total) {
      ferry_total_clear(&plan->host, a, expected.arrays[k], a->copies);
      memset((char *)expected.arrays[k] - FERRY_GUARD_BYTES, CPU_FILLER, FERRY_GUARD_BYTES);
      memset((char *)expected.arrays[k] + a->copies * whole_bytes(a), CPU_FILLER,
             FERRY_GUARD_BYTES);
    }
  }
  /* If the first run was the host's too, it would have changed an input just as the second will. */
  if (plan->on_host && !check_all_accesses(plan, found, &expected, error))
    return false;
  run_on_cpu(plan, &expected);
  return check_all_accesses(plan, found, &expected, error) &&
         ferry_pipeline_compare(plan, worker->device, found, &expected, error);
}

uint64_t ferry_check_tables(const pipeline_plan *plan, const pipeline_ring *ring) {
  uint64_t digest = 0;
  for (int array = 0; array < plan->array_count; array++)
    for (int64_t k = 0; ring->tables[array] && k < whole_bytes(&plan->arrays[array]); k++)
      digest += ferry_hash_at(k, (unsigned char)ring->tables[array][k]);
  return digest;
}
