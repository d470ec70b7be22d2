/* The installed calls that move points between parts. */
#include "grid.h"

static bool check_fields(ferry_field *const *fields, int count, ferry_error *error) {
  if (count < 1 || count > FERRY_MOST_FIELDS)
    return ferry_fail(error, FERRY_BAD_INPUT, "an exchange takes 1 to %d fields, not %d.",
                      FERRY_MOST_FIELDS, count);
  for (int k = 0; k < count; k++)
    if (!fields[k] || fields[k]->grid != fields[0]->grid)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "field %d of an exchange is NULL, or on another grid than field 0.", k);
  for (int k = 0; k < count; k++)
    if (fields[k]->region)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "field %d of an exchange is regional, and has no halo.", k);
  return !fields[0]->grid->in_flight_count ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "a grid's halos are already under way. Call ferry_halos_end first, or give "
                    "all the fields to one ferry_halos_begin.");
}

/* Collective, when the fields need more room than any before. An earlier error does not count. */
static bool make_room(ferry_grid *grid, int point_bytes, ferry_error *error) {
  if (grid->halos && ferry_exchange_room(grid->halos) >= point_bytes)
    return true;
  ferry_error own = {0};
  ferry_exchange_destroy(grid->halos);
  grid->halos = ferry_exchange_create(grid, grid, point_bytes, &own);
  return grid->halos || ferry_fail(error, own.status, "%s", own.message);
}

/* But not for the caller's own kernels, which may work on the interior meanwhile. */
static void wait_for_parts(const ferry_grid *grid, ferry_error *error) {
  for (int k = 0; k < grid->part_count; k++)
    ferry_queue_wait(grid->parts[k].queue, error);
}

void ferry_halos_begin(ferry_field *const *fields, int count, ferry_error *error) {
  if (!check_fields(fields, count, error))
    return;
  ferry_grid *grid = fields[0]->grid;
  for (int k = 0; k < count; k++)
    grid->in_flight[k] = fields[k];
  ferry_job_wait(grid->job, error);
  if (!make_room(grid, ferry_point_bytes(grid->in_flight, count), error))
    return;
  grid->in_flight_count = count;
  ferry_exchange_start(grid->halos, (exchange_load){grid->in_flight, grid->in_flight, count},
                       false);
  wait_for_parts(grid, error);
}

void ferry_halos_end(ferry_grid *grid, ferry_error *error) {
  if (!grid || !grid->in_flight_count) {
    ferry_error_set(error, FERRY_BAD_INPUT, "ferry_halos_end has no ferry_halos_begin before it.");
    return;
  }
  ferry_exchange_finish(grid->halos);
  wait_for_parts(grid, error);
  grid->in_flight_count = 0;
}

static bool check_alike(const ferry_field *to, const ferry_field *from, ferry_error *error) {
  bool alike = to->type == from->type && to->grid->job == from->grid->job;
  for (int a = 0; a < AXES; a++)
    alike &= to->grid->options.size[a] == from->grid->options.size[a];
  if (to->region || from->region)
    return ferry_fail(error, FERRY_BAD_INPUT, "copy a regional field by ferry_field_get and _set.");
  return alike || ferry_fail(error, FERRY_BAD_INPUT,
                             "a field can be copied only to one of the same type, job and size.");
}

bool ferry_field_copy(ferry_field *to, const ferry_field *from, ferry_error *error) {
  if (!ferry_field_exists(to, error) || !ferry_field_exists(from, error))
    return false;
  ferry_grid *target = to->grid;
  check_alike(to, from, error);
  if (!ferry_job_settle(target->job, error))
    return false;
  ferry_exchange *exchange =
      ferry_exchange_create(from->grid, target, value_bytes(to->type), error);
  if (exchange) {
    const ferry_field *filled = to;
    ferry_exchange_start(exchange, (exchange_load){&from, &filled, 1}, false);
    /* Within one grid, the exchange brings only the halos. */
    for (int k = 0; from->grid == target && from != to && k < target->part_count; k++)
      ferry_copy_box(target->parts[k].queue, ferry_field_view(to, k, target->parts[k].box),
                     ferry_field_view(from, k, target->parts[k].box), target->parts[k].box);
    ferry_exchange_finish(exchange);
  }
  bool copied = ferry_job_settle(target->job, error);
  ferry_exchange_destroy(exchange);
  return copied;
}
