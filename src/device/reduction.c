/* The second half of <ferry/device/reduction.h>. */
#include "queue.h"

#include <math.h>
#include <string.h>

typedef struct {
  ferry_block_totals of_blocks;
  double *totals;
  ferry_reduction reduction;
} joining;

FERRY_INLINE void join(const joining *j) {
  int blocks = (int)j->of_blocks.blocks;
  FERRY_FOR_BLOCKS (total, FERRY_MOST_REDUCED) {
    char sign = 0;
    FERRY_FOR_TOTALS (k, j->reduction)
      sign = (char)(k == total ? j->reduction.signs[k] : sign);
    if (!sign)
      return;
    double value = ferry_empty_total(sign);
    FERRY_PRAGMA(GCC unroll 8)
    FERRY_FOR_THREADS (k, blocks)
      value = ferry_joined(sign, value, j->of_blocks.totals[total * blocks + k]);
    value = ferry_block_total(sign, value);
    if (ferry_this_thread().index == 0)
      j->totals[total] = value;
  }
}

FERRY_KERNEL(joiner, joining, join)

static int count_of(ferry_reduction reduction) {
  return (int)strnlen(reduction.signs, FERRY_MOST_REDUCED);
}

void ferry_queue_join(ferry_queue *queue, ferry_reduction reduction, int blocks, double *totals) {
  joining j = {{queue->block_totals, blocks}, totals, reduction};
  int count = queue->device->kind == FERRY_GPU ? count_of(reduction) : 1;
  ferry_queue_launch(queue, joiner,
                     ferry_device_teams(queue->device, count, FERRY_MOST_REDUCING_THREADS), &j,
                     sizeof j);
}

/* Every block gets as many turns as any other, or one less. */
void ferry_queue_reduce(ferry_queue *queue, ferry_reducing how, double *totals) {
  int64_t count = how.teams.count, most = FERRY_MOST_BLOCK_TOTALS / FERRY_MOST_REDUCED;
  how.teams.count = (int)(count ? groups_of(count, groups_of(count, most)) : 0);
  struct {
    ferry_block_totals room;
    uint64_t task[FERRY_TASK_WORDS - 2];
  } parcel = {{queue->block_totals, ferry_blocks_of(queue->device, how.teams)}};
  memcpy(parcel.task, how.task, how.task_bytes);
  if (parcel.room.blocks)
    ferry_queue_launch(queue, how.kernel, how.teams, &parcel, sizeof parcel);
  if (count_of(how.reduction))
    ferry_queue_join(queue, how.reduction, (int)parcel.room.blocks, totals);
}

void ferry_queue_totals(ferry_queue *queue, ferry_reducing how, double *totals) {
  ferry_queue_reduce(queue, how, queue->totals);
  bool is_whole = ferry_queue_wait(queue, NULL);
  for (int k = 0; k < count_of(how.reduction); k++)
    totals[k] = is_whole ? queue->totals[k] : NAN;
}
