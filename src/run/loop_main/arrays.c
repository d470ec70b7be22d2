#include "arrays.h"

#include <ferry/buffer.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int array_count(void) {
  int count = 0;
  while (count < FERRY_MOST_ARRAYS && loop.arrays[count].name)
    count++;
  return count;
}

static bool is_read(int k) {
  return loop.arrays[k].use != FERRY_OUT && loop.arrays[k].use != FERRY_TOTAL;
}

static bool is_table(int k) {
  return loop.arrays[k].use == FERRY_TABLE;
}

/* By the loop, or between its steps. */
static bool is_written(int k) {
  return is_table(k) ? hooks().after_step && !loop.arrays[k].resident
                     : loop.arrays[k].use != FERRY_IN;
}

/* Every rank has all of it. */
static bool is_whole(int k) {
  return is_table(k) || loop.arrays[k].use == FERRY_TOTAL;
}

static ferry_block all_of(const ferry_array_file *file) {
  return (ferry_block){{0, ferry_array_rows(file)}, {0, ferry_array_columns(file)}};
}

static int64_t values_per_element(int k) {
  int64_t value_size =
      ferry_pipeline_element_size(&(ferry_pipeline_array){.type = loop.arrays[k].type});
  return (ferry_pipeline_element_size(&loop.arrays[k]) + value_size - 1) / value_size;
}

int arrays_declare(array_source *sources, ferry_option *options) {
  const char *first_input = "--input", *first_output = "--output";
  int count = 0;
  for (int k = 0; k < array_count(); k++) {
    array_source *s = &sources[k];
    snprintf(s->read_option, sizeof s->read_option, "--input-%s", loop.arrays[k].name);
    snprintf(s->write_option, sizeof s->write_option, "--output-%s", loop.arrays[k].name);
    if (is_read(k))
      options[count++] =
          (ferry_option){s->read_option, "FILE", "read that array from a .npy file",
                         .text = &s->input_path, .alias = is_table(k) ? NULL : first_input};
    if (is_written(k))
      options[count++] =
          (ferry_option){s->write_option, "FILE", "write that array to a .npy file",
                         .text = &s->output_path, .alias = is_table(k) ? NULL : first_output};
    first_input = is_read(k) && !is_table(k) ? NULL : first_input;
    first_output = is_written(k) && !is_table(k) ? NULL : first_output;
  }
  return count;
}

/* A file's last axes make up one element; those before them are the shape of the loop. */
static bool shape_of_elements(const array_source *s, int k, ferry_shape *shape,
                              ferry_error *error) {
  int64_t values = 1;
  *shape = *ferry_array_shape(s->input);
  while (values < values_per_element(k) && shape->axes > 0)
    values *= shape->size[--shape->axes];
  return values == values_per_element(k) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "the last axes of %s do not make elements of %" PRId64 " values, as '%s' has.",
                    s->input_path, values_per_element(k), loop.arrays[k].name);
}

static int64_t elements_in(const ferry_shape *shape) {
  int64_t count = 1;
  for (int axis = 0; axis < shape->axes; axis++)
    count *= shape->size[axis];
  return count;
}

/* Real data mixed with made-up data would give an answer that means nothing. */
static bool open_inputs(array_source *sources, ferry_shape *shape, ferry_error *error) {
  const char *first = NULL, *absent = NULL;
  for (int k = 0; k < array_count(); k++) {
    array_source *s = &sources[k];
    ferry_shape own;
    absent = is_read(k) && !is_table(k) && !s->input_path ? s->read_option : absent;
    if (!s->input_path)
      continue;
    if (!(s->input = ferry_array_open(s->input_path, error)) ||
        !shape_of_elements(s, k, &own, error))
      return false;
    if (is_table(k)) {
      s->table_size = elements_in(&own);
      continue;
    }
    if (first && (own.axes != shape->axes ||
                  memcmp(own.size, shape->size, (size_t)own.axes * sizeof *own.size) != 0))
      return ferry_fail(error, FERRY_BAD_INPUT, "%s and %s differ in shape: %s and %s.", first,
                        s->input_path, ferry_describe_shape(shape).text,
                        ferry_describe_shape(&own).text);
    first = s->input_path;
    *shape = own;
  }
  return !first || !absent ||
         ferry_fail(error, FERRY_BAD_INPUT, "%s is missing: give all inputs as files, or none.",
                    absent);
}

