/* ferry-check's rules for a job's set-up, on made-up clusters. */
#include "../../apps/check/judge.h"
#include "tap.h"

#include <string.h>

enum { NODES = 3, GPUS = 2, RANKS = NODES * GPUS };

static placement placements[RANKS];

static void make_healthy(void) {
  for (int rank = 0; rank < RANKS; rank++) {
    placement *s = &placements[rank];
    *s = (placement){.device = {.id = rank % GPUS,
                                .kind = FERRY_GPU,
                                .rank = rank,
                                .sharers = 1,
                                .name = "A100"},
                     .node = rank / GPUS * GPUS,
                     .core_sharer = -1,
                     .software = {.driver = "libcuda.so.550", .runtime = "libomptarget.so.19"}};
    snprintf(s->device.host, sizeof s->device.host, "node%d", rank / GPUS);
  }
}

/* There must be `count` findings, and the worst must call for `status` and hold `words`. */
static void expect(const char *name, int count, ferry_status status, const char *words) {
  verdict_list verdicts = {0};
  judge_setup((placement_list){placements, RANKS}, (expectations){RANKS, NODES, GPUS}, &verdicts);
  for (int k = 0; k < verdicts.count; k++)
    count -= verdicts.items[k].finding != NULL;
  const verdict *worst = verdict_worst(&verdicts);
  check(count == 0 && (worst ? worst->status == status && strstr(worst->finding, words) : !status),
        name);
  verdicts_free(&verdicts);
  make_healthy();
}

int main(void) {
  make_healthy();
  expect("a healthy job has no finding", 0, FERRY_OK, "");

  placements[3].device.nearness = FERRY_FAR;
  expect("a far rank is named", 1, FERRY_TOO_SLOW, "rank 3, GPU 1 of node1");

  placements[4].core_sharer = 5;
  expect("a contested core is named", 1, FERRY_TOO_SLOW, "rank 5");

  strcpy(placements[0].software.driver, "libcuda.so.535");
  strcpy(placements[1].software.driver, "libcuda.so.535");
  expect("the odd driver is blamed, though it is rank 0's", 1, FERRY_CANNOT_RUN,
         "node0: its driver");

  strcpy(placements[2].software.runtime, "libomptarget.so.18");
  expect("an odd runtime", 1, FERRY_CANNOT_RUN, "node1: its OpenMP runtime");

  strcpy(placements[5].device.name, "V100");
  expect("an odd GPU within a node", 1, FERRY_CANNOT_RUN, "GPU 1 of node2");

  placements[2].device.sharers = placements[3].device.sharers = 2;
  placements[3].device.sharer_index = 1;
  expect("a node whose ranks see only one GPU", 1, FERRY_CANNOT_RUN, "1, not 2");

  placements[2].device.sharers = placements[3].device.sharers = 2;
  placements[3].device.sharer_index = placements[2].idle_devices = placements[3].idle_devices = 1;
  expect("what cannot run outranks what is slow", 2, FERRY_CANNOT_RUN, "1, not 2");
  return finish();
}
