/* What the files of this program share. */
#ifndef KERNEL_H
#define KERNEL_H

#include <ferry/job.h>

/* kernel.c: your loop. */

/* Queues one slice on the default device, behind the last one that named the same `queue`. */
void queue_slice(const double *x, double *y, int64_t size, char *queue);

/* The same loop on the CPU's cores. */
void run_on_cpu(const double *x, double *y, int64_t size);

/* Element `index` of x, for when no file gives it. */
double make_up(int64_t index);

/* devices.c: this rank's share of the loop, on all its GPUs. */

enum { QUEUES = 4 }; /* per device; each has one slice under way */

void run_on_devices(const ferry_job *job, const double *x, double *y, int64_t size,
                    int64_t slice_size);

/* The seconds that it would take if the data were on the devices already. Leaves y as it is. */
double time_without_transfers(const ferry_job *job, const double *x, double *y, int64_t size,
                              int64_t slice_size);

#endif