static bool size_tables(array_source *sources, ferry_pipeline *pipeline, ferry_error *error) {
  for (int k = 0; k < array_count(); k++)
    if (!pipeline->arrays[k].table_size)
      pipeline->arrays[k].table_size = sources[k].table_size;
  if (hooks().set_sizes)
    hooks().set_sizes(pipeline);
  for (int k = 0; k < array_count(); k++) {
    array_source *s = &sources[k];
    const ferry_pipeline_array *array = &pipeline->arrays[k];
    if (is_table(k) && s->input && s->table_size != array->table_size)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s has %" PRId64 " elements, but '%s' has %" PRId64 ".", s->input_path,
                        s->table_size, array->name, array->table_size);
    if (is_whole(k) && array->table_size < 1)
      return ferry_fail(error, FERRY_BAD_INPUT, "'%s' has no elements. Set its .table_size%s%s.",
                        array->name, is_table(k) ? ", or give a file that has some to " : "",
                        is_table(k) ? s->read_option : "");
    s->table_size = array->table_size;
  }
  return true;
}

static bool create_outputs(const ferry_job *job, array_source *sources, const ferry_shape *elements,
                           ferry_error *error) {
  for (int k = 0; k < array_count() && !error->status; k++) {
    array_source *s = &sources[k];
    ferry_shape shape = is_whole(k) ? (ferry_shape){1, {s->table_size}} : *elements;
    if (values_per_element(k) > 1 && shape.axes < FERRY_MOST_AXES)
      shape.size[shape.axes++] = values_per_element(k);
    if (s->output_path)
      s->output = ferry_array_create(job, s->output_path, loop.arrays[k].type, &shape, error);
    if (is_written(k) && !is_table(k) && s->input && !s->output_path && !error->status)
      return ferry_fail(error, FERRY_BAD_INPUT, "%s is changed by the loop, so give %s too.",
                        s->input_path, s->write_option);
  }
  return !error->status;
}

/* A table in kernel.c may bring its own data. */
static int64_t elements_in_memory(const ferry_job *job, const array_source *s, int k, int64_t n) {
  if (is_table(k))
    return loop.arrays[k].data && !s->input && !s->held ? -1 : s->table_size;
  if (!s->held && (is_read(k) ? s->input : s->output))
    return -1;
  return is_whole(k) ? s->table_size : ferry_job_share(job, n).size;
}

static bool allocate(const ferry_job *job, array_source *sources, int64_t n, ferry_error *error) {
  double bytes = 0;
  for (int k = 0; k < array_count(); k++)
    bytes += (double)(elements_in_memory(job, &sources[k], k, n) + 1) *
             (double)ferry_pipeline_element_size(&loop.arrays[k]);
  if (!ferry_job_check_memory(job, 0, bytes, "an array that has no file", error))
    return false;
  for (int k = 0; k < array_count() && !error->status; k++) {
    array_source *s = &sources[k];
    int64_t count = elements_in_memory(job, s, k, n);
    if (count >= 0)
      s->memory = ferry_pinned_alloc(ferry_job_device(job, 0),
                                     count * ferry_pipeline_element_size(&loop.arrays[k]), error);
  }
  return ferry_job_agree(job, error);
}

/* Tries make_up on one element with a spare one after it, and says what it will be used for. */
static bool announce_made_up(const ferry_job *job, const array_source *s, int k,
                             ferry_error *error) {
  size_t size = (size_t)ferry_pipeline_element_size(&loop.arrays[k]);
  unsigned char *two = calloc(2 * size + sizeof(double), 1), beyond = 0;
  if (two)
    make_up(k, 0, two);
  for (size_t at = size; two && at < 2 * size + sizeof(double); at++)
    beyond |= two[at];
  free(two);
  if (beyond)
    return ferry_fail(
        error, FERRY_BAD_INPUT,
        "make_up writes more than one element of '%s'. Does it use that array's type?",
        loop.arrays[k].name);
  ferry_job_notice(job, "note: '%s' comes from make_up, since there is no %s.", loop.arrays[k].name,
                   s->read_option);
  return true;
}

