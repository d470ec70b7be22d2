/* a = b + scale * c on device memory: the classic measure of memory bandwidth. */
#ifndef FERRY_MEASURE_TRIAD_H
#define FERRY_MEASURE_TRIAD_H

#include "ferry/device.h"

void triad_plain(const ferry_device *device, int64_t count, double *a, const double *b,
                 const double *c, double scale);

/* The arrays must be aligned to 16 bytes. */
void triad_tuned(const ferry_device *device, int64_t count, double *a, const double *b,
                 const double *c, double scale);

#endif
