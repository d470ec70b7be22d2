/* On a GPU, the pattern and its complement fill 72% of the free memory, the triad has three
 * arrays of 512 MiB, the product is 2048^2 in f32, copies have 128 MiB and messages 16 MiB. The
 * memory is tried last, because for half a second after 100 GB are freed, an H200 copies in at
 * half its speed. */
#include "check.h"

#include "base/base.h"
#include "common/product.h"
#include "common/stream.h"
#include "common/survey.h"
#include "common/transfers.h"
#include "device/vendor/gpu.h"
#include "ferry/buffer.h"
#include "job/job.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  MOST_ATTEMPTS = 3,
  REPEATS = 9,
  LINK_FIGURES = MEMORY_PATTERN, /* a rank initiates at most one link of each kind */
  DEVICE_FIGURES = QUANTITIES - LINK_FIGURES,
  MOST_LINKED_RANKS = 8, /* on a node, to bound the time */
  MIB = 1 << 20
};

typedef struct {
  const ferry_job *job;
  figure_list baseline, all; /* on rank 0; `all` has per_rank figures of each rank */
  figure *mine;
  int per_rank;
  /* Which of `mine` need no further attempt; then the same for the links that the rank answers. */
  bool *settled;
  int flags;
  link_plan links;
} probe;

/* Baselines hold figures for these sizes, so a change needs a new quantity. */
static int64_t sized(const ferry_device *device, int64_t on_gpu, int64_t elsewhere) {
  return device->kind == FERRY_GPU ? on_gpu : elsewhere;
}

static double try_pattern(survey *s, ferry_error *error) {
  const ferry_device *device = s->device;
  double room = 0.9 * survey_room(device, 0);
  memory_area area = {device, NULL,
                      sized(device, isinf(room) ? 1024L * MIB : (int64_t)room, 8L * MIB)};
  if (!(area.start = ferry_device_alloc(device, area.bytes, error)))
    return 0;
  int64_t faults = 0;
  for (int seed = -1; seed <= 0; seed++) {
    pattern_write(area, seed);
    faults += pattern_faults(area, seed);
  }
  ferry_device_free(device, area.start);
  if (faults)
    ferry_error_set(error, FERRY_WRONG_RESULT,
                    "%" PRId64 " of the words in %s of its memory did not keep their pattern.",
                    faults, ferry_bytes_text((double)area.bytes).text);
  return (double)area.bytes;
}

static double try_triad(survey *s, ferry_error *error) {
  stream_arrays arrays;
  ferry_timing timing = no_timing();
  if (stream_create(&arrays, s->device, false, sized(s->device, 1 << 26, 1 << 21), error))
    stream_measure(&arrays, STREAM_TRIAD, true, REPEATS, &timing, error);
  stream_destroy(&arrays);
  return stream_bytes(&arrays, STREAM_TRIAD) / timing.median;
}

static double try_product(survey *s, ferry_error *error) {
  int64_t side = sized(s->device, 2048, 256);
  product p = product_of_size(s->device, true, side, side, side);
  product_result result = {0};
  if (product_allocate(&p, error)) {
    product_randomise(&p);
    product_measure(&p, PRODUCT_TILED, REPEATS, &result, error);
  }
  product_destroy(&p);
  return result.flops;
}

static void *allocate_side(const ferry_device *side, survey *s, int64_t bytes, ferry_error *error) {
  return side ? ferry_device_alloc(side, bytes, error)
              : ferry_pinned_alloc(s->device, bytes, error);
}

static void free_side(memory_area area, survey *s) {
  if (area.device)
    ferry_device_free(area.device, area.start);
  else
    ferry_pinned_free(s->device, area.start);
}

/* A side that is NULL is the host. */
static double try_copy(survey *s, const ferry_device *to, const ferry_device *from,
                       ferry_error *error) {
  int64_t bytes = sized(s->device, 128L * MIB, 8L * MIB);
  copy_request request = {{to, allocate_side(to, s, bytes, error), bytes},
                          {from, allocate_side(from, s, bytes, error), bytes}};
  ferry_timing timing = no_timing();
  if (!error->status)
    measure_copies(s->job, &request, 1, &timing, error);
  free_side(request.to, s);
  free_side(request.from, s);
  return (double)bytes / timing.median;
}

