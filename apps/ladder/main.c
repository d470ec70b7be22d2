/* Runs one step of the ladder, or all of them. The steps are the numbered files beside this one.
 *
 *   ferry-ladder slices --n 2_000_000 --slice-size 1000
 */
#include "trial.h"

#include <math.h>

static const char summary[] =
    "Moves an array to the GPU and back in six ways, each one idea beyond the last.\n"
    "Every element starts as 1, is incremented on a device, and is verified.";

static const char examples[] = "  ferry-ladder movement\n"
                               "  ferry-ladder slices --n 2_000_000 --slice-size 1000\n"
                               "  mpiexec -n 2 ferry-ladder distributed --n 2^27\n"
                               "  ferry-ladder all\n";

/* Each slice costs an allocation and a launch, so a GPU wants few; overlap wants several. */
static int64_t choose_slice_size(const trial *t, bool on_gpu) {
  double devices =
      ferry_job_device_count(t->job) * (t->step == DISTRIBUTED ? ferry_job_ranks(t->job) : 1);
  double sixteenth = ceil((double)t->n / (16 * (t->step >= PARALLEL ? devices : 1)));
  return t->n <= 1024 ? 4 : (int64_t)fmin(fmax(sixteenth, on_gpu ? 0x1p17 : 4), 0x1p23);
}

static void run(trial *t, bool n_given, ferry_error *error) {
  bool on_gpu = ferry_job_device(t->job, 0)->kind == FERRY_GPU;
  if (!n_given)
    t->n = t->step <= MOVEMENT ? 5 : t->step < ALL ? 32 : on_gpu ? 1 << 27 : 1 << 18;
  t->work.slice_size = t->tuning.slice_size ? t->tuning.slice_size : choose_slice_size(t, on_gpu);
  if (t->step < PIPELINE && (t->tuning.depth || t->tuning.device_budget || t->tuning.trace)) {
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "--depth, --device-budget and --trace are for `ferry-ladder pipeline`.");
    return;
  }
  if (t->step < DISTRIBUTED && ferry_job_ranks(t->job) > 1)
    ferry_job_notice(t->job, "warning: this step runs on rank 0 alone; `distributed` uses all.");

  if (trial_allocate(t, error)) {
    ferry_report *report = ferry_report_create(t->job);
    if (t->step == ALL)
      show_all(t, report, error);
    else
      show_step(t, report, error);
    ferry_report_finish(report, error);
  }
  trial_free(t);
}

int main(int argc, char **argv) {
  trial t = {0};
  int chosen = 0;
  bool n_given = false;
  const ferry_option options[] = {
      {"STEP", "allocation|movement|slices|overlap|parallel|distributed|pipeline|all",
       "one of the six steps, their tuned form in the library, or a table of all",
       .choice = &chosen},
      {"--n", "N",
       "elements (default: 5 for the first two steps, 32 for the others, and for all, enough to "
       "time)",
       .count = &t.n, .most = INT64_C(1) << 55, .given = &n_given},
      {"--slice-size", "N",
       "elements per slice (default: 4; above 1024 elements, chosen for the device)",
       .count = &t.tuning.slice_size, .least = 1, .alias = "--sliceSize"},
      {"--intensity", "K", "multiply-adds per element", .count = &t.work.intensity, .preset = "0"},
      {"--seed", "S", "start from random values, not from ones", .count = &t.seed, .least = 1},
      {"--memory", "pinned|malloc", "of the host's array", .choice = &t.memory, .preset = "pinned"},
      {"--repeats", "K", "timed runs, after one warm-up", .count = &t.repeats, .preset = "3",
       .least = 1, .most = FERRY_MOST_REPEATS},
      {"--depth", "K", "pipeline: slices under way per device", .count = &t.tuning.depth,
       .least = 1, .most = FERRY_MOST_DEPTH},
      {"--device-budget", "BYTES", "pipeline: the most memory to take on a device",
       .bytes = &t.tuning.device_budget, .least = 1},
      {"--trace", "FILE", "pipeline: write a timeline that Perfetto opens",
       .text = &t.tuning.trace},
      {0}};
  ferry_program program = {
      .name = "ferry-ladder", .summary = summary, .examples = examples, .options = options};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error)) {
    t.job = job;
    t.step = (step)chosen;
    run(&t, n_given, &error);
  }
  return ferry_job_finish(job, &error);
}
