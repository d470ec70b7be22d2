/* A rank finds all its neighbours, and looks at no more of them in a larger job. A thread finds its
 * tile. */
#include "ferry/stencil.h"
#include "ferry/stencil/task.inc"
#include "grid/grid.h"

#include "tap.h"

enum { MOST_RANKS = 9 };

static void mark_cell(void *context, const int *cell) {
  ((int *)context)[cell[0]]++;
}

/* Cuts may coincide, as on multigrid's coarse levels. */
static grid_decomposition random_line(grid_axis axis, int64_t *cuts) {
  axis.ranks = 1 + (int)random_below(MOST_RANKS);
  axis.cuts = cuts;
  cuts[0] = 0;
  for (int k = 1; k <= axis.ranks; k++)
    cuts[k] = k < axis.ranks ? lesser(cuts[k - 1] + random_below(axis.points / 2 + 2), axis.points)
                             : axis.points;
  return (grid_decomposition){{axis, {.points = 1, .ranks = 1}, {.points = 1, .ranks = 1}}};
}

static bool finds_every_partner(void) {
  grid_axis axis = {.points = 1 + random_below(30),
                    .low = (ferry_side)(1 + random_below(4)),
                    .high = (ferry_side)(1 + random_below(4))};
  if (axis.low == FERRY_PERIODIC || axis.high == FERRY_PERIODIC)
    axis.low = axis.high = FERRY_PERIODIC;
  int64_t cuts[2][MOST_RANKS + 1];
  grid_decomposition from = random_line(axis, cuts[0]);
  ferry_grid to = {.halo = {(int)random_below(12)}, .decomposition = random_line(axis, cuts[1])};
  for (int sender = 0; sender < from.axes[0].ranks; sender++)
    for (int receiver = 0; receiver < to.decomposition.axes[0].ranks; receiver++) {
      grid_route route = {.to = &to,
                          .sender = ferry_cell_box(&from, (int[AXES]){sender}),
                          .receiver = ferry_cell_box(&to.decomposition, (int[AXES]){receiver})};
      piece_list list = {0};
      int receivers[MOST_RANKS] = {0}, senders[MOST_RANKS] = {0};
      ferry_route_list(&route, true, (int64_t[AXES]){1}, &list);
      ferry_cells_near(&to.decomposition, to.decomposition.axes, route.sender, to.halo, mark_cell,
                       receivers);
      ferry_cells_near(&from, to.decomposition.axes, route.receiver, to.halo, mark_cell, senders);
      if (list.points && (receivers[receiver] != 1 || senders[sender] != 1))
        return false;
    }
  return true;
}

static void count_cell(void *context, const int *cell) {
  *(int *)context += cell != NULL;
}

static int cells_near_a_corner(int ranks) {
  grid_axis axis = {.points = 1 << 20, .low = FERRY_PERIODIC, .high = FERRY_PERIODIC};
  grid_decomposition decomposition = {{axis, axis, axis}};
  int count = 0;
  if (ferry_divide_evenly(decomposition.axes, ranks)) {
    ferry_take_cell(&decomposition, ranks - 1);
    ferry_cells_near(&decomposition, decomposition.axes,
                     ferry_cell_box(&decomposition, decomposition.cell), (int[AXES]){4, 4, 4},
                     count_cell, &count);
  }
  return count;
}

/* The last number before a multiple is the first to go wrong. */
static bool divides_exactly(unsigned value) {
  unsigned multiple = INT32_MAX / value * value;
  const unsigned numbers[] = {0, value - 1, value, multiple - 1, multiple, INT32_MAX};
  bool is_exact = true;
  for (int k = 0; k < 6; k++)
    is_exact &= ferry_quotient(numbers[k], ferry_divisor_of(value)) == numbers[k] / value;
  return is_exact;
}

int main(void) {
  bool found = true;
  for (int k = 0; k < 3000; k++)
    found &= finds_every_partner();
  check(found, "both ends of every route find each other, once");
  check(cells_near_a_corner(1000) == 27, "a rank of a thousand looks at 27 cells");
  check(cells_near_a_corner(1000000000) == 27, "and so does a rank of a billion");
  bool is_exact = true;
  for (int k = 0; k < 100000; k++)
    is_exact &= divides_exactly(1 + (unsigned)random_below(((int64_t)2 << k % 31) - 1));
  check(is_exact, "a product stands for any division of numbers below 2^31");
  return finish();
}
