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
  char *storage = ferry_device_alloc(part->queue->device, part->length * size, error);
  if (storage) {
    ferry_zero(part->queue, storage, part->length * size);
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
  if (ferry_job_settle(grid->job, error))
    return field;
  ferry_field_destroy(field);
  return NULL;
}

void ferry_field_destroy(ferry_field *field) {
  for (int k = 0; field && k < field->grid->part_count; k++) {
    const grid_part *part = &field->grid->parts[k];
    if (field->values[k])
      ferry_device_free(part->queue->device,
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

static void total_part(void *field, int index, double *totals, ferry_error *error) {
  (void)error;
  const grid_part *part = &((const ferry_field *)field)->grid->parts[index];
  ferry_box_totals(part->queue, ferry_field_view(field, index, part->box), part->box, totals);
}

ferry_totals ferry_field_totals(const ferry_field *field, ferry_error *error) {
  double totals[FERRY_MOST_REDUCED];
  if (!ferry_field_exists(field, error) || !ferry_job_settle(field->grid->job, error) ||
      !ferry_total_parts(field->grid, (ferry_reduction){"+<>"}, total_part, (void *)field, totals,
                         error))
    return (ferry_totals){NAN, NAN, NAN};
  return (ferry_totals){totals[0], totals[1], totals[2]};
}
