/* A decomposition that the caller's program has made, of which each rank knows only its own box.
 *
 * The boxes along the grid's three edges give the cuts. In any usual order of ranks, they give
 * every cell's rank too, so no rank needs a list of all the others. */
#include "grid.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  int64_t low, rank;
} line_entry;

static int by_low(const void *a, const void *b) {
  int64_t first = ((const line_entry *)a)->low, second = ((const line_entry *)b)->low;
  return (first > second) - (first < second);
}

static bool refuse(const ferry_job *job, ferry_box box, const char *fault, ferry_error *error) {
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "rank %d's subdomain, from (%" PRId64 ", %" PRId64 ", %" PRId64
                    ") up to (%" PRId64 ", %" PRId64 ", %" PRId64
                    "), %s. The subdomains must fill the grid, with cuts "
                    "that run right through it. Lists run x first, and `high` is not included.",
                    ferry_job_rank(job), box.low[0], box.low[1], box.low[2], box.high[0],
                    box.high[1], box.high[2], fault);
}

static bool find_cuts(const ferry_job *job, ferry_box subdomain, int a,
                      grid_decomposition *decomposition, ferry_error *error) {
  grid_axis *axis = &decomposition->axes[a];
  int on_edge =
      decomposition->has_cell && !subdomain.low[(a + 1) % AXES] && !subdomain.low[(a + 2) % AXES];
  int place = 0;
  axis->ranks = (int)ferry_job_sum(job, on_edge);
  MPI_Request request;
  MPI_Iscan(&on_edge, &place, 1, MPI_INT, MPI_SUM, ferry_job_private_comm(job), &request);
  ferry_wait_all(job, 1, &request);

  line_entry *line = ferry_allocate(axis->ranks, sizeof *line, error);
  axis->cuts = ferry_allocate(axis->ranks + 1, sizeof *axis->cuts, error);
  decomposition->line_ranks[a] = ferry_allocate(axis->ranks, sizeof(int), error);
  if (ferry_job_agree(job, error)) {
    if (on_edge)
      line[place - 1] = (line_entry){subdomain.low[a], ferry_job_rank(job)};
    ferry_job_combine(job, line, 2 * axis->ranks, MPI_INT64_T, MPI_SUM);
    qsort(line, (size_t)axis->ranks, sizeof *line, by_low);
    for (int k = 0; k < axis->ranks; k++) {
      axis->cuts[k] = k ? line[k].low : 0;
      decomposition->line_ranks[a][k] = (int)line[k].rank;
    }
    axis->cuts[axis->ranks] = axis->points;
  }
  free(line);
  return !error->status;
}

static void find_own_cell(const ferry_job *job, ferry_box subdomain,
                          grid_decomposition *decomposition, ferry_error *error) {
  for (int a = 0; a < AXES; a++) {
    const grid_axis *axis = &decomposition->axes[a];
    int cell = decomposition->cell[a] = ferry_axis_cell(axis, subdomain.low[a]);
    if (!axis->ranks || axis->cuts[cell] != subdomain.low[a] ||
        axis->cuts[cell + 1] != subdomain.high[a])
      refuse(job, subdomain, "does not line up with the others", error);
  }
}

/* For ranks in an unusual order. */
static bool list_all_ranks(const ferry_job *job, ferry_box subdomain,
                           grid_decomposition *decomposition, int cells, ferry_error *error) {
  int *ranks = decomposition->cell_ranks = ferry_allocate(cells, sizeof *ranks, error);
  if (!ferry_job_agree(job, error))
    return false;
  const int *cell = decomposition->cell;
  if (decomposition->has_cell)
    ranks[cell[0] + decomposition->axes[0].ranks *
                        (cell[1] + decomposition->axes[1].ranks * cell[2])] = ferry_job_rank(job);
  ferry_job_combine(job, ranks, cells, MPI_INT, MPI_MAX);
  if (decomposition->has_cell && ferry_cell_rank(decomposition, cell) != ferry_job_rank(job))
    refuse(job, subdomain, "is another rank's too", error);
  return ferry_job_agree(job, error);
}

bool ferry_divide_as_given(const ferry_job *job, ferry_box subdomain,
                           grid_decomposition *decomposition, ferry_error *error) {
  decomposition->has_cell = true;
  for (int a = 0; a < AXES; a++)
    decomposition->has_cell &= subdomain.low[a] != subdomain.high[a];
  for (int a = 0; a < AXES && decomposition->has_cell; a++)
    if (subdomain.low[a] < 0 || subdomain.high[a] < subdomain.low[a] ||
        subdomain.high[a] > decomposition->axes[a].points)
      refuse(job, subdomain, "does not lie within the grid", error);

  double cells = 1, owners = ferry_job_sum(job, decomposition->has_cell);
  for (int a = 0; a < AXES; a++) {
    if (!find_cuts(job, subdomain, a, decomposition, error))
      return false;
    cells *= decomposition->axes[a].ranks;
  }
  if (decomposition->has_cell)
    find_own_cell(job, subdomain, decomposition, error);
  if (!ferry_job_agree(job, error))
    return false;
  if (cells != owners || owners == 0)
    return ferry_fail(
        error, FERRY_BAD_INPUT,
        "the ranks' subdomains cut the grid into %d x %d x %d boxes, but %.0f ranks have "
        "one. They must fill the grid, and not intersect.",
        decomposition->axes[0].ranks, decomposition->axes[1].ranks, decomposition->axes[2].ranks,
        owners);
  bool misplaced = decomposition->has_cell &&
                   ferry_cell_rank(decomposition, decomposition->cell) != ferry_job_rank(job);
  return ferry_job_max(job, misplaced) == 0 ||
         list_all_ranks(job, subdomain, decomposition, (int)cells, error);
}
