/* The devices that this process can see, before any is given to it. */
#ifndef FERRY_DISCOVERY_H
#define FERRY_DISCOVERY_H

#include "job_state.h"

/* Fills in those that --device selects, without opening them. Returns the count, or 0. */
int ferry_discover_devices(ferry_job *job, ferry_device *devices, ferry_error *error);

/* Prepares a device, and proves that a target region really runs on it. */
bool ferry_open_device(const ferry_job *job, const ferry_device *device, ferry_error *error);

#endif
