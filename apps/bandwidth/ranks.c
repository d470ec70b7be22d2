/* From the device of one rank to that of another, staged through the host and direct. */
#include "bandwidth.h"

#include "common/transfers.h"

enum { LATENCY_BYTES = 8 };

static void measure_route(survey *s, const settings *given, const link_plan *plan,
                          const rank_link *link, bool direct, ferry_error *error) {
  ferry_timing shortest, timing;
  double speed = 0;
  measure_link(plan, link, direct, LATENCY_BYTES, &shortest, error);
  for (int k = 0; k < given->size_count; k++) {
    bool verified = measure_link(plan, link, direct, given->sizes[k], &timing, error);
    if (!link->initiates)
      continue;
    survey_row(s, direct ? "direct" : "staged");
    ferry_report_count(s->report, "to_rank", link->partner);
    ferry_report_flag(s->report, "same_node", !link->between_nodes);
    ferry_report_real(s->report, "latency_us", 1e6 * shortest.median);
    speed = add_speed(s, given->sizes[k], 1, timing, verified);
  }
  if (link->initiates && !error->status)
    ferry_report_remark(s->report,
                        "A %s message from rank %d to rank %d%s takes %.3g microseconds, and then "
                        "%.3g GB/s.",
                        direct ? "direct" : "staged", ferry_job_rank(s->job), link->partner,
                        link->between_nodes ? ", on another node," : "", 1e6 * shortest.median,
                        1e-9 * speed);
}

void measure_rank_links(survey *s, const settings *given, ferry_error *error) {
  const ferry_job *job = s->job;
  if (ferry_job_ranks(job) == 1) {
    ferry_report_remark(s->report, "To measure messages, start two ranks or more.");
    return;
  }
  link_plan plan;
  int64_t most = largest_size(given);
  links_create(&plan, job, most > LATENCY_BYTES ? most : LATENCY_BYTES, error);
  ferry_progress *progress = ferry_progress_start(job);
  for (int round = 0; round < plan.rounds && !error->status; round++) {
    const rank_link *link = link_in_round(&plan, round);
    for (int direct = 0; link && direct <= plan.direct_works; direct++)
      measure_route(s, given, &plan, link, direct, error);
    ferry_job_agree(job, error);
    ferry_progress_update(progress, (round + 1.0) / plan.rounds, "messages");
  }
  ferry_progress_end(progress);
  ferry_report_collect(job, s->report);
  if (!plan.direct_works)
    ferry_report_remark(s->report, "This MPI is not GPU-aware, so there are no direct messages.");
  links_destroy(&plan);
}
