#include "state.h"

#include "files/files.h"

#include <inttypes.h>
#include <omp.h>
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
  if (array->use < FERRY_IN || array->use > FERRY_TOTAL || array->type > FERRY_U8)
    return refuse(array, "needs a use (FERRY_IN, _OUT, _IN_OUT, _TABLE or _TOTAL) and a ferry_type",
                  error);
  if (array->element_size < 0 || array->neighbours < 0 || array->table_size < 0)
    return refuse(array, "has a negative size", error);
  if (array->element_size % ferry_element_of(array->type).size != 0)
    return refuse(array, "has an element_size that is no multiple of its type's; set .type", error);
  if (array->table_size && array->use < FERRY_TABLE)
    return refuse(array, "has a table_size, which is for FERRY_TABLE and FERRY_TOTAL", error);
  double elements = (double)n + 2 * (double)array->neighbours + (double)array->table_size + 1;
  return elements * (double)ferry_pipeline_element_size(array) < most_bytes / FERRY_MOST_ARRAYS ||
         refuse(array, "is too large for any machine", error);
}

static bool check_table_or_total(const planned_array *a, ferry_error *error) {
  const ferry_pipeline_array *array = a->given;
  if (a->is_total && (!array->data || !a->table_size || array->neighbours || array->resident))
    return refuse(
        array,
        "is a total, which needs data and a table_size, has no neighbours, and cannot be resident",
        error);
  if (a->is_total && (ferry_element_of(array->type).size < 4 || array->how > FERRY_MAX))
    return refuse(array,
                  "is a total, which needs a type of 32 or 64 bits, and FERRY_SUM, _MIN or _MAX",
                  error);
  if (!a->table_size || array->neighbours || !array->input == !array->data)
    return refuse(array,
                  "is a table, which needs either data and a table_size, or a file of one element "
                  "or more, and has no neighbours",
                  error);
  return true;
}

static bool check_use(const planned_array *a, ferry_error *error) {
  const ferry_pipeline_array *array = a->given;
  if (array->neighbours && a->written)
    return refuse(array,
                  "is read with neighbours and also written, so its result would depend on the "
                  "order of the slices. Write to a second array",
                  error);
  if ((array->input && !a->read) || (array->output && !a->written))
    return refuse(array, "has a file that its use does not allow", error);
  if (array->how && !a->is_total)
    return refuse(array, "has a `how`, which is for FERRY_TOTAL", error);
  if (array->resident && a->written && (array->input || array->output))
    return refuse(array, "is resident and written, so it needs data in place of a file", error);
  return a->is_sliced || check_table_or_total(a, error);
}

static bool check_array(const pipeline_plan *plan, const planned_array *a, ferry_error *error) {
  const ferry_pipeline_array *array = a->given;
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
  return check_file(array, array->input, a->is_table ? a->table_size : plan->given->n, error) &&
         check_file(array, array->output, plan->given->n, error);
}

static bool share_memory(const pipeline_plan *plan, const planned_array *a,
                         const planned_array *b) {
  uintptr_t first = (uintptr_t)a->given->data, second = (uintptr_t)b->given->data;
  const planned_array *lower = first < second ? a : b;
  int64_t elements = lower->is_sliced ? plan->share.size : lower->table_size;
  return first && second &&
         (first < second ? second - first : first - second) <
             (uintptr_t)(elements * lower->element_size);
}

static bool check_aliasing(pipeline_plan *plan, ferry_error *error) {
  for (planned_array *a = plan->arrays; a < plan->arrays + plan->array_count; a++)
    for (planned_array *b = plan->arrays; b < a; b++) {
      bool shared = share_memory(plan, a, b);
      if (a->given->resident && b->given->resident &&
          (shared || (a->given->input && a->given->input == b->given->input)))
        return refuse(
            a->given,
            "is resident, and so is another in the same memory or file. Mark only one of them",
            error);
      if (!shared)
        continue;
      if (a->written || b->written || a->is_total || b->is_total || (a->is_table && b->is_table))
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

static planned_array plan_array(const ferry_pipeline_array *array) {
  planned_array a = {.given = array,
                     .element_size = ferry_pipeline_element_size(array),
                     .is_table = array->use == FERRY_TABLE,
                     .is_total = array->use == FERRY_TOTAL,
                     .is_sliced = array->use < FERRY_TABLE,
                     .read = array->use != FERRY_OUT && array->use != FERRY_TOTAL,
                     .written = array->use == FERRY_OUT || array->use == FERRY_IN_OUT,
                     .table_size = array->table_size,
                     .shown_in_place = !array->input && !array->output && !array->neighbours};
  if (a.is_table && array->input && !a.table_size)
    a.table_size = ferry_array_rows(array->input) * ferry_array_columns(array->input) /
                   (a.element_size / ferry_element_of(array->type).size);
  return a;
}

static void choose_devices(pipeline_plan *plan) {
  const ferry_job *job = plan->job;
  plan->on_host = plan->given->on_host || ferry_job_device(job, 0)->kind == FERRY_HOST;
  plan->host = (ferry_device){.id = omp_get_initial_device(),
                              .kind = FERRY_HOST,
                              .sharers = 1,
                              .processors = ferry_job_node(job)->threads};
  plan->devices = plan->on_host ? &plan->host : ferry_job_device(job, 0);
  plan->device_count = plan->on_host ? 1 : ferry_job_device_count(job);
}

bool ferry_pipeline_check_arguments(pipeline_plan *plan, ferry_error *error) {
  const ferry_pipeline *given = plan->given;
  if (!given->kernel || given->n < 0 || given->slice_size < 0 || given->device_budget < 0 ||
      given->depth < 0 || given->depth > FERRY_MOST_DEPTH)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "a pipeline needs a kernel, no negative size, and a depth of at most %d.",
                      FERRY_MOST_DEPTH);
  plan->share = ferry_job_share(plan->job, given->n);
  choose_devices(plan);

  for (int k = 0; k < FERRY_MOST_ARRAYS && given->arrays[k].name; k++) {
    const ferry_pipeline_array *array = &given->arrays[k];
    if (!check_sizes(array, given->n, error))
      return false;
    plan->arrays[plan->array_count++] = plan_array(array);
    if (!check_use(&plan->arrays[k], error) || !check_array(plan, &plan->arrays[k], error))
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
