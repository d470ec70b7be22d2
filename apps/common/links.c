#include "transfers.h"

#include "base/base.h"
#include "common.h"
#include "ferry/buffer.h"
#include "job/job.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  int node, node_rank; /* `node` is at first the rank of the node's first rank */
  ferry_device device;
} placement;

static int rank_at(const placement *placements, int ranks, int node, int node_rank) {
  for (int rank = 0; rank < ranks; rank++)
    if (placements[rank].node == node && placements[rank].node_rank == node_rank)
      return rank;
  return -1;
}

/* Links from even and from odd nodes alternate; the one that closes the ring comes last. */
static int phase_of_link_from(int node, int nodes) {
  return node + 1 < nodes ? node % 2 : nodes > 2 ? 2 : -1;
}

static rank_link link_in_round(const placement *placements, int ranks, int nodes,
                               const placement *me, int round) {
  int node_rank = round / ROUNDS_PER_RANK, phase = round % ROUNDS_PER_RANK - 1;
  int next = (me->node + 1) % nodes, previous = (me->node + nodes - 1) % nodes;
  rank_link link = {.partner = -1, .between_nodes = phase >= 0};
  if (phase < 0 && (me->node_rank == node_rank || me->node_rank == node_rank + 1)) {
    link.initiates = me->node_rank == node_rank;
    link.partner = rank_at(placements, ranks, me->node, node_rank + link.initiates);
  } else if (phase >= 0 && me->node_rank == node_rank) {
    link.initiates = phase_of_link_from(me->node, nodes) == phase;
    if (link.initiates || phase_of_link_from(previous, nodes) == phase)
      link.partner = rank_at(placements, ranks, link.initiates ? next : previous, node_rank);
  }
  if (link.partner >= 0)
    link.partner_device = placements[link.partner].device;
  return link;
}

static bool plan_rounds(link_plan *plan, ferry_error *error) {
  const ferry_job *job = plan->job;
  int *neighbours = ferry_gather_on_node(job, &(int){ferry_job_rank(job)}, sizeof(int), error);
  placement me = {neighbours ? neighbours[0] : 0, ferry_job_node(job)->rank,
                  *ferry_job_device(job, 0)};
  free(neighbours);
  placement *placements = ferry_gather_on_all(job, &me, sizeof me, error);
  if (!placements)
    return false;
  int nodes = 0;
  for (int rank = 0; rank < ferry_job_ranks(job); rank++)
    placements[rank].node =
        placements[rank].node == rank ? nodes++ : placements[placements[rank].node].node;

  plan->rounds = ROUNDS_PER_RANK * (int)ferry_job_max(job, ferry_job_node(job)->ranks);
  plan->links = ferry_allocate(plan->rounds, sizeof *plan->links, error);
  for (int round = 0; plan->links && nodes > 0 && round < plan->rounds; round++)
    plan->links[round] = link_in_round(placements, ferry_job_ranks(job), nodes,
                                       &placements[ferry_job_rank(job)], round);
  free(placements);
  return ferry_job_agree(job, error);
}

bool links_create(link_plan *plan, const ferry_job *job, int64_t bytes, ferry_error *error) {
  const ferry_device *device = ferry_job_device(job, 0);
  *plan = (link_plan){.job = job,
                      .comm = ferry_job_copy_comm(job),
                      .direct_works = ferry_mpi_reads_device_memory(job, false),
                      .bytes = bytes};
  if (ferry_job_ranks(job) == 1)
    return true;
  if (!plan_rounds(plan, error) ||
      !ferry_job_check_memory(job, 2 * (double)bytes, (double)bytes, "a message's size", error))
    return false;
  plan->sent = ferry_device_alloc(device, bytes, error);
  plan->received = ferry_device_alloc(device, bytes, error);
  plan->staging = ferry_pinned_alloc(device, bytes, error);
  return ferry_job_agree(job, error);
}

void links_destroy(link_plan *plan) {
  const ferry_device *device = ferry_job_device(plan->job, 0);
  ferry_device_free(device, plan->sent);
  ferry_device_free(device, plan->received);
  ferry_pinned_free(device, plan->staging);
  free(plan->links);
  MPI_Comm_free(&plan->comm);
}

typedef struct {
  const link_plan *plan;
  const rank_link *link;
  bool direct;
  int64_t bytes;
  ferry_error *error;
} ping_pong;

static void transfer(const ping_pong *p, bool outward, void *on_device) {
  const ferry_job *job = p->plan->job;
  char *buffer = p->direct ? on_device : p->plan->staging;
  if (outward && !p->direct)
    ferry_copy_from_device(ferry_job_device(job, 0), buffer, on_device, p->bytes, p->error);
  ferry_chunks pieces = ferry_chunks_of_size((ferry_range){0, p->bytes}, FERRY_LONGEST_MESSAGE);
  for (int64_t k = 0; k < pieces.count; k++) {
    ferry_range piece = ferry_chunk(pieces, k);
    MPI_Request request;
    if (outward)
      MPI_Isend(buffer + piece.begin, (int)piece.size, MPI_BYTE, p->link->partner, 0, p->plan->comm,
                &request);
    else
      MPI_Irecv(buffer + piece.begin, (int)piece.size, MPI_BYTE, p->link->partner, 0, p->plan->comm,
                &request);
    ferry_wait_all(job, 1, &request);
  }
  if (!outward && !p->direct)
    ferry_copy_to_device(ferry_job_device(job, 0), on_device, buffer, p->bytes, p->error);
}

/* Each end has its own pattern, so a stale staging buffer cannot pass for a message. */
static void round_trip(void *context) {
  const ping_pong *p = context;
  if (p->link->initiates)
    transfer(p, true, p->plan->sent);
  transfer(p, false, p->plan->received);
  if (!p->link->initiates)
    transfer(p, true, p->plan->sent);
}

bool measure_link(const link_plan *plan, const rank_link *link, bool direct, int64_t bytes,
                  ferry_timing *timing, ferry_error *error) {
  const ferry_device *device = ferry_job_device(plan->job, 0);
  memory_area received = {device, plan->received, bytes};
  int mine = link->initiates, theirs = !link->initiates;
  pattern_write((memory_area){device, plan->sent, bytes}, mine);
  pattern_write(received, ~theirs);

  ping_pong p = {.plan = plan, .link = link, .direct = direct, .bytes = bytes, .error = error};
  ferry_timing both = measure_time((timed_work){round_trip, &p}, repeats_for(bytes));
  *timing = (ferry_timing){.median = both.median / 2,
                           .least = both.least / 2,
                           .most = both.most / 2,
                           .spread = both.spread};

  int64_t faults = pattern_faults(received, theirs), their_faults;
  MPI_Request requests[2];
  MPI_Isend(&faults, 1, MPI_INT64_T, link->partner, 0, plan->comm, requests);
  MPI_Irecv(&their_faults, 1, MPI_INT64_T, link->partner, 0, plan->comm, requests + 1);
  ferry_wait_all(plan->job, 2, requests);
  if (faults + their_faults)
    ferry_error_set(error, FERRY_WRONG_RESULT,
                    "%s messages of %s between rank %d (%s) and rank %d (%s) arrived with %" PRId64
                    " of their words wrong.",
                    direct ? "direct" : "staged", ferry_bytes_text((double)bytes).text,
                    device->rank, label_of(device).text, link->partner,
                    label_of(&link->partner_device).text, faults + their_faults);
  return !error->status;
}