static double try_device_copy(survey *s, figure *f, ferry_error *error) {
  const ferry_job *job = s->job;
  const ferry_device *next = survey_next_device(s);
  if (next != s->device) {
    snprintf(f->to, sizeof f->to, "%s", label_of(next).text);
    snprintf(f->route, sizeof f->route, "device %d to %d", s->device->id, next->id);
    watch_activity(0, "a copy by rank %d from %s to %s", ferry_job_rank(job),
                   label_of(s->device).text, f->to);
  }
  return try_copy(s, next, s->device, error);
}

static void record(figure *f, double value, const ferry_error *problem) {
  f->value = fmax(f->value, 1e-9 * value);
  f->attempts++;
  f->failure = problem->status;
  snprintf(f->message, sizeof f->message, "%.*s", (int)sizeof f->message - 1, problem->message);
}

static double try_quantity(survey *s, figure *f, ferry_error *error) {
  switch (f->quantity) {
  case MEMORY_PATTERN:
    return try_pattern(s, error);
  case TRIAD:
    if (s->device->kind == FERRY_GPU)
      f->peak = 1e-9 * ferry_gpu_ask(s->device->id).peak_bandwidth;
    return try_triad(s, error);
  case MATMUL:
    return try_product(s, error);
  case COPY_IN:
    return try_copy(s, s->device, NULL, error);
  case COPY_OUT:
    return try_copy(s, NULL, s->device, error);
  default:
    return try_device_copy(s, f, error);
  }
}

static int index_of(const survey *s, quantity q) {
  return s->device_index * DEVICE_FIGURES + (int)q;
}

/* Of ranks that share a device, the first measures it. */
static void measure_figure(probe *p, survey *s, quantity q) {
  const ferry_device *device = s->device;
  if (device->sharer_index > 0)
    return;
  figure *f = &p->mine[index_of(s, q)];
  ferry_error problem = {0};
  f->quantity = q;
  f->device = *device;
  watch_activity(0, "rank %d's %s check of %s", device->rank, quantities[q].name,
                 label_of(device).text);
  record(f, try_quantity(s, f, &problem), &problem);
  watch_waiting();
}

static void probe_speeds(survey *s, void *context, ferry_error *error) {
  (void)error;
  probe *p = context;
  for (quantity q = TRIAD; q < QUANTITIES; q++)
    if (!p->settled[index_of(s, q)])
      measure_figure(p, s, q);
}

static void probe_memory(survey *s, void *context, ferry_error *error) {
  (void)error;
  measure_figure(context, s, MEMORY_PATTERN);
}

static void probe_devices(probe *p, survey_visit *visit, ferry_error *error) {
  survey s;
  survey_start(&s, p->job);
  survey_devices(&s, visit, p, error);
  ferry_report_discard(s.report);
}

static void probe_link(probe *p, const rank_link *link) {
  const ferry_job *job = p->job;
  quantity q = link->between_nodes ? NETWORK_MESSAGES : NODE_MESSAGES;
  if (p->settled[(link->initiates ? 0 : p->per_rank) + q])
    return;
  watch_activity(link->initiates ? 0 : RESPONDER_GRACE,
                 "a message between rank %d (%s) and rank %d (%s)", ferry_job_rank(job),
                 label_of(ferry_job_device(job, 0)).text, link->partner,
                 label_of(&link->partner_device).text);
  ferry_error problem = {0};
  ferry_timing timing;
  bool direct = p->links.direct_works;
  measure_link(&p->links, link, direct, p->links.bytes, &timing, &problem);
  watch_waiting();
  if (!link->initiates)
    return;

  figure *f = &p->mine[q];
  f->quantity = q;
  f->device = *ferry_job_device(job, 0);
  f->to_rank = link->partner;
  snprintf(f->to, sizeof f->to, "rank %d (%s)", link->partner,
           label_of(&link->partner_device).text);
  snprintf(f->route, sizeof f->route, "%s, rank %d of %d", direct ? "direct" : "staged",
           ferry_job_node(job)->rank, ferry_job_node(job)->ranks);
  record(f, (double)p->links.bytes / timing.median, &problem);
}

