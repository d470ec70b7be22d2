/* The fields that have files: the grid's size, their checksums and their values. */
#include "state.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BAND_VALUES = 1 << 21 };

/* `earlier` is a file that has given the size already, or NULL. */
static bool take_size(const char *path, const ferry_shape *shape, int axes, int components,
                      const char *earlier, int64_t *size, ferry_error *error) {
  static const char *const orders[] = {"nx,", "ny, nx", "nz, ny, nx"};
  char order[32];
  snprintf(order, sizeof order, "(%.0d%s%s)", components > 1 ? components : 0,
           components > 1 ? ", " : "", orders[axes - 1]);
  bool fits = components > 1 ? shape->axes == axes + 1 && shape->size[0] == components
                             : shape->axes == axes;
  for (int a = 0; a < shape->axes; a++)
    fits &= shape->size[a] > 0;
  if (!fits)
    return ferry_fail(error, FERRY_BAD_INPUT, "%s has shape %s, but %s has %s points.", path,
                      ferry_describe_shape(shape).text,
                      components > 1 ? "an array of fields" : "a field", order);
  for (int a = 0; a < axes; a++) {
    int64_t points = shape->size[shape->axes - 1 - a];
    if (size[a] && size[a] != points)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s has shape %s, which is %s, but n%c is %" PRId64 " in %s. %s", path,
                        ferry_describe_shape(shape).text, order, "xyz"[a], size[a],
                        earlier ? earlier : "the options",
                        earlier ? "All fields need one shape." : "With files, leave the size out.");
    size[a] = points;
  }
  return true;
}

/* Release 0.2.0 read no coordinates, so its checkpoints have the fields as they were stored. */
static ferry_array_file *open_input(const ferry_simulation *s, int field, ferry_error *error) {
  const char *path = s->options.inputs[field];
  bool as_stored = s->options.restart && s->saved.version == 1;
  return path ? ferry_open_field_file(path, s->stencil->axes, components_of(s, field),
                                      s->coordinates, as_stored, error)
              : NULL;
}

static void add_coordinates(ferry_simulation *s, ferry_error *error) {
  const ferry_simulation_options *o = &s->options;
  ferry_grid_places places = {.axes = s->stencil->axes,
                              .origin_is_given = o->origin,
                              .spacing_is_given = o->spacing,
                              .origin_option = "--grid-origin",
                              .spacing_option = "--grid-spacing"};
  for (int k = 0; k < s->stencil->field_count && !error->status; k++) {
    ferry_grid_input input = {NULL, places.axes, {0, 1, 2}, .is_stacked = components_of(s, k) > 1};
    if (o->inputs[k]) /* what does not open is refused later */
      input.file = ferry_open_field_file(o->inputs[k], places.axes, components_of(s, k), NULL, true,
                                         &(ferry_error){0});
    if (input.file)
      ferry_coordinates_add(s->coordinates, &input, error);
    ferry_array_close(input.file);
  }
  memcpy(places.origin, s->own.origin, sizeof places.origin);
  memcpy(places.spacing, s->own.spacing, sizeof places.spacing);
  if (error->status || !ferry_coordinates_settle(s->coordinates, &places, error))
    return;
  memcpy(s->own.origin, places.origin, sizeof places.origin);
  memcpy(s->own.spacing, places.spacing, sizeof places.spacing);
}

/* A restart keeps the first run's, or goes on without any. */
bool ferry_inputs_find_coordinates(ferry_simulation *s, ferry_error *error) {
  ferry_error difference = {0};
  if (!s->options.restart || s->coordinates->has_order)
    add_coordinates(s, s->options.restart ? &difference : error);
  s->has_other_grid = ferry_job_max(s->job, difference.status) > 0;
  return ferry_job_agree(s->job, error);
}

bool ferry_inputs_find_size(ferry_simulation *s, ferry_error *error) {
  static const int64_t usual_sizes[] = {10000, 500, 100};
  const ferry_simulation_options *o = &s->options;
  const char *earlier = NULL;
  bool is_complete = !o->restart || o->resume;
  for (int k = 0; k < s->stencil->field_count && !error->status; k++) {
    ferry_array_file *file = open_input(s, k, o->restart ? &(ferry_error){0} : error);
    is_complete &= file || !o->inputs[k];
    if (file && take_size(o->inputs[k], ferry_array_shape(file), s->stencil->axes,
                          components_of(s, k), earlier, s->own.size, error))
      earlier = o->inputs[k];
    ferry_array_close(file);
  }
  for (int a = 0; a < s->stencil->axes; a++)
    if (!s->own.size[a])
      s->own.size[a] =
          o->default_size ? o->default_size : is_complete * usual_sizes[s->stencil->axes - 1];
  ferry_job_combine(s->job, s->own.size, 3, MPI_INT64_T, MPI_MAX);
  return ferry_job_agree(s->job, error);
}

