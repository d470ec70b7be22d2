/* A grid's options, its decomposition, and the layout of its parts in memory. */
#include "grid.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const double most_points = 1e16; /* far beyond any machine, and safe from overflow */

enum { CACHE_LINE = 32, VECTOR_VALUES = 4 }; /* in f32 values, and so aligned for f64 too */

static void lay_out(grid_part *part, const int *halo) {
  /* Rows start on a cache line, unless they are so short that padding would be most of them. */
  int64_t row = box_size(part->box, 0) + 2 * (int64_t)halo[0];
  int64_t *stride = part->stride;
  stride[0] = 1;
  stride[1] = rounded_up(row, row >= 8 * (int64_t)CACHE_LINE ? CACHE_LINE : VECTOR_VALUES);
  stride[2] = stride[1] * (box_size(part->box, 1) + 2 * (int64_t)halo[1]);
  int64_t before = halo[0] + halo[1] * stride[1] + halo[2] * stride[2];
  int64_t all = stride[2] * (box_size(part->box, 2) + 2 * (int64_t)halo[2]);
  part->origin = rounded_up(before + FIELD_SLACK, CACHE_LINE);
  part->length = rounded_up(part->origin - before + all + halo[0] + FIELD_SLACK, CACHE_LINE);
}

void ferry_grid_set_halo(ferry_grid *grid, int halo) {
  grid->options.halo = halo;
  for (int a = 0; a < grid->axes; a++)
    grid->halo[a] = halo;
  for (int k = 0; k < grid->part_count; k++)
    lay_out(&grid->parts[k], grid->halo);
}

ferry_grid *ferry_grid_on(const ferry_job *job, int axes, grid_decomposition *decomposition,
                          int halo, halo_paths paths, ferry_error *error) {
  ferry_box subdomain = {0}, boxes[FERRY_MOST_DEVICES];
  if (decomposition->has_cell)
    subdomain = ferry_cell_box(decomposition, decomposition->cell);
  int devices = decomposition->has_one_part ? 1 : ferry_job_device_count(job);
  int count = decomposition->has_cell ? ferry_split_subdomain(subdomain, devices, boxes) : 0;
  ferry_grid *grid = NULL;
  if (ferry_thread_pool_reserve(ferry_job_thread_pool(job), count, error))
    grid = ferry_allocate(1, sizeof *grid + (size_t)count * sizeof(grid_part), error);
  if (!grid) {
    ferry_decomposition_free(decomposition);
    return NULL;
  }

  *grid = (ferry_grid){.job = job,
                       .options = {.share = &grid->subdomain},
                       .axes = axes,
                       .decomposition = *decomposition,
                       .subdomain = subdomain,
                       .spacing = {1, 1, 1},
                       .part_count = count};
  for (int64_t a = 0; a < axes; a++) {
    grid->options.size[a] = decomposition->axes[a].points;
    grid->options.ranks[a] = decomposition->axes[a].ranks;
    grid->options.sides[2 * a] = decomposition->axes[a].low;
    grid->options.sides[2 * a + 1] = decomposition->axes[a].high;
  }
  for (int k = 0; k < count; k++)
    grid->parts[k] = (grid_part){.queue = ferry_job_queue(job, k), .box = boxes[k]};
  ferry_grid_set_halo(grid, halo);
  ferry_grid_set_paths(grid, paths);
  return grid;
}

typedef struct {
  char text[72];
} list_text;

/* "30 x 20" */
static list_text product_text(const int64_t *counts, int axes) {
  list_text list = {""};
  for (int a = 0, length = 0; a < axes; a++)
    length += sprintf(list.text + length, a ? " x %" PRId64 : "%" PRId64, counts[a]);
  return list;
}

