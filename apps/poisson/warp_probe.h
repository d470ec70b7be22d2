#ifndef POISSON_WARP_PROBE_H
#define POISSON_WARP_PROBE_H

#include "ferry/device.h"

#include <stdbool.h>

/* The warp kernels need exactly the teams that they ask for, which OpenMP does not promise. */
bool warps_are_usable(const ferry_device *device);

#endif
