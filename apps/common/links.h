/* Times messages between ranks, from the first device of one to that of the other.
 *
 * The links are those from each rank to the next on its node, and to its like on the next node,
 * in a ring. They are tried in rounds, in each of which a node takes part in at most one. */
#ifndef COMMON_LINKS_H
#define COMMON_LINKS_H

#include "ferry/job.h"
#include "ferry/timer.h"

/* The rounds for a node's first rank come first: one within the node, and three round the ring. */
enum { ROUNDS_PER_RANK = 4 };

typedef struct {
  int partner; /* -1: this rank sits the round out */
  bool leads;  /* this end sends first, and reports */
  bool between_nodes;
  ferry_device partner_device;
} rank_link;

typedef struct {
  const ferry_job *job;
  MPI_Comm comm;
  bool direct_works; /* MPI can send from device memory */
  int64_t bytes;
  int rounds;
  rank_link *links; /* this rank's, in each round */
  void *sent, *received, *staging;
} link_plan;

/* Collective. Takes buffers for messages of up to `bytes`. Call links_destroy, which is
 * collective too, in any case. */
bool links_create(link_plan *plan, const ferry_job *job, int64_t bytes, ferry_error *error);
void links_destroy(link_plan *plan);

/* Both ends must call this, even after an error. The time is one way: half of there and back.
 * A message that is not `direct` is staged through pinned memory at both ends. */
bool measure_link(const link_plan *plan, const rank_link *link, bool direct, int64_t bytes,
                  ferry_timing *timing, ferry_error *error);

#endif
