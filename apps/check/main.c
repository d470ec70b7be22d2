/* Is this allocation what was asked for, and is any part of it wrong or slow?
 *
 *   srun ferry-check --expect-nodes 2 --expect-gpus 4 --baseline healthy.json
 */
#include "check.h"

#include "files/files.h"
#include "job/job.h"
#include "program/program.h"

#include <stdlib.h>

static const char summary[] =
    "Checks in seconds that a job's allocation is as asked, correct and fast.\n"
    "Start it in the same way as the job's real program.";

static const char examples[] =
    "  ferry-check\n"
    "  srun ferry-check --expect-nodes 2 --expect-ranks 8 --expect-gpus 4\n"
    "  ferry-check --save-baseline healthy.json\n"
    "  ferry-check --baseline healthy.json --tap\n";

typedef struct {
  expectations expected;
  const char *baseline_path, *save_path;
  double timeout;
  bool tap;

  /* On rank 0 only. */
  figure_list baseline, figures;
  placement_list placements;
  verdict_list verdicts;
} check;

/* A baseline that could judge nothing would let every speed pass. */
static void require_a_match(const ferry_job *job, const check *c, ferry_error *error) {
  int count;
  const ferry_device *devices = ferry_job_all_devices(job, &count);
  for (int k = 0; k < count; k++)
    if (figures_have_model(devices[k].name, c->baseline))
      return;
  ferry_error_set(error, FERRY_BAD_INPUT,
                  "--baseline %s has no figures for this job's device, %s. Save one on such a "
                  "device.",
                  c->baseline_path, ferry_job_device(job, 0)->name);
}

/* Collective. */
static bool prepare(const ferry_job *job, check *c, bool lacks_gpus, ferry_error *error) {
  if (c->tap && (ferry_job_command(job)->json || ferry_job_command(job)->csv))
    ferry_error_set(error, FERRY_BAD_INPUT, "give only one of --tap, --json and --csv.");
  if (c->baseline_path && ferry_job_rank(job) == 0 &&
      baseline_load(c->baseline_path, &c->baseline, error) && !lacks_gpus)
    require_a_match(job, c, error);
  if (c->save_path && ferry_job_rank(job) == 0)
    ferry_check_text_output(c->save_path, error);
  return ferry_job_agree(job, error);
}

/* For rank 0. Only a healthy run becomes a baseline. */
static void conclude(const ferry_job *job, check *c, ferry_error *error) {
  judge_setup(c->placements, c->expected, &c->verdicts);
  for (int k = 0; k < c->figures.count; k++)
    judge_figure(&c->figures.items[k], c->figures, c->baseline, &c->verdicts);
  if (c->verdicts.incomplete) {
    ferry_error_set(error, FERRY_CANNOT_RUN, "there was no memory for the findings.");
    return;
  }
  print_verdicts(job, c->tap, &c->verdicts, error);
  const verdict *worst = verdict_worst(&c->verdicts);
  if (worst)
    ferry_error_set(error, worst->status, "%s%s", worst->finding,
                    c->save_path ? " No baseline was saved." : "");
  else if (c->save_path)
    baseline_save(c->save_path, c->figures, error);
}

/* Collective. Nothing is measured in a job that lacks GPUs. */
static void run(ferry_job *job, check *c, ferry_error *error) {
  MPI_Comm comm = ferry_job_copy_comm(job);
  bool lacks_gpus = ferry_job_max(job, ferry_job_absence(job)->status) > 0;
  timeout_report_start(job, comm, c->tap);
  watchdog_set_timeout(job, c->timeout);
  if (heartbeat_start(job, comm, 3 * c->timeout + 2, error) && prepare(job, c, lacks_gpus, error) &&
      placements_gather(job, &c->placements, error) &&
      (lacks_gpus || probe_job(job, c->baseline, &c->figures, error)) && ferry_job_rank(job) == 0)
    conclude(job, c, error);
  ferry_job_agree(job, error);
  heartbeat_stop(job);
  MPI_Comm_free(&comm);
}

int main(int argc, char **argv) {
  check c = {.expected = {-1, -1, -1}};
  const ferry_option options[] = {
      {"--expect-ranks", "N", "ranks in the job", .count = &c.expected.ranks, .least = 1},
      {"--expect-nodes", "N", "nodes in the job", .count = &c.expected.nodes, .least = 1},
      {"--expect-gpus", "N", "GPUs on each node; emulated devices do not count",
       .count = &c.expected.gpus_per_node},
      {"--baseline", "FILE", "also judge speeds by a saved run", .text = &c.baseline_path},
      {"--save-baseline", "FILE", "save the speeds, if nothing is found wrong",
       .text = &c.save_path},
      {"--timeout", "SECONDS", "for each measurement, before it is said to hang",
       .real = &c.timeout, .preset = "10"},
      {"--tap", NULL, "print the results in the Test Anything Protocol", .flag = &c.tap},
      {0}};
  ferry_program program = {
      .name = "ferry-check", .summary = summary, .examples = examples, .options = options};
  ferry_job *job;
  ferry_error error = {0};
  watchdog_start();
  if (ferry_job_start_anyway(&job, &program, MPI_THREAD_MULTIPLE, argc, argv, &error))
    run(job, &c, &error);
  watchdog_stop();
  if (c.tap && error.status && !c.verdicts.count && job && ferry_job_speaks(job))
    print_bail_out(error.message);

  verdicts_free(&c.verdicts);
  free(c.placements.items);
  figures_free(&c.figures);
  figures_free(&c.baseline);
  return ferry_job_finish(job, &error);
}
