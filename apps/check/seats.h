/* How the job is set up: a seat for each device of each rank. */
#ifndef CHECK_SEATS_H
#define CHECK_SEATS_H

#include "common/software.h"
#include "ferry/job.h"

typedef struct {
  ferry_device device;
  int node;         /* the first rank on it */
  int idle_devices; /* on the node */
  int core_rival;   /* another rank on the one core that this rank is confined to, or -1 */
  software software;
  char absence[640]; /* why the rank has no GPU, if it should have one */
} seat;

typedef struct {
  seat *items; /* in rank order */
  int count;
} seat_list;

/* Collective. Only rank 0 gets them, for free(). */
bool seats_gather(const ferry_job *job, seat_list *seats, ferry_error *error);

#endif
