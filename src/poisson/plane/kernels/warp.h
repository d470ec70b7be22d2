/* A kernel that uses these runs teams of exactly one warp. */
#ifndef POISSON_KERNELS_WARP_H
#define POISSON_KERNELS_WARP_H

#include "ferry/stencil/lanes.h"
#include "precision.h"

enum { WARP = 32 };

#define WARP_FUNCTION FERRY_LANE_FUNCTION

WARP_FUNCTION real from_west_lane(real value) {
  return ferry_from_lane(value, -1);
}

WARP_FUNCTION real from_east_lane(real value) {
  return ferry_from_lane(value, 1);
}

#endif