static void probe_links(probe *p, ferry_error *error) {
  int rounds = (int)fmin(p->links.rounds, MOST_LINKED_RANKS * ROUNDS_PER_RANK);
  for (int round = 0; round < rounds && ferry_job_agree(p->job, error); round++) {
    const rank_link *link = link_in_round(&p->links, round);
    if (link)
      probe_link(p, link);
  }
}

static bool gather_figures(probe *p, ferry_error *error) {
  figures_free(&p->all);
  void *all;
  ferry_gather(p->job, p->mine, p->per_rank, sizeof(figure), &all, &p->all.count, error);
  p->all.items = all;
  if (all && !error->status)
    figures_sort(&p->all, error);
  return ferry_job_agree(p->job, error);
}

/* For rank 0: sets every rank's flags, and returns whether any figure is slow. */
static bool settle_figures(const probe *p, bool *settled) {
  bool any_is_slow = false;
  memset(settled, true, (size_t)ferry_job_ranks(p->job) * (size_t)p->flags);
  for (int k = 0; k < p->all.count; k++) {
    const figure *f = &p->all.items[k];
    int index = k % p->per_rank;
    if (!figure_is_slow(f, p->all, p->baseline))
      continue;
    any_is_slow = true;
    settled[(int64_t)f->device.rank * p->flags + index] = false;
    if (index < LINK_FIGURES)
      settled[(int64_t)f->to_rank * p->flags + p->per_rank + index] = false;
  }
  return any_is_slow;
}

/* Collective. Tells each rank what to measure again; false if that is nothing anywhere. */
static bool plan_retry(probe *p, ferry_error *error) {
  bool *settled = ferry_job_rank(p->job) == 0
                      ? ferry_allocate(ferry_job_ranks(p->job), (size_t)p->flags, error)
                      : NULL;
  bool retries = ferry_job_max(p->job, settled && settle_figures(p, settled)) > 0;
  if (retries) {
    MPI_Request request;
    MPI_Iscatter(settled, p->flags, MPI_BYTE, p->settled, p->flags, MPI_BYTE, 0, p->links.comm,
                 &request);
    ferry_wait_all(p->job, 1, &request);
  }
  free(settled);
  return ferry_job_agree(p->job, error) && retries;
}

static void probe_all(probe *p, ferry_error *error) {
  int attempts = 0;
  do {
    probe_devices(p, probe_speeds, error);
    probe_links(p, error);
    if (!gather_figures(p, error))
      return;
  } while (++attempts < MOST_ATTEMPTS && plan_retry(p, error));

  /* This comes last: for half a second after 100 GB are freed, copies in run at half speed. */
  probe_devices(p, probe_memory, error);
  gather_figures(p, error);
}

bool probe_job(const ferry_job *job, figure_list baseline, figure_list *figures,
               ferry_error *error) {
  probe p = {.job = job,
             .baseline = baseline,
             .per_rank = LINK_FIGURES +
                         DEVICE_FIGURES * (int)ferry_job_max(job, ferry_job_device_count(job))};
  p.flags = p.per_rank + LINK_FIGURES;
  p.mine = ferry_allocate(p.per_rank, sizeof(figure), error);
  p.settled = ferry_allocate(p.flags, sizeof(bool), error);
  int64_t bytes =
      (int64_t)ferry_job_max(job, (double)sized(ferry_job_device(job, 0), 16L * MIB, MIB));
  if (links_create(&p.links, job, bytes, error) && p.mine && p.settled)
    probe_all(&p, error);
  links_destroy(&p.links);
  free(p.mine);
  free(p.settled);
  *figures = p.all;
  return !error->status;
}
