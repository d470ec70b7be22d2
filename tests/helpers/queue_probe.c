/* Gives a pair of queues the commands in the file `commands`, for tests/test_queue.py. Each line
 * has a word and three numbers, of which the first is 1 for the side queue. */
#include "device/queue.h"
#include "job/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 5000, MODULUS = 1000003 };

typedef struct {
  int64_t *values, count, factor, addend;
} stirring;

FERRY_INLINE void stir(const stirring *t) {
  FERRY_FOR_EACH (k, t->count)
    t->values[k] = (t->values[k] * t->factor + t->addend + k) % MODULUS;
}

FERRY_KERNEL(stirrer, stirring, stir)

#define TOTALS ((ferry_reduction){"+<>"})

FERRY_INLINE void add_values(const stirring *t, ferry_one_of block, double *totals) {
  FERRY_FOR_BLOCKS_SHARE (k, t->count, block) {
    double value = k == t->addend ? __builtin_nan("") : (double)t->values[k];
    FERRY_FOR_TOTALS (n, TOTALS)
      totals[n] = ferry_joined(TOTALS.signs[n], totals[n], value);
  }
}

FERRY_REDUCING_KERNEL(adder, stirring, add_values, TOTALS, )

static void obey(const ferry_job *job, const char *word, const int64_t numbers[3], int64_t *values,
                 int64_t *pinned) {
  ferry_queue *queue = ferry_job_queue(job, 0);
  queue = numbers[0] ? queue->partner : queue;
  stirring task = {values, COUNT, numbers[1], numbers[2]};
  ferry_teams teams = ferry_device_teams(queue->device, 1 + numbers[1] % 50, 128);
  bool prints = ferry_job_rank(job) == 0;
  if (strcmp(word, "stir") == 0) {
    ferry_queue_launch(queue, stirrer, teams, &task, sizeof task);
  } else if (strcmp(word, "crash") == 0 && ferry_job_rank(job) == numbers[1]) {
    task.values = NULL;
    ferry_queue_launch(queue, stirrer, teams, &task, sizeof task);
  } else if (strcmp(word, "copy") == 0) {
    ferry_queue_copy(queue, FERRY_WITHIN, values + COUNT / 2, values, numbers[1] * 8);
  } else if (strcmp(word, "fetch") == 0) {
    ferry_queue_copy(queue, FERRY_OUTWARD, pinned, values + numbers[1], sizeof *pinned);
  } else if (strcmp(word, "look") == 0 && prints) {
    printf("%lld\n", (long long)*pinned);
  } else if (strcmp(word, "total") == 0) {
    double totals[3];
    ferry_queue_totals(queue, (ferry_reducing){adder, TOTALS, teams, &task, sizeof task}, totals);
    if (prints)
      printf("%.0f %.0f %.0f\n", totals[0], totals[1], totals[2]);
  }
  const struct {
    const char *word;
    void (*call)(ferry_queue *queue);
  } calls[] = {{"follow", ferry_queue_follow},
               {"record", ferry_queue_record},
               {"replay", ferry_queue_replay}};
  for (int k = 0; k < 3; k++)
    if (strcmp(word, calls[k].word) == 0)
      calls[k].call(queue);
  if (strcmp(word, "wait") == 0)
    ferry_queue_wait(queue, NULL);
}

static void run(const ferry_job *job, ferry_error *error) {
  const ferry_device *device = ferry_job_device(job, 0);
  int64_t *values = ferry_device_alloc(device, sizeof(int64_t[COUNT]), error);
  int64_t *pinned = ferry_pinned_alloc(device, sizeof(int64_t[COUNT]), error);
  FILE *file = fopen("commands", "r");
  if (file && values && pinned) {
    memset(pinned, 0, sizeof(int64_t[COUNT]));
    ferry_queue_put(ferry_job_queue(job, 0), values, pinned, sizeof(int64_t[COUNT]), error);
    for (char line[80], *rest; fgets(line, sizeof line, file);) {
      const char *word = strtok_r(line, " ", &rest);
      int64_t numbers[3];
      for (int k = 0; k < 3; k++)
        numbers[k] = strtoll(rest, &rest, 10);
      obey(job, word, numbers, values, pinned);
    }
  }
  if (file)
    fclose(file);
  ferry_job_settle(job, error);
  ferry_device_free(device, values);
  ferry_pinned_free(device, pinned);
}

int main(int argc, char **argv) {
  ferry_program program = {"queue-probe", "Gives a queue commands.", .one_device_per_rank = true};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error) && ferry_job_open_queues(job, &error))
    run(job, &error);
  return ferry_job_finish(job, &error);
}
