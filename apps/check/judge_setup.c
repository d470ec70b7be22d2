#include "judge.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_first_of_rank(placement_list placements, int k) {
  return k == 0 || placements.items[k - 1].device.rank != placements.items[k].device.rank;
}

static bool is_first_of_node(placement_list placements, int k) {
  return is_first_of_rank(placements, k) &&
         placements.items[k].node == placements.items[k].device.rank;
}

static verdict count_verdict(const char *name, const ferry_device *device, int found,
                             int64_t expected) {
  return (verdict){.name = name,
                   .device = device,
                   .value = found,
                   .expected = expected < 0 ? NAN : (double)expected,
                   .basis = expected < 0 ? NULL : "option"};
}

static void judge_count(const char *name, int found, int64_t expected, const char *remedy,
                        verdict_list *verdicts) {
  verdict v = count_verdict(name, NULL, found, expected);
  if (expected < 0 || found == expected)
    verdict_pass(verdicts, v);
  else
    verdict_fail(verdicts, v, FERRY_CANNOT_RUN, "the job's count of %s is %d, not %" PRId64 ". %s",
                 name, found, expected, remedy);
}

static void judge_gpus(const placement *first, int found, int64_t expected,
                       verdict_list *verdicts) {
  verdict v = count_verdict("gpus", &first->device, found, expected);
  if (expected < 0 || found == expected)
    verdict_pass(verdicts, v);
  else
    verdict_fail(verdicts, v, FERRY_CANNOT_RUN,
                 "the count of GPUs that this node's ranks use is %d, not %" PRId64 ". %s", found,
                 expected,
                 first->device.kind == FERRY_EMULATED
                     ? "Emulated devices are not GPUs: see ./configure --with-offload."
                     : "Check the job's request for GPUs, and CUDA_VISIBLE_DEVICES in each rank.");
}

static void judge_nodes(placement_list placements, int ranks, int64_t expected,
                        verdict_list *verdicts) {
  int *gpus = calloc((size_t)ranks + 1, sizeof *gpus); /* by the node's first rank */
  verdicts->incomplete |= !gpus;
  for (const placement *s = placements.items; gpus && s < placements.items + placements.count; s++)
    gpus[s->node] += s->device.kind == FERRY_GPU && s->device.sharer_index == 0;
  for (int k = 0; gpus && k < placements.count; k++)
    if (is_first_of_node(placements, k))
      judge_gpus(&placements.items[k], gpus[placements.items[k].node], expected, verdicts);
  free(gpus);
}

enum { MODEL, DRIVER, RUNTIME, TRAITS };

typedef struct {
  placement_list all;
  const placement *usual[TRAITS]; /* one that has what most have */
} setup;

/* Each of these judges one placement, and adds a verdict only if it fails. */
typedef void placement_rule(const setup *job, int k, verdict v, verdict_list *verdicts);

static void has_a_gpu(const setup *job, int k, verdict v, verdict_list *verdicts) {
  if (*job->all.items[k].absence)
    verdict_fail(verdicts, v, FERRY_CANNOT_RUN, "%s", job->all.items[k].absence);
}

static void shares_only_if_it_must(const setup *job, int k, verdict v, verdict_list *verdicts) {
  const placement *s = &job->all.items[k];
  if (s->device.sharers > 1 && s->device.sharer_index == 0 && s->idle_devices > 0)
    verdict_fail(verdicts, v, FERRY_TOO_SLOW,
                 "%d ranks share it while the node has %d idle. Check --placement, and which "
                 "devices the scheduler shows each rank.",
                 s->device.sharers, s->idle_devices);
}

static void is_near(const setup *job, int k, verdict v, verdict_list *verdicts) {
  if (job->all.items[k].device.nearness == FERRY_FAR)
    verdict_fail(
        verdicts, v, FERRY_TOO_SLOW,
        "none of the rank's cores is on the GPU's socket, which slows copies. Start a rank per "
        "GPU, bound to cores of its socket, as nearest-gpu does; ferry-info shows them.");
}

