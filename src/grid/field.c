/* A field's memory, and its totals. */
#include "grid.h"

#include <stdlib.h>

bool ferry_field_exists(const ferry_field *field, ferry_error *error) {
  return field || ferry_fail(error, FERRY_BAD_INPUT, "a field is NULL.");
}

bool ferry_check_real_type(ferry_type type, ferry_error *error) {
  return type == FERRY_F64 || type == FERRY_F32 ||
         ferry_fail(error, FERRY_BAD_INPUT, "a field's values are FERRY_F64 or FERRY_F32, not %d.",
                    type);
}

static void allocate_part(void *context, int index, ferry_error *error) {
  ferry_field *field = context;
  const grid_part *part = &field->grid->parts[index];
  int64_t size = value_bytes(field->type);
  char *storage = ferry_device_alloc(part->device, part->length * size, error);
  if (storage) {
    ferry_zero(part->device, storage, part->length * size);
    field->values[index] = storage + part->origin * size;
  }
}

ferry_field *ferry_field_create(ferry_grid *grid, ferry_type type, ferry_error *error) {
  if (!grid) {
    ferry_error_set(error, FERRY_BAD_INPUT, "a field needs a grid, not NULL.");
    return NULL;
  }
  double values = 0; /* for each of the job's devices, of which a small share leaves some idle */
  for (int k = 0; k < grid->part_count; k++)
    values = fmax(values, (double)grid->parts[k].length);
  ferry_check_real_type(type, error);
  if (!ferry_job_check_memory(grid->job, values * value_bytes(type), 0, "a field", error))
    return NULL;

  ferry_field *field =
      ferry_allocate(1, sizeof *field + (size_t)grid->part_count * sizeof(void *), error);
  if (field) {
    *field = (ferry_field){grid, type, (void **)(field + 1)};
    ferry_for_parts(grid->job, grid->part_count, allocate_part, field, error);
  }
  if (ferry_job_agree(grid->job, error))
    return field;
  ferry_field_destroy(field);
  return NULL;
}

void ferry_field_destroy(ferry_field *field) {
  for (int k = 0; field && k < field->grid->part_count; k++) {
    const grid_part *part = &field->grid->parts[k];
    if (field->values[k])
      ferry_device_free(part->device,
                        (char *)field->values[k] - part->origin * value_bytes(field->type));
  }
  free(field);
}

static void *values_of(const ferry_field *field, ferry_type type, int part) {
  bool has_them = field && field->type == type && part >= 0 && part < field->grid->part_count;
  return has_them ? field->values[part] : NULL;
}

double *ferry_field_f64(const ferry_field *field, int part) {
  return values_of(field, FERRY_F64, part);
}

float *ferry_field_f32(const ferry_field *field, int part) {
  return values_of(field, FERRY_F32, part);
}

grid_view ferry_field_view(const ferry_field *field, int index, ferry_box box) {
  const grid_part *part = &field->grid->parts[index];
  grid_view whole = {
      field->values[index], field->type, {part->stride[0], part->stride[1], part->stride[2]}};
  return view_from(whole, part->box, box);
}

typedef struct {
  const ferry_field *field;
  ferry_totals parts[FERRY_MOST_DEVICES];
} totalling;

const team_sums *ferry_part_sums(grid_part *part, ferry_error *error) {
  if (part->sums.on_host || team_sums_create(&part->sums, part->device, error))
    return &part->sums;
  team_sums_destroy(&part->sums, part->device);
  part->sums = (team_sums){0};
  return NULL;
}

static void total_part(void *context, int index, ferry_error *error) {
  totalling *t = context;
  grid_part *part = &t->field->grid->parts[index];
  if (ferry_part_sums(part, error))
    t->parts[index] = ferry_box_totals(part->device, ferry_field_view(t->field, index, part->box),
                                       part->box, &part->sums);
}

ferry_totals ferry_field_totals(const ferry_field *field, ferry_error *error) {
  const ferry_totals unknown = {NAN, NAN, NAN};
  if (!ferry_field_exists(field, error))
    return unknown;
  const ferry_grid *grid = field->grid;
  totalling t = {field};
  ferry_for_parts(grid->job, grid->part_count, total_part, &t, error);
  if (!ferry_job_agree(grid->job, error))
    return unknown;

  enum { MOST, MINUS_LEAST, HAS_NAN, MAXIMA }; /* MPI_MAX may drop a NaN */
  double sum = 0, maxima[MAXIMA] = {-INFINITY, -INFINITY, 0};
  for (int k = 0; k < grid->part_count; k++) {
    sum += t.parts[k].sum;
    maxima[MOST] = fmax(maxima[MOST], t.parts[k].most);
    maxima[MINUS_LEAST] = fmax(maxima[MINUS_LEAST], -t.parts[k].least);
    maxima[HAS_NAN] += isnan(t.parts[k].most) != 0;
  }
  ferry_job_combine(grid->job, maxima, MAXIMA, MPI_DOUBLE, MPI_MAX);
  sum = ferry_job_sum(grid->job, sum);
  return maxima[HAS_NAN] ? unknown : (ferry_totals){sum, -maxima[MINUS_LEAST], maxima[MOST]};
}
