/* This rank's share of the loop, on all its GPUs. */
#ifndef DEVICES_H
#define DEVICES_H

#include <ferry/job.h>

enum { LANES = 4 }; /* slices under way on a device */

void run_on_devices(const ferry_job *job, const double *x, double *y, int64_t size,
                    int64_t slice_size);

/* The seconds that it would take if the data were on the devices already. Leaves y as it is. */
double time_without_transfers(const ferry_job *job, const double *x, double *y, int64_t size,
                              int64_t slice_size);

#endif
