/* Copies and messages, timed and verified. */
#ifndef COMMON_TRANSFERS_H
#define COMMON_TRANSFERS_H

#include "ferry/job.h"
#include "ferry/timer.h"

/* pattern.c: fills memory with seeded random bytes, and finds out whether it still holds them. */

typedef struct {
  const ferry_device *device; /* NULL: the host */
  void *start;                /* aligned to 8 bytes */
  int64_t bytes;
} memory_area;

/* The pattern of ~seed is the complement of that of `seed`, so the two try each bit both ways. */
void pattern_write(memory_area area, int seed);

/* The 8-byte words that differ. */
int64_t pattern_faults(memory_area area, int seed);

/* copies.c: times copies between the host and devices, and verifies them. */

/* Both sides have the same size. */
typedef struct {
  memory_area to, from;
  double seconds; /* set to the median time of this copy itself */
} copy_request;

enum { MOST_COPIES_AT_ONCE = 2 };

/* Makes `count` copies at the same time, each from a thread and so on a stream of its own.
 * `timing` is until the last of them has ended. */
bool measure_copies(const ferry_job *job, copy_request *requests, int count, ferry_timing *timing,
                    ferry_error *error);

/* How often to repeat a transfer: small ones are quick, and noisy. */
int repeats_for(int64_t bytes);

/* links.c: times messages between ranks, from the first device of one to that of the other.
 *
 * The links are those from each rank to the next on its node, and to the rank in the same place on
 * the next node, in a ring. They are tried in rounds, in each of which a node takes part in at most
 * one. */

/* The rounds for a node's first rank come first: one within the node, and three round the ring. */
enum { ROUNDS_PER_RANK = 4 };

/* To the next rank and node, and from the previous ones. */
enum { LINKS_PER_RANK = 4 };

typedef struct {
  int round, partner;
  bool initiates; /* this end sends first, and reports */
  bool between_nodes;
  ferry_device partner_device;
} rank_link;

typedef struct {
  int count;
  rank_link links[LINKS_PER_RANK];
} rank_links;

typedef struct {
  const ferry_job *job;
  MPI_Comm comm;
  bool direct_works; /* MPI can send from device memory */
  int64_t bytes;
  int rounds;
  rank_links own;
  void *sent, *received, *staging;
} link_plan;

/* Collective. Takes buffers for messages of up to `bytes`. Call links_destroy, which is
 * collective too, in any case. */
bool links_create(link_plan *plan, const ferry_job *job, int64_t bytes, ferry_error *error);
void links_destroy(link_plan *plan);

/* NULL if this rank is idle in the round. */
const rank_link *link_in_round(const link_plan *plan, int round);

/* Both ends must call this, even after an error. The time is one way: half of there and back.
 * A message that is not `direct` is staged through pinned memory at both ends. */
bool measure_link(const link_plan *plan, const rank_link *link, bool direct, int64_t bytes,
                  ferry_timing *timing, ferry_error *error);

#endif