static uint64_t sum_of_block(const ferry_simulation *s, const ferry_array_file *file,
                             ferry_block block, void *values, ferry_error *error) {
  ferry_type type = s->stencil->type;
  int64_t first = block.rows.begin * ferry_array_columns(file) + block.columns.begin;
  int64_t count =
      ferry_array_read(file, block, type, values, error) ? block.rows.size * block.columns.size : 0;
  uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(ferry_job_node(s->job)->threads)
  for (int64_t k = 0; k < count; k++)
    sum += ferry_hash_at(first + k, ferry_bits_of(value_at(values, type, k)));
  return sum;
}

/* A block is whole rows, or part of one. */
uint64_t ferry_input_checksum(const ferry_simulation *s, int field, ferry_error *error) {
  ferry_array_file *file = open_input(s, field, error);
  void *values = file ? ferry_allocate(BAND_VALUES, sizeof(double), error) : NULL;
  uint64_t sum = 0;
  if (values) {
    int64_t width = ferry_array_columns(file);
    ferry_chunks rows = ferry_chunks_of_size(ferry_job_share(s->job, ferry_array_rows(file)),
                                             greater(BAND_VALUES / greater(width, 1), 1));
    ferry_chunks columns = ferry_chunks_of_size((ferry_range){0, width}, BAND_VALUES);
    for (int64_t k = 0; k < rows.count * columns.count && !error->status; k++) {
      ferry_block block = {ferry_chunk(rows, k / columns.count),
                           ferry_chunk(columns, k % columns.count)};
      sum += sum_of_block(s, file, block, values, error);
    }
  }
  free(values);
  ferry_array_close(file);
  ferry_job_combine(s->job, &sum, 1, MPI_UINT64_T, MPI_SUM);
  return ferry_job_agree(s->job, error) ? sum : NOT_RECORDED;
}

typedef struct {
  const char *path, *field;
  int axes;
} input_file;

static void refuse_not_finite(void *context, ferry_box box, void *values, ferry_error *error) {
  const input_file *input = context;
  const double *value = values;
  for (int64_t z = box.low[2]; z < box.high[2]; z++)
    for (int64_t y = box.low[1]; y < box.high[1]; y++)
      for (int64_t x = box.low[0]; x < box.high[0]; x++, value++)
        if (!isfinite(*value) && !error->status)
          ferry_error_set(error, FERRY_BAD_INPUT,
                          "%s has a value that is %g in this stencil's precision, at the point %s "
                          "of %s. Give every point a finite one.",
                          input->path, *value,
                          ferry_describe_shape(&(ferry_shape){input->axes, {x, y, z}}).text,
                          input->field);
}

static void read_input(ferry_simulation *s, int first, ferry_error *error) {
  ferry_array_file *file = open_input(s, first, error);
  for (int k = 0; k < components_of(s, first); k++) {
    ferry_field *field = ferry_stepper_field(s->stepper, first + k);
    input_file input = {s->options.inputs[first], field->name, s->stencil->axes};
    if (ferry_field_read_component(field, file, k, components_of(s, first), error) &&
        !isfinite(ferry_field_totals(field, error).sum))
      ferry_field_visit(field, FERRY_F64, refuse_not_finite, &input, error);
  }
  ferry_array_close(file);
}

/* After a restart, the other fields have their values from the checkpoint. */
bool ferry_inputs_load(ferry_simulation *s, ferry_error *error) {
  const ferry_stencil *stencil = s->stencil;
  bool any = false;
  for (int k = 0; k < stencil->field_count && !error->status; k++) {
    int of = stencil->fields[k].of;
    any |= s->takes_input[k];
    if (s->takes_input[k] && s->options.inputs[k])
      read_input(s, k, error);
    if (!s->takes_input[k] && stencil->fields[k].role == FERRY_HISTORY && s->takes_input[of])
      ferry_field_copy(ferry_stepper_field(s->stepper, k), ferry_stepper_field(s->stepper, of),
                       error);
  }
  return any && !s->options.restart ? ferry_stepper_start(s->stepper, s->takes_input, error)
                                    : !error->status;
}
