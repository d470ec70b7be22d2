#include "state.h"

#include "ferry/timer.h"

/* Below this many points for each rank, messages cost more than the work. */
enum { FEWEST_POINTS = 32768 };

static int *copy_ranks(const int *ranks, int count, ferry_error *error) {
  int *copy = ranks ? ferry_allocate(count, sizeof *copy, error) : NULL;
  return copy ? memcpy(copy, ranks, (size_t)count * sizeof *copy) : NULL;
}

static int cells_of(const grid_division *d) {
  return d->axes[0].ranks * d->axes[1].ranks * d->axes[2].ranks;
}

bool copy_division(const ferry_grid *grid, grid_division *copy, ferry_error *error) {
  const grid_division *from = &grid->division;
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
    ferry_division_free(copy);
  return !error->status;
}

ferry_grid *grid_on(const ferry_grid *like, grid_division *division, int halo, ferry_error *error) {
  return ferry_grid_on(like->job, like->axes, division, halo, like->options.path, error);
}

/* Each group of cells goes to the rank of its first. */
static void merge_cells(const ferry_grid *spread, const int *group, grid_division *merged) {
  const grid_axis *axes = merged->axes;
  for (int k = 0; k < cells_of(merged); k++) {
    int cell[AXES] = {k % axes[0].ranks, k / axes[0].ranks % axes[1].ranks,
                      k / axes[0].ranks / axes[1].ranks};
    for (int a = 0; a < AXES; a++)
      cell[a] *= group[a];
    merged->cell_ranks[k] = ferry_cell_rank(&spread->division, cell);
  }
  for (int a = 0; a < AXES; a++) {
    const grid_axis *from = &spread->division.axes[a];
    for (int k = 0; k <= axes[a].ranks; k++)
      axes[a].cuts[k] = ferry_axis_cut(from, (int)lesser((int64_t)k * group[a], from->ranks));
    merged->has_cell &= spread->division.cell[a] % group[a] == 0;
    merged->cell[a] = spread->division.cell[a] / group[a];
  }
}

/* A stage joins pairs along each axis, so no rank hears from more than eight. */
ferry_grid *gathered_grid(const ferry_grid *spread, bool wholly, ferry_error *error) {
  const grid_division *from = &spread->division;
  int64_t points = from->axes[0].points * from->axes[1].points * from->axes[2].points;
  bool is_divided = cells_of(from) > 1 || (wholly && has_loopback(spread));
  if (!is_divided || (!wholly && points / cells_of(from) >= FEWEST_POINTS))
    return NULL;
  grid_division merged = {.has_cell = from->has_cell, .has_one_part = true};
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
    ferry_division_free(&merged);
    return NULL;
  }
  merge_cells(spread, group, &merged);
  return grid_on(spread, &merged, spread->options.halo, error);
}

int64_t field_length(const ferry_grid *grid) {
  return grid && grid->part_count ? grid->parts[0].length : 0;
}

void *take_fields(const ferry_grid *grid, int count, int value_size, char **next) {
  void *first = *next + (field_length(grid) ? grid->parts[0].origin : 0) * value_size;
  *next += count * field_length(grid) * value_size;
  return first;
}

void *field_storage(const ferry_grid *grid, void *field, int value_size) {
  return (char *)field - (field_length(grid) ? grid->parts[0].origin : 0) * value_size;
}

void *allocate_fields(const ferry_device *device, int64_t bytes, ferry_error *error) {
  void *memory = ferry_device_alloc(device, bytes, error);
  if (memory)
    ferry_zero(device, memory, bytes);
  return memory;
}

void exchange(ferry_poisson *s, ferry_exchange *x, ferry_type type, const void *from, void *to,
              ferry_error *error) {
  double start = ferry_now();
  const ferry_field *sent = &(ferry_field){.type = type, .values = (void **)&from};
  const ferry_field *received = &(ferry_field){.type = type, .values = &to};
  ferry_exchange_start(x, &sent, &received, 1, error);
  ferry_exchange_finish(x, error);
  s->facts.halo_seconds += ferry_now() - start;
}

void add_over_ranks(ferry_poisson *s, double *sums, int count) {
  double start = ferry_now();
  ferry_job_combine(s->job, sums, count, MPI_DOUBLE, MPI_SUM);
  s->facts.halo_seconds += ferry_now() - start;
}
