#ifndef KERNEL_H
#define KERNEL_H

#include <stdint.h>

/* Queues one slice on the default device, behind the last one that named the same `lane`. */
void queue_slice(const double *x, double *y, int64_t size, char *lane);

/* The same loop on the CPU's cores. */
void run_on_cpu(const double *x, double *y, int64_t size);

/* Element `index` of x, for when no file gives it. */
double make_up(int64_t index);

#endif
