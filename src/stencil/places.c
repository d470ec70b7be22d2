/* Sources and probes between points. A probe interpolates linearly along each axis, and a source
 * has the same weights, so that the one is the transpose of the other. */
#include "state.h"

#include <stdlib.h>

int ferry_points_round(const ferry_grid_options *grid, ferry_place place, const double *shifts,
                       ferry_place *points, double *weights) {
  int count = 1;
  points[0] = place;
  weights[0] = 1;
  for (int64_t a = 0; shifts && a < AXES; a++) {
    bool wraps = grid->sides[2 * a] == FERRY_PERIODIC && place.at[a] == grid->size[a] - 1;
    for (int k = 0; shifts[a] != 0 && k < count; k++) {
      points[count + k] = points[k];
      points[count + k].at[a] = wraps ? 0 : place.at[a] + 1;
      weights[count + k] = weights[k] * shifts[a];
      weights[k] *= 1 - shifts[a];
    }
    count *= shifts[a] != 0 ? 2 : 1;
  }
  return count;
}

void ferry_spread_places(const ferry_grid_options *grid, const ferry_place **places, int *count,
                         const double (*shifts)[3], place_weights *weights, ferry_error *error) {
  int64_t room = (int64_t)*count * (shifts ? 8 : 1);
  ferry_place *points = ferry_allocate(room, sizeof *points, error);
  *weights = (place_weights){*count, ferry_allocate(*count, sizeof *points, error),
                             ferry_allocate(room, sizeof(int), error),
                             ferry_allocate(room, sizeof(double), error)};
  *count = 0;
  for (int k = 0; k < weights->count && !error->status; k++) {
    weights->given[k] = (*places)[k];
    int more = ferry_points_round(grid, (*places)[k], shifts ? shifts[k] : NULL, points + *count,
                                  weights->weights + *count);
    while (more--)
      weights->columns[(*count)++] = k;
  }
  *places = points;
}

void ferry_free_weights(place_weights *weights) {
  free(weights->given);
  free(weights->columns);
  free(weights->weights);
}
