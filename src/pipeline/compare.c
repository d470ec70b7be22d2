#include "state.h"

#include "files/files.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static double tolerance_for(const ferry_pipeline *given, ferry_type type) {
  return given->tolerance ? given->tolerance : sqrt(type == FERRY_F32 ? FLT_EPSILON : DBL_EPSILON);
}

static bool agrees(double found, double expected, double tolerance, double allowance) {
  return found == expected ||
         (isfinite(expected) && fabs(found - expected) <= tolerance * fabs(expected) + allowance);
}

static double float_at(ferry_type type, const void *values, int64_t k) {
  return type == FERRY_F32 ? ((const float *)values)[k] : ((const double *)values)[k];
}

/* Returns `count` if none differs. The mean size allows for values that cancel to almost zero. */
static int64_t first_difference(const ferry_pipeline *given, ferry_type type, double tolerance,
                                const char *found, const char *expected, int64_t count) {
  int64_t k = 0, size = ferry_element_of(type).size;
  if (type != FERRY_F64 && type != FERRY_F32) {
    if (memcmp(found, expected, (size_t)(count * size)) == 0)
      return count;
    while (found[k] == expected[k])
      k++;
    return k / size;
  }
  double mean = 0, weight = 1 / (double)count;
  for (int64_t i = 0; i < count; i++)
    mean += isfinite(float_at(type, expected, i)) ? weight * fabs(float_at(type, expected, i)) : 0;
  while (k < count && agrees(float_at(type, found, k), float_at(type, expected, k), tolerance,
                             tolerance * mean + given->absolute_tolerance))
    k++;
  return k;
}

static const char *further_causes(const pipeline_plan *plan) {
  for (const planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++)
    if (a->resident && a->read && !a->loading)
      return "\nOr did the host change a resident array without ferry_pipeline_release?";
  return "";
}

static bool refuse(const pipeline_plan *plan, const char *what, const ferry_device *device,
                   long double found, long double expected, int digits, ferry_error *error) {
  char where[32] = "in one run";
  if (device->kind != FERRY_HOST)
    snprintf(where, sizeof where, "on device %d", device->id);
  return ferry_fail(
      error, FERRY_WRONG_RESULT, "%s is %.*Lg %s and %.*Lg on the CPU.\n%s%s", what, digits, found,
      where, digits, expected,
      isnan((double)expected)
          ? "A NaN never passes the check. Is an input NaN? Does the loop leave this "
            "unwritten, or read a FERRY_OUT array that should be FERRY_IN_OUT?"
          : "The CPU's slices are cut elsewhere. Does the loop\n"
            "  - use i where it needs slice->begin + i, or the previous iteration's result?\n"
            "  - read beyond its slice without .neighbours, or leave this unwritten?\n"
            "  - lack `omp target`, `omp atomic` or a reduction clause, or need a wider "
            ".tolerance?",
      further_causes(plan));
}

static bool refuse_value(const pipeline_plan *plan, const char *what, const ferry_device *device,
                         ferry_type type, const char *found, const char *expected, int64_t value,
                         ferry_error *error) {
  ferry_element stored = ferry_element_of(type);
  int digits = stored.kind != 'f' ? 20 : stored.size == 4 ? 9 : 17;
  return refuse(plan, what, device, ferry_decode(stored, found + value * stored.size),
                ferry_decode(stored, expected + value * stored.size), digits, error);
}

static bool compare_arrays(const pipeline_plan *plan, const ferry_device *device,
                           const ferry_slice *found, const ferry_slice *expected,
                           ferry_error *error) {
  int array = -1;
  int64_t element = found->size, value = 0, width = 1;
  for (int k = 0; k < plan->array_count; k++) {
    const planned_array *a = &plan->arrays[k];
    int64_t per_element = a->element_size / ferry_element_of(a->given->type).size;
    int64_t first =
        a->written ? first_difference(plan->given, a->given->type,
                                      tolerance_for(plan->given, a->given->type), found->arrays[k],
                                      expected->arrays[k], found->size * per_element)
                   : INT64_MAX;
    if (a->written && first / per_element < element) {
      array = k;
      element = first / per_element;
      value = first;
      width = per_element;
    }
  }
  if (array < 0)
    return true;

  const ferry_pipeline_array *given = plan->arrays[array].given;
  char what[256];
  snprintf(what, sizeof what,
           width > 1 ? "%.200s[%" PRId64 "][%" PRId64 "]" : "%.200s[%" PRId64 "]", given->name,
           found->begin + element, value % width);
  return refuse_value(plan, what, device, given->type, found->arrays[array],
                      expected->arrays[array], value, error);
}

static bool compare_total_arrays(const pipeline_plan *plan, const ferry_device *device,
                                 double tolerance, const ferry_slice *found,
                                 const ferry_slice *expected, ferry_error *error) {
  for (int k = 0; k < plan->array_count; k++) {
    const planned_array *a = &plan->arrays[k];
    ferry_type type = a->given->type;
    int64_t width = a->element_size / ferry_element_of(type).size, count = a->table_size * width;
    int64_t first = a->is_total ? first_difference(plan->given, type, tolerance, found->arrays[k],
                                                   expected->arrays[k], count)
                                : count;
    if (first == count)
      continue;
    char place[48], what[320];
    snprintf(place, sizeof place, width > 1 ? "[%" PRId64 "][%" PRId64 "]" : "[%" PRId64 "]",
             first / width, first % width);
    snprintf(what, sizeof what, "the total %.160s%s over elements %" PRId64 " to %" PRId64,
             a->given->name, place, found->begin, found->begin + found->size - 1);
    return refuse_value(plan, what, device, type, found->arrays[k], expected->arrays[k], first,
                        error);
  }
  return true;
}

bool ferry_pipeline_compare(const pipeline_plan *plan, const ferry_device *device,
                            const ferry_slice *found, const ferry_slice *expected,
                            ferry_error *error) {
  if (!compare_arrays(plan, device, found, expected, error))
    return false;
  double tolerance = tolerance_for(plan->given, FERRY_F64);
  for (int k = 0; k < plan->array_count; k++)
    tolerance = fmax(tolerance, tolerance_for(plan->given, plan->arrays[k].given->type));
  for (int k = 0; k < plan->total_count; k++)
    if (!agrees(found->totals[k], expected->totals[k], tolerance,
                plan->given->absolute_tolerance)) {
      char what[256];
      snprintf(what, sizeof what, "the total '%.160s' over elements %" PRId64 " to %" PRId64,
               plan->given->totals[k].name, found->begin, found->begin + found->size - 1);
      return refuse(plan, what, device, found->totals[k], expected->totals[k], 17, error);
    }
  return compare_total_arrays(plan, device, tolerance, found, expected, error);
}
