/* What did this job get?
 *
 *   srun ferry-info
 */
#include "rows.h"

#include "base/config.h"
#include "job/job.h"
#include "program/program.h"

#include <string.h>

static const char summary[] = "Shows what a job got: its ranks, cores, GPUs and software.\n"
                              "Without a GPU it shows the rest, and says why there is none.";

static const char examples[] = "  ferry-info\n"
                               "  mpiexec -n 4 ferry-info --json\n";

static const char *plural(int count) {
  return count == 1 ? "" : "s";
}

/* Collective. */
static void conclude(ferry_report *report, const ferry_job *job) {
  enum { NODES, DEVICES, SHARED, FAR, COUNTS };
  int counts[COUNTS] = {[NODES] = ferry_job_node(job)->rank == 0};
  for (int k = 0; k < ferry_job_device_count(job); k++) {
    const ferry_device *device = ferry_job_device(job, k);
    counts[DEVICES] += device->kind != FERRY_HOST && device->sharer_index == 0;
    counts[SHARED] += device->kind != FERRY_HOST && device->sharer_index == 1;
    counts[FAR] += device->nearness == FERRY_FAR;
  }
  ferry_job_combine(job, counts, COUNTS, MPI_INT, MPI_SUM);

  if (!FERRY_GPU_BUILD)
    ferry_report_remark(
        report, "There is no GPU, because this is a%s build. See ./configure --with-offload.",
        FERRY_OFFLOAD ? "n emulated" : " host");
  else if (ferry_job_setup_of(job)->options.on_host)
    ferry_report_remark(report, "There is no GPU, because --device host was given.");
  ferry_report_remark(report,
                      "This job has %d rank%s on %d node%s, with %d %s%s: %d shared by "
                      "ranks, %d on another socket than their rank.",
                      ferry_job_ranks(job), plural(ferry_job_ranks(job)), counts[NODES],
                      plural(counts[NODES]), counts[DEVICES],
                      ferry_job_device(job, 0)->kind == FERRY_EMULATED ? "emulated device" : "GPU",
                      plural(counts[DEVICES]), counts[SHARED], counts[FAR]);
}

int main(int argc, char **argv) {
  ferry_program program = {.name = "ferry-info", .summary = summary, .examples = examples};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start_anyway(&job, &program, MPI_THREAD_SERIALIZED, argc, argv, &error)) {
    ferry_report *report = ferry_report_create(job);
    add_placement(report, job);
    ferry_report_collect(job, report);
    add_hardware(report, job);
    ferry_report_collect(job, report);
    if (ferry_job_node(job)->rank == 0)
      add_software(report, job);
    ferry_report_collect(job, report);
    conclude(report, job);

    error = *ferry_job_absence(job);
    if (!ferry_job_agree(job, &error))
      ferry_report_remark(report, "There is %.*s", (int)strcspn(error.message, "\n"),
                          error.message);
    ferry_report_finish(report, &error);
  }
  return ferry_job_finish(job, &error);
}
