/* Copies of fields, which another thread can write to files while the fields go on changing. */
#include "grid.h"

#include <stdlib.h>
#include <string.h>

/* It has no halos, and blocking queues of its own, which follow it in its memory. */
static ferry_grid *grid_like(const ferry_grid *grid, ferry_error *error) {
  size_t count = (size_t)grid->part_count, bytes = sizeof *grid + count * sizeof(grid_part);
  ferry_grid *like = ferry_allocate(1, bytes + count * sizeof(ferry_queue), error);
  if (!like)
    return NULL;
  memcpy(like, grid, bytes);
  ferry_queue *queues = (ferry_queue *)(like->parts + count);
  for (size_t k = 0; k < count; k++) {
    ferry_box box = grid->parts[k].box;
    queues[k].device = grid->parts[k].queue->device;
    like->parts[k] = (grid_part){&queues[k],
                                 box,
                                 {1, box_size(box, 0), box_size(box, 0) * box_size(box, 1)},
                                 .length = box_points(box) + 1};
  }
  return like;
}

bool ferry_fields_put_aside(const ferry_field *fields, int count, fields_aside *aside) {
  const double spare_bytes = 256 << 20; /* for whatever goes on meanwhile */
  const ferry_grid *grid = fields[0].grid;
  ferry_error error = {0};
  *aside = (fields_aside){grid_like(grid, &error)};
  double points = 0;
  for (int part = 0; part < grid->part_count; part++)
    points = fmax(points, (double)box_points(grid->parts[part].box));
  ferry_job_check_memory(grid->job, points * count * value_bytes(fields[0].type) + spare_bytes, 0,
                         "a copy", &error);
  for (int k = 0; k < count && !error.status; k++) {
    ferry_field *copy = aside->fields[k] = ferry_field_create(aside->grid, fields[k].type, &error);
    for (int part = 0; copy && part < grid->part_count; part++) {
      ferry_box box = grid->parts[part].box;
      if (!box_is_empty(box))
        ferry_copy_field_box(&fields[k], part, ferry_field_view(copy, part, box), box, false);
    }
    if (copy)
      copy->name = fields[k].name;
  }
  return ferry_job_settle(grid->job, &error);
}

void ferry_fields_aside_destroy(fields_aside *aside) {
  for (int k = 0; k < FERRY_MOST_FIELDS; k++)
    ferry_field_destroy(aside->fields[k]);
  free(aside->grid);
}
