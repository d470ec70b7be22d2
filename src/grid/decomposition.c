/* Ranks divide a grid first, and then each rank's devices its subdomain: a caller's own
 * decomposition knows only ranks, and a rank can work out a neighbour's parts from its number of
 * devices. Neighbours are found by bisection among the cuts, so planning needs no message and no
 * loop over the ranks. */
#include "grid.h"

#include <stdlib.h>

int64_t ferry_axis_cut(const grid_axis *axis, int index) {
  if (axis->cuts)
    return axis->cuts[index];
  ferry_chunks cells = ferry_chunks_of_count((ferry_range){0, axis->points}, axis->ranks);
  return index < axis->ranks ? ferry_chunk(cells, index).begin : axis->points;
}

int ferry_axis_cell(const grid_axis *axis, int64_t point) {
  int first = 0, last = axis->ranks - 1;
  while (first < last) {
    int middle = first + (last - first) / 2;
    if (point < ferry_axis_cut(axis, middle + 1))
      last = middle;
    else
      first = middle + 1;
  }
  return first;
}

ferry_box ferry_cell_box(const grid_decomposition *decomposition, const int cell[AXES]) {
  ferry_box box;
  for (int a = 0; a < AXES; a++) {
    box.low[a] = ferry_axis_cut(&decomposition->axes[a], cell[a]);
    box.high[a] = ferry_axis_cut(&decomposition->axes[a], cell[a] + 1);
  }
  return box;
}

int ferry_cell_rank(const grid_decomposition *decomposition, const int cell[AXES]) {
  int *const *lines = decomposition->line_ranks;
  int index =
      cell[0] + decomposition->axes[0].ranks * (cell[1] + decomposition->axes[1].ranks * cell[2]);
  if (decomposition->cell_ranks)
    return decomposition->cell_ranks[index];
  return lines[0] ? lines[0][cell[0]] + lines[1][cell[1]] + lines[2][cell[2]] - 2 * lines[0][0]
                  : index;
}

void ferry_take_cell(grid_decomposition *decomposition, int rank) {
  for (int a = 0; a < AXES; a++) {
    int ranks = (int)greater(decomposition->axes[a].ranks, 1);
    decomposition->cell[a] = rank % ranks;
    rank /= ranks;
  }
  decomposition->has_cell = rank == 0;
}

typedef struct {
  const grid_axis *axes;
  int trial[AXES], best[AXES];
  double least_halo;
} decomposition_search;

/* A tie goes to the longer rows. */
static void weigh(decomposition_search *s) {
  double halo = 0;
  for (int a = 0; a < AXES; a++) {
    int cuts = s->trial[a] > 1 && s->axes[a].low == FERRY_PERIODIC ? s->trial[a] : s->trial[a] - 1;
    halo += cuts * (double)s->axes[(a + 1) % AXES].points * (double)s->axes[(a + 2) % AXES].points;
  }
  int later = s->trial[0] != s->best[0] ? s->trial[0] - s->best[0] : s->trial[1] - s->best[1];
  if (halo < s->least_halo || (halo == s->least_halo && later < 0)) {
    s->least_halo = halo;
    for (int a = 0; a < AXES; a++)
      s->best[a] = s->trial[a];
  }
}

/* Gives axis `a` so many ranks, and tries all ways to give the `rest` to the later axes. */
// NOLINTNEXTLINE(misc-no-recursion): once per axis
static void try_ranks(decomposition_search *s, int a, int ranks, int rest) {
  if (a >= 0 && (ranks > s->axes[a].points || (s->axes[a].ranks && ranks != s->axes[a].ranks)))
    return;
  if (a >= 0)
    s->trial[a] = ranks;
  if (a == AXES - 1 && rest == 1)
    weigh(s);
  for (int factor = 1; a < AXES - 1 && factor <= rest / factor; factor++)
    if (rest % factor == 0) {
      try_ranks(s, a + 1, factor, rest / factor);
      try_ranks(s, a + 1, rest / factor, factor);
    }
}

bool ferry_divide_evenly(grid_axis axes[AXES], int count) {
  decomposition_search search = {.axes = axes, .least_halo = INFINITY};
  try_ranks(&search, -1, 1, count);
  for (int a = 0; a < AXES && search.least_halo < INFINITY; a++)
    axes[a].ranks = search.best[a];
  return search.least_halo < INFINITY;
}

int ferry_split_subdomain(ferry_box subdomain, int devices, ferry_box *parts) {
  grid_decomposition within = {0};
  for (int a = 0; a < AXES; a++)
    within.axes[a].points = box_size(subdomain, a);
  while (devices > 1 && !ferry_divide_evenly(within.axes, devices))
    devices--;
  parts[0] = subdomain;
  for (int k = 0; k < devices && devices > 1; k++) {
    ferry_take_cell(&within, k);
    parts[k] = ferry_cell_box(&within, within.cell);
    for (int a = 0; a < AXES; a++) {
      parts[k].low[a] += subdomain.low[a];
      parts[k].high[a] += subdomain.low[a];
    }
  }
  return devices;
}

void ferry_decomposition_free(grid_decomposition *decomposition) {
  for (int a = 0; a < AXES; a++) {
    free(decomposition->axes[a].cuts);
    free(decomposition->line_ranks[a]);
  }
  free(decomposition->cell_ranks);
  *decomposition = (grid_decomposition){0};
}
