#include "transfers.h"

#include "base/base.h"
#include "common.h"
#include "ferry/buffer.h"
#include "job/job.h"

#include <inttypes.h>
#include <stdlib.h>

/* Rank 0 lists all links in one pass over the ranks, and sends each rank its own. */
typedef struct {
  int first_on_node, next_on_node; /* ranks; -1: there is no next */
  ferry_device device;
} placement;

typedef struct {
  const placement *placements;
  rank_links *of_rank;
} link_table;

static void add_link(link_table table, int from, int to, int round, bool between_nodes) {
  for (int initiates = 0; initiates < 2; initiates++) {
    rank_links *own = &table.of_rank[initiates ? from : to];
    int partner = initiates ? to : from;
    own->links[own->count++] = (rank_link){.round = round,
                                           .partner = partner,
                                           .initiates = initiates,
                                           .between_nodes = between_nodes,
                                           .partner_device = table.placements[partner].device};
  }
}

/* A node is named by its first rank. */
static void link_within_node(link_table table, int node) {
  const placement *at = table.placements;
  for (int rank = node, round = 0; at[rank].next_on_node >= 0; round += ROUNDS_PER_RANK) {
    add_link(table, rank, at[rank].next_on_node, round, false);
    rank = at[rank].next_on_node;
  }
}

static void link_nodes(link_table table, int from, int to, int first_round) {
  for (int round = first_round; from >= 0 && to >= 0; round += ROUNDS_PER_RANK) {
    add_link(table, from, to, round, true);
    from = table.placements[from].next_on_node;
    to = table.placements[to].next_on_node;
  }
}

/* Links from even and from odd nodes alternate; the one that closes the ring comes last. */
static void list_links(link_table table, int ranks) {
  int nodes = 0, previous = 0;
  for (int rank = 0; rank < ranks; rank++)
    if (table.placements[rank].first_on_node == rank) {
      link_within_node(table, rank);
      if (nodes > 0)
        link_nodes(table, previous, rank, 1 + (nodes - 1) % 2);
      previous = rank;
      nodes++;
    }
  if (nodes > 2)
    link_nodes(table, previous, 0, ROUNDS_PER_RANK - 1);
}

static bool plan_rounds(link_plan *plan, ferry_error *error) {
  const ferry_job *job = plan->job;
  const ferry_node *node = ferry_job_node(job);
  int *on_node = ferry_gather_on_node(job, &(int){ferry_job_rank(job)}, sizeof(int), error);
  if (!on_node)
    return false;
  placement me = {on_node[0], node->rank + 1 < node->ranks ? on_node[node->rank + 1] : -1,
                  *ferry_job_device(job, 0)};
  free(on_node);

  void *all;
  int ranks;
  ferry_gather(job, &me, 1, sizeof me, &all, &ranks, error);
  link_table table = {all, all ? ferry_allocate(ranks, sizeof(rank_links), error) : NULL};
  if (ferry_job_agree(job, error)) {
    if (table.of_rank)
      list_links(table, ranks);
    MPI_Request request;
    MPI_Iscatter(table.of_rank, sizeof plan->own, MPI_BYTE, &plan->own, sizeof plan->own, MPI_BYTE,
                 0, plan->comm, &request);
    ferry_wait_all(job, 1, &request);
    plan->rounds = ROUNDS_PER_RANK * (int)ferry_job_max(job, node->ranks);
  }
  free(table.of_rank);
  free(all);
  return !error->status;
}

const rank_link *link_in_round(const link_plan *plan, int round) {
  for (int k = 0; k < plan->own.count; k++)
    if (plan->own.links[k].round == round)
      return &plan->own.links[k];
  return NULL;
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
