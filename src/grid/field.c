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

/* A part's values, and the place of its first point among them. */
static int64_t length_of(const grid_part *part, const ferry_region *region) {
  return region ? box_points(ferry_region_layout(*region, part->box)) + 1 : part->length;
}

static int64_t origin_of(const ferry_field *field, int part) {
  return field->region ? 0 : field->grid->parts[part].origin;
}

static void allocate_part(void *context, int index, ferry_error *error) {
  ferry_field *field = context;
  const grid_part *part = &field->grid->parts[index];
  int64_t size = value_bytes(field->type),
          bytes = rounded_up(length_of(part, field->region) * size, 16);
  char *storage = ferry_device_alloc(part->queue->device, bytes, error);
  if (storage) {
    ferry_zero(part->queue, storage, bytes);
    field->values[index] = storage + origin_of(field, index) * size;
  }
}

ferry_field *ferry_field_create(ferry_grid *grid, ferry_type type, ferry_error *error) {
  return ferry_field_create_in(grid, type, NULL, error);
}

ferry_field *ferry_field_create_in(ferry_grid *grid, ferry_type type, const ferry_region *region,
                                   ferry_error *error) {
  if (!grid) {
    ferry_error_set(error, FERRY_BAD_INPUT, "a field needs a grid, not NULL.");
    return NULL;
  }
  double values =
      0; /* for each of the job's devices, of which a small subdomain leaves some idle */
  for (int k = 0; k < grid->part_count; k++)
    values = fmax(values, (double)length_of(&grid->parts[k], region));
  ferry_check_real_type(real_type_for(type), error);
  if (region && values > INT_MAX)
    ferry_error_set(
        error, FERRY_CANNOT_RUN,
        "a device would hold 2^31 points or more of a regional field. Use more devices.");
  if (!ferry_job_check_memory(grid->job, values * value_bytes(type), 0, "a field", error))
    return NULL;

  ferry_field *field =
      ferry_allocate(1, sizeof *field + (size_t)grid->part_count * sizeof(void *), error);
  if (field) {
    *field = (ferry_field){grid, type, (void **)(field + 1), .region = region};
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
                        (char *)field->values[k] - origin_of(field, k) * value_bytes(field->type));
  }
  free(field);
}

static void *values_of(const ferry_field *field, ferry_type type, int part) {
  bool has_them =
      field && !field->region && field->type == type && part >= 0 && part < field->grid->part_count;
  return has_them ? field->values[part] : NULL;
}

double *ferry_field_f64(const ferry_field *field, int part) {
  return values_of(field, FERRY_F64, part);
}

float *ferry_field_f32(const ferry_field *field, int part) {
  return values_of(field, FERRY_F32, part);
}

uint8_t *ferry_field_u8(const ferry_field *field, int part) {
  return values_of(field, FERRY_U8, part);
}

static void total_part(void *field, int index, double *totals, ferry_error *error) {
  (void)error;
  const grid_part *part = &((const ferry_field *)field)->grid->parts[index];
  field_pieces pieces = ferry_field_pieces(field, index);
  int64_t zeros = box_points(part->box);
  for (int k = 0; k < pieces.count; k++)
    zeros -= box_points(pieces.boxes[k]);
  for (int n = 0; n < 3; n++)
    totals[n] = zeros ? 0 : ferry_empty_total("+<>"[n]);
  for (int k = 0; k < pieces.count; k++) {
    if (box_is_empty(pieces.boxes[k]))
      continue;
    double own[3];
    ferry_box_totals(part->queue, pieces.views[k], pieces.boxes[k], own);
    for (int n = 0; n < 3; n++)
      totals[n] = ferry_joined("+<>"[n], totals[n], own[n]);
  }
}

ferry_totals ferry_field_totals(const ferry_field *field, ferry_error *error) {
  double totals[FERRY_MOST_REDUCED];
  if (!ferry_field_exists(field, error) || !ferry_job_settle(field->grid->job, error) ||
      !ferry_total_parts(field->grid, (ferry_reduction){"+<>"}, total_part, (void *)field, totals,
                         error))
    return (ferry_totals){NAN, NAN, NAN};
  return (ferry_totals){totals[0], totals[1], totals[2]};
}