static bool check_axis(const ferry_grid_options *options, int64_t a, int axes, ferry_error *error) {
  char name = "xyz"[a];
  ferry_side low = options->sides[2 * a], high = options->sides[2 * a + 1];
  if (a < axes ? options->size[a] < 1 : options->size[a] != 0)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "a grid cannot have the size %s. Give nx, then ny and nz if it has them.",
                      product_text(options->size, AXES).text);
  if (options->ranks[a] < 0 || (a >= axes && options->ranks[a] > 1))
    return ferry_fail(error, FERRY_BAD_INPUT, "the grid cannot have %d ranks along %c.",
                      options->ranks[a], name);
  if (options->ranks[a] && options->share)
    return ferry_fail(error, FERRY_BAD_INPUT, "give a grid its `ranks` or a `share`, not both.");
  if ((unsigned)low > FERRY_FIXED || (unsigned)high > FERRY_FIXED)
    return ferry_fail(error, FERRY_BAD_INPUT, "the grid has no such side along %c.", name);
  return a >= axes || (low == FERRY_PERIODIC) == (high == FERRY_PERIODIC) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "along %c, a periodic side faces another kind. The order is west, east, south, "
                    "north, bottom, top.",
                    name);
}

/* Collective. */
static bool check_ranks_agree(const ferry_job *job, const ferry_grid_options *options,
                              ferry_error *error) {
  enum { SIZE, HALO, SIDES, RANKS, SHARE, PATH, OPTIONS };
  static const char *const differences[] = {
      [SIZE] = ".size differs. Give all that of the whole grid. Do all nodes see the same files?",
      [HALO] = ".halo differs. Give all the same width.",
      [SIDES] = ".sides differ. Give all the sides of the whole grid.",
      [RANKS] = ".ranks differ. Give all the same process grid.",
      [SHARE] = ".share is NULL on only some. Give a rank without points an empty box.",
      [PATH] = ".path differs. Give all the same one."};
  uint64_t digests[OPTIONS] = {
      [HALO] = (uint64_t)options->halo, [SHARE] = !options->share, [PATH] = options->path};
  for (int k = 0; k < 2 * AXES; k++)
    digests[SIDES] += ferry_hash_at(k, side_or_fixed(options->sides[k]));
  for (int a = 0; a < AXES; a++) {
    digests[SIZE] += ferry_hash_at(a, (uint64_t)options->size[a]);
    digests[RANKS] += ferry_hash_at(a, (uint64_t)options->ranks[a]);
  }
  uint64_t all = 0;
  for (int k = 0; k < OPTIONS; k++)
    all += ferry_hash_at(k, digests[k]);
  if (ferry_ranks_match(job, all))
    return true;
  int k = 0;
  while (k < OPTIONS - 1 && ferry_ranks_match(job, digests[k]))
    k++;
  return ferry_fail(error, FERRY_BAD_INPUT, "the ranks describe different grids: %s",
                    differences[k]);
}

/* Collective. */
static bool check_options(const ferry_job *job, const ferry_grid_options *options, int axes,
                          ferry_error *error) {
  double points = 1;
  for (int64_t a = 0; a < AXES; a++) {
    check_axis(options, a, axes, error);
    points *= a < axes ? (double)options->size[a] + 2.0 * options->halo : 1;
  }
  if (options->halo < 0 || (unsigned)options->path > FERRY_HALOS_SHARED)
    ferry_error_set(error, FERRY_BAD_INPUT, "a grid cannot have a halo of %d with the path %d.",
                    options->halo, options->path);
  if (points > most_points)
    ferry_error_set(error, FERRY_CANNOT_RUN,
                    "a grid of %s points, with a halo of %d, is too large for any memory.",
                    product_text(options->size, axes).text, options->halo);
  return ferry_job_agree(job, error) && check_ranks_agree(job, options, error);
}

