/* Host memory, with the error filled in on failure. */
#ifndef FERRY_ALLOCATE_H
#define FERRY_ALLOCATE_H

#include "ferry/error.h"

#include <stddef.h>
#include <stdint.h>

/* Zeroed; for free(). A count of 0 is allowed. */
void *ferry_allocate(int64_t count, size_t size, ferry_error *error);

/* Uninitialised and page-aligned, in huge pages if large; for free(). */
void *ferry_allocate_pages(int64_t bytes, ferry_error *error);

/* What this process may still use: the least of the node's and its cgroups' free memory. */
double ferry_host_memory_available(void);

#endif
