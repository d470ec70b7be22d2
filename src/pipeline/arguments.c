#include "state.h"

#include "files/files.h"

#include <inttypes.h>
#include <string.h>

static const double most_bytes = 1e18;

int64_t ferry_pipeline_element_size(const ferry_pipeline_array *array) {
  return array->element_size ? array->element_size : ferry_element_of(array->type).size;
}

static bool refuse(const ferry_pipeline_array *array, const char *fault, ferry_error *error) {
  return ferry_fail(error, FERRY_BAD_INPUT, "the pipeline's array '%s' %s.", array->name, fault);
}

static bool check_file(const ferry_pipeline_array *array, const ferry_array_file *file, int64_t n,
                       ferry_error *error) {
  int64_t per_element = ferry_pipeline_element_size(array) / ferry_element_of(array->type).size;
  return !file || ferry_array_rows(file) * ferry_array_columns(file) == n * per_element ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s has shape %s, but the pipeline's array '%s' has %" PRId64
                    " elements of %" PRId64 " value(s).",
                    ferry_array_path(file), ferry_describe_shape(ferry_array_shape(file)).text,
                    array->name, n, per_element);
}

static bool check_sizes(const ferry_pipeline_array *array, int64_t n, ferry_error *error) {
  if (array->use < FERRY_IN || array->use > FERRY_TABLE || array->type > FERRY_U8)
    return refuse(array, "needs a use (FERRY_IN, _OUT, _IN_OUT or _TABLE) and a ferry_type", error);
  if (array->element_size < 0 || array->neighbours < 0 || array->table_size < 0)
    return refuse(array, "has a negative size", error);
  if (array->element_size % ferry_element_of(array->type).size != 0)
    return refuse(array, "has an element_size that is no multiple of its type's; set .type", error);
  if ((array->use == FERRY_TABLE) != (array->table_size > 0))
    return refuse(array, "must have both FERRY_TABLE and a table_size, or neither", error);
  double elements = (double)n + 2 * (double)array->neighbours + (double)array->table_size + 1;
  return elements * (double)ferry_pipeline_element_size(array) < most_bytes / FERRY_MOST_ARRAYS ||
         refuse(array, "is too large for any machine", error);
}

static bool check_array(const pipeline_plan *plan, const planned_array *a, ferry_error *error) {
  const ferry_pipeline_array *array = a->given;
  if (array->neighbours && a->written)
    return refuse(array,
                  "is read with neighbours and also written, so its result would depend on the "
                  "order of the slices. Write to a second array",
                  error);
  if (a->is_table && (array->neighbours || array->input || !array->data))
    return refuse(array, "is a table, which needs data, and has no file or neighbours", error);
  if ((array->input && !a->read) || (array->output && !a->written))
    return refuse(array, "has a file that its use does not allow", error);
  if (!array->data && plan->share.size > 0 &&
      ((a->read && !array->input) || (a->written && !array->output)))
    return refuse(array, "has neither data nor a file", error);
  const char *trace = plan->given->trace;
  if ((array->input && ferry_is_same_array(trace, ferry_array_path(array->input))) ||
      (array->output && ferry_is_same_array(trace, ferry_array_path(array->output))))
    return refuse(array, "is in the file that the trace would replace", error);
  for (const planned_array *other = plan->arrays; other < a; other++)
    if (strcmp(other->given->name, array->name) == 0)
      return refuse(array, "has the name of another", error);
  if (array->output && !ferry_array_is_created_as(array->output, array->type))
    return refuse(array, "needs an output that ferry_array_create made with its type", error);
  if (array->input)
    ferry_array_give_notice(plan->job, array->input);
  return check_file(array, array->input, plan->given->n, error) &&
         check_file(array, array->output, plan->given->n, error);
}

static bool share_memory(const pipeline_plan *plan, const planned_array *a,
                         const planned_array *b) {
  uintptr_t first = (uintptr_t)a->given->data, second = (uintptr_t)b->given->data;
  const planned_array *lower = first < second ? a : b;
  int64_t elements = lower->is_table ? lower->given->table_size : plan->share.size;
  return first && second &&
         (first < second ? second - first : first - second) <
             (uintptr_t)(elements * lower->element_size);
}

static bool check_aliasing(pipeline_plan *plan, ferry_error *error) {
  for (planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++)
    for (planned_array *b = plan->arrays; b < a; b++) {
      if (!share_memory(plan, a, b))
        continue;
      if (a->written || b->written || (a->is_table && b->is_table))
        return ferry_fail(
            error, FERRY_BAD_INPUT,
            "the pipeline's arrays '%s' and '%s' share memory. Name an array that is "
            "changed in place once, as FERRY_IN_OUT; one that is read with neighbours "
            "or as a table cannot also be written.",
            b->given->name, a->given->name);
      a->shown_in_place = b->shown_in_place = false;
    }
  return true;
}

bool ferry_pipeline_check_arguments(pipeline_plan *plan, ferry_error *error) {
  const ferry_pipeline *given = plan->given;
  if (!given->kernel || given->n < 0 || given->slice_size < 0 || given->device_budget < 0 ||
      given->depth < 0 || given->depth > FERRY_MOST_DEPTH)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "a pipeline needs a kernel, no negative size, and a depth of at most %d.",
                      FERRY_MOST_DEPTH);
  plan->share = ferry_job_share(plan->job, given->n);

  for (int k = 0; k < FERRY_MOST_ARRAYS && given->arrays[k].name; k++) {
    const ferry_pipeline_array *array = &given->arrays[k];
    if (!check_sizes(array, given->n, error))
      return false;
    plan->arrays[plan->array_count++] =
        (planned_array){.given = array,
                        .element_size = ferry_pipeline_element_size(array),
                        .is_table = array->use == FERRY_TABLE,
                        .read = array->use != FERRY_OUT,
                        .written = array->use == FERRY_OUT || array->use == FERRY_IN_OUT,
                        .shown_in_place = !array->input && !array->output && !array->neighbours};
    if (!check_array(plan, &plan->arrays[k], error))
      return false;
  }
  for (int k = plan->array_count; k < FERRY_MOST_ARRAYS; k++)
    if (given->arrays[k].use || given->arrays[k].name)
      return ferry_fail(error, FERRY_BAD_INPUT, "the pipeline's array %d needs a name.",
                        plan->array_count);

  for (int k = 0; k < FERRY_MOST_TOTALS && (given->totals[k].name || given->totals[k].how); k++) {
    const ferry_pipeline_total *total = &given->totals[plan->total_count++];
    if (!total->name || total->how < FERRY_SUM || total->how > FERRY_MAX)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "the pipeline's total %d needs a name, and FERRY_SUM, _MIN or _MAX.", k);
  }
  return check_aliasing(plan, error);
}