bool arrays_open(const ferry_job *job, array_source *sources, ferry_pipeline *pipeline,
                 bool n_given, int64_t steps, ferry_error *error) {
  ferry_shape shape = {1, {pipeline->n}};
  if (open_inputs(sources, &shape, error) && n_given && elements_in(&shape) != pipeline->n)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "--n is %" PRId64 ", but the input has %" PRId64 " elements. Leave it out.",
                    pipeline->n, elements_in(&shape));
  if (!ferry_job_agree(job, error))
    return false;
  pipeline->n = elements_in(&shape);
  for (int k = 0; k < array_count(); k++)
    sources[k].held = is_written(k) && (is_whole(k) || steps > 1 || loop.arrays[k].resident);
  size_tables(sources, pipeline, error);
  if (!ferry_job_agree(job, error) || !create_outputs(job, sources, &shape, error) ||
      !allocate(job, sources, pipeline->n, error))
    return false;

  for (int k = 0; k < array_count(); k++) {
    ferry_pipeline_array *array = &pipeline->arrays[k];
    array->data = sources[k].memory ? sources[k].memory : array->data;
    array->input = sources[k].memory ? NULL : sources[k].input;
    array->output = sources[k].held ? NULL : sources[k].output;
    if (is_read(k) && !sources[k].input && sources[k].memory &&
        !(is_table(k) && loop.arrays[k].data) && !announce_made_up(job, &sources[k], k, error))
      return false;
    if (is_written(k) && !sources[k].output)
      ferry_job_notice(job, "note: '%s' is not saved, since there is no %s.", array->name,
                       sources[k].write_option);
  }
  return true;
}

bool arrays_check_precision(const ferry_job *job, const array_source *sources, ferry_error *error) {
  for (int k = 0; k < array_count(); k++)
    for (const array_source *s = sources; s < sources + array_count(); s++)
      if (s->input && !ferry_array_fits(s->input, loop.arrays[k].type) &&
          ferry_is_same_array(sources[k].output_path, s->input_path))
        ferry_error_set(error, FERRY_BAD_INPUT,
                        "%s %s would replace an input whose type holds more than that of '%s'. "
                        "Name another file, or add --force.",
                        sources[k].write_option, sources[k].output_path, loop.arrays[k].name);
  return ferry_job_agree(job, error);
}

static void nothing(ferry_slice *slice) {
  (void)slice;
}

/* A pipeline with nothing to do carries each rank's share from a file to memory, or back. */
static void carry(const ferry_job *job, const array_source *s, int k, int64_t n, bool saving,
                  ferry_error *error) {
  ferry_pipeline copy = {.kernel = nothing, .n = n, .arrays = {loop.arrays[k]}, .on_host = true};
  copy.arrays[0].use = FERRY_IN_OUT;
  copy.arrays[0].resident = false;
  copy.arrays[0].data = s->memory;
  copy.arrays[0].input = saving ? NULL : s->input;
  copy.arrays[0].output = saving ? s->output : NULL;
  ferry_pipeline_run(job, &copy, NULL, error);
}

static void make_up_all(int k, ferry_range range, char *memory) {
  int64_t size = ferry_pipeline_element_size(&loop.arrays[k]);
  memset(memory, 0, (size_t)(range.size * size)); /* so that no timed run has to touch it first */
#pragma omp parallel for
  for (int64_t i = 0; i < (is_read(k) ? range.size : 0); i++)
    make_up(k, range.begin + i, memory + i * size);
}

bool arrays_fill(const ferry_job *job, const array_source *sources, int64_t n, bool all,
                 ferry_error *error) {
  for (int k = 0; k < array_count(); k++) {
    const array_source *s = &sources[k];
    const ferry_pipeline_array *array = &loop.arrays[k];
    if (!s->memory || !(all || (is_read(k) && is_written(k))))
      continue;
    if (s->input && is_table(k))
      ferry_array_read(s->input, all_of(s->input), array->type, s->memory, error);
    else if (s->input)
      carry(job, s, k, n, false, error);
    else if (is_table(k) && array->data)
      memcpy(s->memory, array->data, (size_t)(s->table_size * ferry_pipeline_element_size(array)));
    else
      make_up_all(k, is_whole(k) ? (ferry_range){0, s->table_size} : ferry_job_share(job, n),
                  s->memory);
  }
  return ferry_job_agree(job, error);
}

bool arrays_save(const ferry_job *job, const array_source *sources, int64_t n, ferry_error *error) {
  for (int k = 0; k < array_count(); k++) {
    const array_source *s = &sources[k];
    if (s->held && s->output && !is_whole(k))
      carry(job, s, k, n, true, error);
    else if (s->held && s->output && ferry_job_rank(job) == 0)
      ferry_array_write(s->output, all_of(s->output), s->memory, error);
  }
  return ferry_job_agree(job, error);
}

/* Inputs are closed first, since a file that is being read cannot become its own spare. */
void arrays_close(const ferry_job *job, array_source *sources, ferry_error *error) {
  for (int k = 0; k < array_count(); k++)
    ferry_array_close(sources[k].input);
  for (int k = 0; k < array_count(); k++) {
    if (ferry_job_agree(job, error) && sources[k].output)
      ferry_array_commit(sources[k].output, error);
    ferry_array_close(sources[k].output);
    ferry_pinned_free(ferry_job_device(job, 0), sources[k].memory);
  }
}