static bool refuse_decomposition(const ferry_grid_options *options, int axes, int ranks,
                                 ferry_error *error) {
  int64_t asked[AXES] = {options->ranks[0], options->ranks[1], options->ranks[2]};
  list_text size = product_text(options->size, axes), wish = product_text(asked, axes);
  double product = 1;
  for (int a = 0; a < AXES; a++)
    product *= a < axes ? (double)asked[a] : 1;
  if (product == 0)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "no process grid of %d ranks%s gives each a part of %s points. Use fewer "
                      "ranks.",
                      ranks, asked[0] || asked[1] || asked[2] ? ", as it was asked for," : "",
                      size.text);
  if (product != ranks)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "the process grid %s needs %.0f ranks, but the job has %d. Change one of "
                      "them.",
                      wish.text, product, ranks);
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "the process grid %s leaves a rank with nothing: there are only %s points. Use "
                    "fewer ranks along that side.",
                    wish.text, size.text);
}

/* Collective. */
static bool divide(const ferry_job *job, const ferry_grid_options *options, int axes,
                   grid_decomposition *decomposition, ferry_error *error) {
  ferry_box subdomain = {{0, 0, 0}, {1, 1, 1}};
  for (int64_t a = 0; a < AXES; a++) {
    decomposition->axes[a] = a >= axes
                                 ? (grid_axis){.points = 1, .low = FERRY_FIXED, .high = FERRY_FIXED}
                                 : (grid_axis){.points = options->size[a],
                                               .low = side_or_fixed(options->sides[2 * a]),
                                               .high = side_or_fixed(options->sides[2 * a + 1]),
                                               .ranks = options->ranks[a]};
    if (a < axes && options->share) {
      subdomain.low[a] = options->share->low[a];
      subdomain.high[a] = options->share->high[a];
    }
  }
  if (options->share)
    return ferry_divide_as_given(job, subdomain, decomposition, error);
  if (!ferry_divide_evenly(decomposition->axes, ferry_job_ranks(job)))
    return refuse_decomposition(options, axes, ferry_job_ranks(job), error);
  ferry_take_cell(decomposition, ferry_job_rank(job));
  return true;
}

ferry_grid *ferry_grid_create(const ferry_job *job, const ferry_grid_options *options,
                              ferry_error *error) {
  int axes = options->size[2] ? 3 : options->size[1] ? 2 : 1;
  grid_decomposition decomposition = {0};
  if (!check_options(job, options, axes, error) ||
      !divide(job, options, axes, &decomposition, error) || !ferry_job_open_queues(job, error)) {
    ferry_decomposition_free(&decomposition);
    return NULL;
  }
  bool loopback = ferry_read_loopback(job, &decomposition, error);
  halo_paths paths = ferry_choose_paths(job, &decomposition, loopback, options->path, error);
  ferry_grid *grid = ferry_grid_on(job, axes, &decomposition, options->halo, paths, error);
  if (ferry_job_agree(job, error))
    return grid;
  ferry_grid_destroy(grid);
  return NULL;
}

void ferry_grid_destroy(ferry_grid *grid) {
  if (!grid)
    return;
  ferry_exchange_destroy(grid->halos);
  ferry_decomposition_free(&grid->decomposition);
  free(grid);
}

const ferry_grid_options *ferry_grid_describe(const ferry_grid *grid) {
  static const ferry_box nothing;
  static const ferry_grid_options none = {.share = &nothing};
  return grid ? &grid->options : &none;
}

ferry_shape ferry_grid_shape(const ferry_grid *grid) {
  ferry_shape shape = {grid->axes};
  for (int a = 0; a < grid->axes; a++)
    shape.size[grid->axes - 1 - a] = grid->options.size[a];
  return shape;
}

int ferry_grid_parts(const ferry_grid *grid) {
  return grid ? grid->part_count : 0;
}

ferry_part ferry_grid_part(const ferry_grid *grid, int index) {
  ferry_part part = {omp_get_initial_device()};
  for (int a = 0; a < AXES && index >= 0 && index < ferry_grid_parts(grid); a++) {
    part.device = grid->parts[index].queue->device->id;
    part.first[a] = grid->parts[index].box.low[a];
    part.size[a] = box_size(grid->parts[index].box, a);
    part.stride[a] = grid->parts[index].stride[a];
  }
  return part;
}