/* Launchers bind ranks to NUMA nodes in order, and GPUs hang on only some of a socket's. */
static void note_same_socket(placement_list placements, verdict_list *verdicts) {
  const ferry_device *first = NULL;
  int count = 0;
  for (const placement *s = placements.items; s < placements.items + placements.count; s++)
    if (s->device.nearness == FERRY_SAME_SOCKET && count++ == 0)
      first = &s->device;
  if (!first)
    return;
  char text[256];
  snprintf(text, sizeof text,
           "the rank is on another NUMA node of the GPU's socket, as with %d of the job's %d GPUs. "
           "That is no fault; ferry-bandwidth --link host shows what it costs.",
           count, placements.count);
  verdict_note(verdicts, first, text);
}

static void has_its_core(const setup *job, int k, verdict v, verdict_list *verdicts) {
  if (is_first_of_rank(job->all, k) && job->all.items[k].core_sharer >= 0)
    verdict_fail(verdicts, v, FERRY_TOO_SLOW,
                 "the rank is confined to one core, which rank %d has too. Ask for more cores per "
                 "rank, and check the launcher's binding.",
                 job->all.items[k].core_sharer);
}

static const char *trait_of(const placement *s, int trait) {
  const char *text = trait == MODEL    ? s->device.name
                     : trait == DRIVER ? s->software.driver
                                       : s->software.runtime;
  return *text ? text : "none";
}

/* Boyer and Moore's vote: the odd one out is blamed, even if it is rank 0. */
static const placement *usual_placement(placement_list placements, int trait) {
  const placement *candidate = placements.items;
  int votes = 0;
  for (const placement *s = placements.items; s < placements.items + placements.count; s++) {
    candidate = votes ? candidate : s;
    votes += strcmp(trait_of(s, trait), trait_of(candidate, trait)) == 0 ? 1 : -1;
  }
  return candidate;
}

static void is_like_the_others(const setup *job, int k, verdict v, verdict_list *verdicts) {
  static const char *const names[TRAITS] = {"device", "driver", "OpenMP runtime"};
  const placement *s = &job->all.items[k];
  for (int trait = 0; trait < TRAITS && !*s->absence; trait++) {
    const placement *usual = job->usual[trait];
    bool is_reported = trait == MODEL ? s->device.sharer_index == 0 : is_first_of_node(job->all, k);
    if (is_reported && !*usual->absence && strcmp(trait_of(s, trait), trait_of(usual, trait)) != 0)
      verdict_fail(verdicts, v, FERRY_CANNOT_RUN,
                   "its %s is %s, but that of rank %d on %s is %s. Ask the scheduler for nodes of "
                   "one kind, and load the same modules on all.",
                   names[trait], trait_of(s, trait), usual->device.rank, usual->device.host,
                   trait_of(usual, trait));
  }
}

static void apply(const char *name, placement_rule *rule, const setup *job,
                  verdict_list *verdicts) {
  int before = verdicts->count;
  for (int k = 0; k < job->all.count; k++)
    rule(job, k,
         (verdict){.name = name,
                   .device = &job->all.items[k].device,
                   .value = NAN,
                   .expected = NAN,
                   .basis = "rule"},
         verdicts);
  if (verdicts->count == before)
    verdict_pass(verdicts, (verdict){.name = name, .value = NAN, .expected = NAN, .basis = "rule"});
}

void judge_setup(placement_list placements, expectations expected, verdict_list *verdicts) {
  setup job = {.all = placements};
  for (int trait = 0; trait < TRAITS; trait++)
    job.usual[trait] = usual_placement(placements, trait);
  int ranks = 0, nodes = 0;
  for (int k = 0; k < placements.count; k++) {
    ranks += is_first_of_rank(placements, k);
    nodes += is_first_of_node(placements, k);
  }
  apply("devices", has_a_gpu, &job, verdicts);
  judge_count("ranks", ranks, expected.ranks,
              "Start the program with the job's launcher, and check its count of tasks.", verdicts);
  judge_count("nodes", nodes, expected.nodes,
              "Check the job's request, and how the launcher spreads the ranks.", verdicts);
  judge_nodes(placements, ranks, expected.gpus_per_node, verdicts);
  apply("sharing", shares_only_if_it_must, &job, verdicts);
  apply("nearness", is_near, &job, verdicts);
  note_same_socket(placements, verdicts);
  apply("cores", has_its_core, &job, verdicts);
  apply("alike", is_like_the_others, &job, verdicts);
}
