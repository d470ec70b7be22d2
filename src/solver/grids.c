#include "state.h"

/* Below this many points for each rank, messages cost more than the work. */
enum { FEWEST_POINTS = 32768 };

static int *copy_ranks(const int *ranks, int count, ferry_error *error) {
  int *copy = ranks ? ferry_allocate(count, sizeof *copy, error) : NULL;
  return copy ? memcpy(copy, ranks, (size_t)count * sizeof *copy) : NULL;
}

static int cells_of(const grid_decomposition *d) {
  return d->axes[0].ranks * d->axes[1].ranks * d->axes[2].ranks;
}

bool copy_decomposition(const ferry_grid *grid, grid_decomposition *copy, ferry_error *error) {
  const grid_decomposition *from = &grid->decomposition;
  *copy = *from;
  copy->has_one_part = true;
  copy->cell_ranks = copy_ranks(from->cell_ranks, cells_of(from), error);
  for (int a = 0; a < AXES; a++) {
    grid_axis *axis = &copy->axes[a];
    copy->line_ranks[a] = copy_ranks(from->line_ranks[a], axis->ranks, error);
    axis->cuts = ferry_allocate(axis->ranks + 1, sizeof *axis->cuts, error);
    for (int k = 0; axis->cuts && k <= axis->ranks; k++)
      axis->cuts[k] = ferry_axis_cut(&from->axes[a], k);
  }
  if (error->status)
    ferry_decomposition_free(copy);
  return !error->status;
}

ferry_grid *grid_on(const ferry_grid *like, grid_decomposition *decomposition, int halo,
                    ferry_error *error) {
  return ferry_grid_on(like->job, like->axes, decomposition, halo, like->paths, error);
}

/* Each group of cells goes to the rank of its first. */
static void merge_cells(const ferry_grid *spread, const int *group, grid_decomposition *merged) {
  const grid_axis *axes = merged->axes;
  for (int k = 0; k < cells_of(merged); k++) {
    int cell[AXES] = {k % axes[0].ranks, k / axes[0].ranks % axes[1].ranks,
                      k / axes[0].ranks / axes[1].ranks};
    for (int a = 0; a < AXES; a++)
      cell[a] *= group[a];
    merged->cell_ranks[k] = ferry_cell_rank(&spread->decomposition, cell);
  }
  for (int a = 0; a < AXES; a++) {
    const grid_axis *from = &spread->decomposition.axes[a];
    for (int k = 0; k <= axes[a].ranks; k++)
      axes[a].cuts[k] = ferry_axis_cut(from, (int)lesser((int64_t)k * group[a], from->ranks));
    merged->has_cell &= spread->decomposition.cell[a] % group[a] == 0;
    merged->cell[a] = spread->decomposition.cell[a] / group[a];
  }
}

/* A stage joins pairs along each axis, so no rank hears from more than eight. */
ferry_grid *gathered_grid(const ferry_grid *spread, bool wholly, ferry_error *error) {
  const grid_decomposition *from = &spread->decomposition;
  int64_t points = from->axes[0].points * from->axes[1].points * from->axes[2].points;
  bool is_divided = cells_of(from) > 1 || (wholly && has_loopback(spread));
  if (!is_divided || (!wholly && points / cells_of(from) >= FEWEST_POINTS))
    return NULL;
  grid_decomposition merged = {.has_cell = from->has_cell, .has_one_part = true};
  int group[AXES];
  for (int a = 0; a < AXES; a++) {
    grid_axis *axis = &merged.axes[a];
    *axis = from->axes[a];
    axis->loopback = false;
    group[a] = wholly ? axis->ranks : 2;
    axis->ranks = (int)groups_of(axis->ranks, group[a]);
    axis->cuts = ferry_allocate(axis->ranks + 1, sizeof *axis->cuts, error);
  }
  merged.cell_ranks = ferry_allocate(cells_of(&merged), sizeof *merged.cell_ranks, error);
  if (error->status) {
    ferry_decomposition_free(&merged);
    return NULL;
  }
  merge_cells(spread, group, &merged);
  return grid_on(spread, &merged, spread->options.halo, error);
}

int64_t field_length(const ferry_grid *grid) {
  return grid && grid->part_count ? grid->parts[0].length : 0;
}

ferry_grid *fine_grid(const ferry_poisson *s, halo_kind halos, ferry_error *error) {
  grid_decomposition decomposition;
  if (!copy_decomposition(s->domain, &decomposition, error))
    return NULL;
  for (int side = 0; side < 2 * s->axes; side++) {
    grid_axis *axis = &decomposition.axes[side / 2];
    ferry_bc kind = s->options.sides[side];
    *(side % 2 ? &axis->high : &axis->low) = kind == FERRY_BC_PERIODIC && axis->points > 1
                                                 ? FERRY_PERIODIC
                                             : kind == FERRY_BC_NEUMANN ? halos.neumann
                                                                        : FERRY_FIXED;
  }
  ferry_grid *grid = grid_on(s->domain, &decomposition, halos.halo, error);
  ferry_grid_follow_inputs(grid, s->metric.coordinates);
  for (int a = 0; grid && a < s->axes; a++) {
    grid->spacing[a] = s->facts.spacing[a];
    grid->origin[a] = s->metric.low_side[a] + (s->options.cells ? grid->spacing[a] / 2 : 0);
  }
  return grid;
}

void *take_bytes(layout *m, int64_t bytes) {
  char *first = m->base ? m->base + m->bytes : NULL;
  m->bytes += rounded_up(bytes, 128);
  return first;
}

void *take_fields(layout *m, const ferry_grid *grid, int count, int value_size) {
  char *first = take_bytes(m, count * field_length(grid) * value_size);
  return first && field_length(grid) ? first + grid->parts[0].origin * value_size : first;
}

void *field_storage(const ferry_grid *grid, void *field, int value_size) {
  return (char *)field - (field_length(grid) ? grid->parts[0].origin : 0) * value_size;
}

void *allocate_fields(ferry_queue *queue, int64_t bytes, ferry_error *error) {
  void *memory = ferry_device_alloc(queue->device, bytes, error);
  if (memory)
    ferry_zero(queue, memory, bytes);
  return memory;
}

void zero_field(const ferry_poisson *s, const ferry_grid *grid, void *field) {
  int size = value_bytes(s->options.type);
  ferry_zero(s->queue, field_storage(grid, field, size), field_length(grid) * size);
}

void exchange(ferry_poisson *s, field_move move) {
  with_halos(s->domain, move, (halo_overlap){.seconds = &s->facts.halo_seconds}, NULL);
}

void fill_halos(ferry_poisson *s, void *field) {
  exchange(s, (field_move){s->fine.halos, s->options.type, field, field});
}
