/* Where a grid's points lie. Only output files use it. */
#include "grid.h"

#include <math.h>

bool ferry_grid_set_coordinates(ferry_grid *grid, const double *origin, const double *spacing,
                                ferry_error *error) {
  if (!grid)
    return ferry_fail(error, FERRY_BAD_INPUT, "a grid is NULL.");
  for (int a = 0; a < grid->axes; a++) {
    double first = origin ? origin[a] : 0, step = spacing ? spacing[a] : 1;
    if (!(step > 0) || !isfinite(first + step * (double)(grid->options.size[a] - 1)))
      ferry_error_set(
          error, FERRY_BAD_INPUT,
          "along %c, the grid cannot have the origin %g and the spacing %g. The spacing "
          "must be above 0, and all coordinates finite.",
          "xyz"[a], first, step);
  }
  if (!ferry_job_agree(grid->job, error))
    return false;
  for (int a = 0; a < grid->axes; a++) {
    grid->origin[a] = origin ? origin[a] : 0;
    grid->spacing[a] = spacing ? spacing[a] : 1;
  }
  return true;
}
