/* Minimum-cost assignment by augmenting paths: O(items^2 bins^2) at worst, for one node.
 *
 * A greedy choice would let an unbound rank take the GPU that a bound one needs. */
#include "state.h"

#include <limits.h>
#include <stdlib.h>

/* Items go into bins: ranks onto devices, or with the strides swapped, devices to ranks. */
typedef struct {
  int items, bins, item_stride, bin_stride;
  const int *distance;
  int *bin_of;              /* per item */
  int *load, *cost, *mover; /* per bin */
} assignment;

static int distance_of(const assignment *a, int item, int bin) {
  return a->distance[item * a->item_stride + bin * a->bin_stride];
}

/* cost[b]: the cheapest way for bin b to gain an item, when `item` is added and earlier
 * ones may move on to make room. mover[b] is the item that then enters b. */
static void find_cheapest_chains(assignment *a, int item) {
  for (int bin = 0; bin < a->bins; bin++) {
    int distance = distance_of(a, item, bin);
    a->cost[bin] = distance == FERRY_INVISIBLE ? INT_MAX : distance;
    a->mover[bin] = item;
  }
  for (bool improved = true; improved;) {
    improved = false;
    for (int other = 0; other < item; other++) {
      int from = a->bin_of[other];
      for (int to = 0; to < a->bins && a->cost[from] != INT_MAX; to++) {
        int cost = a->cost[from] - distance_of(a, other, from) + distance_of(a, other, to);
        if (distance_of(a, other, to) != FERRY_INVISIBLE && cost < a->cost[to]) {
          a->cost[to] = cost;
          a->mover[to] = other;
          improved = true;
        }
      }
    }
  }
}

static void add_item(assignment *a, int item) {
  find_cheapest_chains(a, item);
  int best = -1;
  for (int bin = 0; bin < a->bins; bin++)
    if (a->cost[bin] != INT_MAX &&
        (best < 0 || a->load[bin] < a->load[best] ||
         (a->load[bin] == a->load[best] && a->cost[bin] < a->cost[best])))
      best = bin;
  a->load[best]++;
  for (int mover = -1; mover != item;) {
    mover = a->mover[best];
    int vacated = a->bin_of[mover];
    a->bin_of[mover] = best;
    best = vacated;
  }
}

static bool assign(assignment *a, ferry_error *error) {
  a->bin_of = ferry_allocate(a->items + 3 * (int64_t)a->bins, sizeof *a->bin_of, error);
  if (!a->bin_of)
    return false;
  a->load = a->bin_of + a->items;
  a->cost = a->load + a->bins;
  a->mover = a->cost + a->bins;
  for (int item = 0; item < a->items; item++)
    add_item(a, item);
  return true;
}

bool ferry_placement_solve(int ranks, int devices, const int *distance, bool use_all, bool *uses,
                           ferry_error *error) {
  assignment one_each = {ranks, devices, devices, 1, .distance = distance};
  assignment all = {devices, ranks, 1, devices, .distance = distance};
  bool divide = use_all && devices > ranks;
  bool solved = assign(&one_each, error) && (!divide || assign(&all, error));

  for (int rank = 0; solved && rank < ranks; rank++)
    for (int device = 0; device < devices; device++)
      uses[rank * devices + device] = divide && all.load[rank] > 0
                                          ? all.bin_of[device] == rank
                                          : one_each.bin_of[rank] == device;
  free(one_each.bin_of);
  free(all.bin_of);
  return solved;
}
