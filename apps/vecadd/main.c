/* Is the GPU worth it? y = x + y, on the CPU and on each device, with and without the transfers.
 *
 *   ferry-vecadd -n 2^28 --sweep
 */
#include "vecadd.h"

#include <math.h>

static const char summary[] =
    "Times y = x + y on the CPU and on each device, to see if the GPU is worth it.\n"
    "Devices are timed with and without their transfers. Every element is verified.";

static const char examples[] = "  ferry-vecadd\n"
                               "  ferry-vecadd -n 10\n"
                               "  ferry-vecadd --op multiply -n 1493 --team-size 1024\n"
                               "  ferry-vecadd --sweep --json > sweep.json\n";

typedef struct {
  int64_t n, intensity, team_size, repeats;
  int operation, memory;
  bool sweep, intensity_given;
} settings;

static int64_t choose_n(const survey *s, const settings *given) {
  bool on_gpu = s->device->kind == FERRY_GPU, small = given->sweep || given->memory == MANAGED;
  double wanted = on_gpu ? (small ? 0x1p26 : 0x1p30) : (small ? 0x1p18 : 0x1p22), n = wanted;
  while (n > 1 && n * 3 * sizeof(float) > survey_room(s->device, 1))
    n /= 2;
  if (s->is_first && !on_gpu)
    ferry_job_notice(s->job, "note: there is no GPU, so -n is only 2^%.0f.", log2(n));
  else if (on_gpu && n < wanted)
    ferry_job_notice(s->job, "note: memory is short, so -n is only 2^%.0f.", log2(n));
  return (int64_t)n;
}

static void measure(survey *s, void *context, ferry_error *error) {
  const settings *given = context;
  loop l = {.device = s->device,
            .multiply = given->operation == 1,
            .intensity = (int)given->intensity,
            .team_size = (int)given->team_size,
            .one = 1};
  vectors v = {.loop = l,
               .job = s->alone,
               .memory = (memory_kind)given->memory,
               .n = given->n ? given->n : choose_n(s, given)};
  if (vectors_allocate(&v, error)) {
    if (given->sweep)
      show_sweep(s, &v, given->repeats, error);
    else
      show_variants(s, &v, given->repeats, error);
  }
  vectors_free(&v);
}

int main(int argc, char **argv) {
  settings given = {0};
  const ferry_option options[] = {
      {"--n", "N",
       "floats in each vector; fewer than 40 are printed (default: 2^30, or 2^26 for a sweep or "
       "managed memory; less without the memory, or without a GPU)",
       .count = &given.n, .least = 1, .most = INT64_C(1) << 55},
      {"--op", "add|multiply", "y = x + y, or c = a * b", .choice = &given.operation,
       .preset = "add"},
      {"--intensity", "K", "further multiply-adds per element", .count = &given.intensity,
       .preset = "0", .most = MOST_INTENSITY, .given = &given.intensity_given},
      {"--sweep", NULL, "raise the intensity, to find where the device starts to win",
       .flag = &given.sweep},
      {"--memory", "pinned|malloc|managed", "of the host's vectors", .choice = &given.memory,
       .preset = "pinned"},
      {"--team-size", "T", "threads in a GPU's teams", .count = &given.team_size, .preset = "256",
       .alias = "--threads", .least = 1, .most = 1024},
      {"--repeats", "K", "timed runs, after one warm-up", .count = &given.repeats, .preset = "3",
       .least = 1, .most = FERRY_MOST_REPEATS},
      {0}};
  ferry_program program = {
      .name = "ferry-vecadd", .summary = summary, .examples = examples, .options = options};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error) &&
      (!(given.sweep && given.intensity_given) ||
       ferry_fail(&error, FERRY_BAD_INPUT, "give --sweep or --intensity, not both."))) {
    survey s;
    survey_start(&s, job);
    survey_devices(&s, measure, &given, &error);
    survey_finish(&s, &error);
  }
  return ferry_job_finish(job, &error);
}
